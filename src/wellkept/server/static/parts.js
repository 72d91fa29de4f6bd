// The pieces that views share.

import { h } from "./dom.js";
import { asJson, cut, words } from "./format.js";
import { icon } from "./icons.js";
import { link } from "./place.js";

const PAGE = 50;
const LONGEST_CODE = 100_000;

export const brand = () =>
  h("span.brand", h("img", { src: "static/icon.svg", alt: "", width: 28, height: 28 }), "wellkept");

export const heading = (title, lead, ...controls) =>
  h("header.heading", h("div", h("h1", { tabindex: -1 }, title), h("p.muted", lead)), controls);

export const badge = (name) => h("span.badge", { "data-name": name }, words(name));

export const code = (text) => h("pre", { tabindex: 0 }, cut(text, LONGEST_CODE));

export const json = (value) => code(asJson(value));

/** Small print, with dots between its parts. */
export const about = (...parts) =>
  h(
    "span.about",
    parts.filter(Boolean).map((part) => h("span", {}, part)),
  );

export const empty = (picture, title, advice, example) =>
  h("section.empty", icon(picture), h("h2", title), h("p.muted", advice), example && code(example));

export const problem = (error) =>
  h("div", { role: "alert" }, empty("problem", "That didn't work", error.message));

export const fields = (pairs) =>
  h(
    "dl.fields",
    pairs.map(([name, value]) => [h("dt", words(name)), h("dd", value)]),
  );

/** A link that changes the place, and shows whether it is the one chosen. */
export const choice = (changes, isChosen, ...content) =>
  h("a.choice", { href: link(changes), "aria-current": isChosen && "true" }, content);

export const tabs = (label, choices) => h("nav.tabs", { "aria-label": label }, choices);

export const split = (label, choices, ...detail) =>
  h("div.split", h("nav.choices", { "aria-label": label }, choices), h("div.detail", detail));

export function picker(label, names, chosen, onPick) {
  const options = [...new Set([...names, chosen])].map((name) =>
    h("option", { value: name, selected: name === chosen }, name),
  );
  const onchange = (event) => onPick(event.target.value);
  const id = `pick-${label}`;
  return h("div.picker", h("label", { for: id }, label), h("select", { id, onchange }, options));
}

/** Loads a first page. `show` then renders it, with a button that adds the pages after it. */
export async function paged(load) {
  const first = await load({ limit: PAGE });

  function show(render, label = "Show more", page = first) {
    if (page.length < PAGE) return page.map(render);
    const more = h("button.more", { type: "button", onclick: addPage }, label);
    async function addPage() {
      more.disabled = true;
      const added = await load({ limit: PAGE, after: page.at(-1).id }).then(
        (next) => show(render, label, next),
        (error) => [problem(error)],
      );
      more.replaceWith(...added);
      added[0]?.focus();
    }
    return [...page.map(render), more];
  }

  return { first, show };
}

export function announce(message) {
  const toast = h("p.toast", message);
  document.getElementById("announcements").replaceChildren(toast);
  setTimeout(() => toast.remove(), 4000);
}
