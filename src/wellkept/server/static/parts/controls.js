// Inputs, and running the changes that they ask for.

import { h, replace } from "../dom.js";
import { icon } from "../icons.js";

const TYPING_MILLISECONDS = 800;

export function form(selector, attributes, submit, ...content) {
  function onsubmit(event) {
    event.preventDefault();
    submit();
  }
  return h(`form${selector}`, { ...attributes, onsubmit }, content);
}

export const field = (label, input) => h("div.field", h("label", { for: input.id }, label), input);

export const checkbox = (attributes, ...label) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), h("span", label));

export const option = (value, label = value) => h("option", { value }, label);

/** A closed list changes with each letter that is typed, so that choice waits for the last. */
export function picker(label, options, chosen, onPick) {
  let typing = null;

  function pick() {
    clearTimeout(typing);
    typing = null;
    if (select.isConnected && select.value !== String(chosen)) onPick(select.value);
  }

  function onkeydown({ key }) {
    if (key === "Enter" && typing) pick();
    if (key.length > 1 || (key === " " && !typing)) return;
    clearTimeout(typing);
    typing = setTimeout(pick, TYPING_MILLISECONDS);
  }

  const id = `pick-${label.replaceAll(" ", "-")}`;
  const select = h("select", { id, onkeydown, onchange: () => typing || pick() }, options);
  select.value = chosen;
  return h("div.picker", h("label", { for: id }, label), select);
}

/** A search field. With `action` it is a view's main one, and has a button of that name. */
export function searchBox({ label, placeholder = label, value, action }, onSearch) {
  const input = h("input", {
    id: action ? "query" : "filter",
    type: "search",
    value,
    placeholder,
    "aria-label": label,
    autocomplete: "off",
    "data-start": Boolean(action),
  });
  input.setSelectionRange(input.value.length, input.value.length);
  return form(
    action ? ".search-box" : ".search-box.small",
    { role: "search" },
    () => onSearch(input.value || null),
    icon("search"),
    input,
    action && h("button.primary", action),
  );
}

/** `attempt` runs one change at a time, and shows in `complaint` why one failed. */
export function attempts() {
  const complaint = h("p.complaint", { role: "alert" });
  let isBusy = false;

  async function attempt(change) {
    if (isBusy) return;
    isBusy = true;
    replace(complaint);
    try {
      await change();
    } catch (error) {
      replace(complaint, error.message);
    }
    isBusy = false;
  }

  return { attempt, complaint };
}
