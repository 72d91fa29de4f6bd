// The small pieces that views are made of.

import { h } from "../dom.js";
import { asJson, counted, cut, words } from "../format.js";
import { icon } from "../icons.js";
import { link } from "../place.js";

const LONGEST_CODE = 20_000;
const TOAST_MILLISECONDS = 5000;

export const brand = () =>
  h("span.brand", h("img", { src: "static/icon.svg", alt: "", width: 28, height: 28 }), "wellkept");

export const heading = (title, lead, ...controls) =>
  h("header.heading", h("div", h("h1", { tabindex: -1 }, title), h("p.muted", lead)), controls);

export const badge = (name) => h("span.badge", { "data-name": name }, words(name));

export const button = (selector, attributes, onclick, ...content) =>
  h(`button${selector}`, { type: "button", onclick, ...attributes }, content);

/** The start of a long text, with a button for the rest. */
export function expandable(text, length) {
  if (text.length <= length) return text;
  const expand = () => {
    whole.replaceChildren(text);
    whole.focus({ preventScroll: true });
  };
  const label = `Show all ${counted(text.length, "character")}`;
  const whole = h("span", { tabindex: -1 }, cut(text, length), button(".link", {}, expand, label));
  return whole;
}

export const code = (text) => h("pre", { tabindex: 0 }, expandable(text, LONGEST_CODE));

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
    pairs.map(([name, value]) => [h("dt", words(name)), h("dd", {}, value)]),
  );

/** A link that changes the place, and shows whether it is the one chosen. */
export const choice = (changes, isChosen, ...content) =>
  h("a.choice", { href: link(changes), "aria-current": isChosen && "true" }, content);

export const tabs = (label, choices) => h("nav.tabs", { "aria-label": label }, choices);

/** A list to choose from, under its filter if it has one, beside what was chosen. */
export const split = ({ label, filter, choices }, ...detail) =>
  h(
    "div.split",
    h("div.side", filter, h("nav.choices", { "aria-label": label, "data-scroll": label }, choices)),
    h("div.detail", detail),
  );

export function announce(message) {
  const toast = h("p.toast", message);
  document.getElementById("announcements").replaceChildren(toast);
  setTimeout(() => toast.remove(), TOAST_MILLISECONDS);
}
