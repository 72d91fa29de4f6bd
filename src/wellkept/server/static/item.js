// The drawer in which an item is read in full, corrected or forgotten.

import { call, get, parseExactly, pathTo } from "./api.js";
import { h, replace } from "./dom.js";
import { asJson, asText, isBlank, words } from "./format.js";
import { icon } from "./icons.js";
import { KINDS } from "./kinds.js";
import { announce, fields, problem } from "./parts.js";
import { refresh } from "./place.js";

/** A button that opens an item. */
export function opener(selector, kind, id, scope, ...content) {
  const onclick = () => open(kind, id, scope);
  return h(`button.${selector}`, { type: "button", id: `item-${id}`, onclick }, content);
}

async function open(kind, id, scope) {
  const drawer = h("dialog.drawer", { "aria-labelledby": "drawer-title", closedby: "any" });
  const close = () => drawer.close();
  const content = await get(pathTo("items", id), scope, { exact: true }).then(
    (item) => form(KINDS[kind], item, scope, close),
    problem,
  );
  drawer.append(
    h(
      "header",
      h("h2", { id: "drawer-title" }, words(kind)),
      h("button.quiet", { type: "button", "aria-label": "Close", onclick: close }, icon("close")),
    ),
    content,
  );
  drawer.addEventListener("close", () => drawer.remove());
  document.body.append(drawer);
  drawer.showModal();
  drawer.querySelector("textarea")?.focus();
}

function form(kind, item, scope, close) {
  const names = kind ? [...kind.text, ...kind.json, "metadata"] : [];
  const editors = names.map((name) => editor(name, item[name], kind.text.includes(name)));
  const others = Object.entries(item).filter(([name, v]) => !names.includes(name) && !isBlank(v));
  const complaint = h("p.complaint", { role: "alert" });
  const actions = h("footer");

  async function attempt(change, done) {
    try {
      await change();
    } catch (error) {
      return replace(complaint, error.message);
    }
    close();
    announce(done);
    refresh();
  }

  function correct() {
    const body = Object.fromEntries(editors.flatMap((one) => one.change()));
    const { conversation } = item;
    return call("PATCH", pathTo(kind.path, item.id), { ...scope, conversation }, { body });
  }

  function offer() {
    const forget = h("button.danger", { type: "button", onclick: confirm }, "Forget");
    replace(actions, forget, kind && h("button.primary", "Save correction"));
    forget.focus();
  }

  function confirm() {
    const forget = () =>
      attempt(() => call("DELETE", pathTo("items", item.id), scope), "Forgotten");
    const keep = h("button", { type: "button", onclick: offer }, "Keep it");
    replace(
      actions,
      h("p", "This can't be undone, and what was derived from it goes too."),
      keep,
      h("button.danger.primary", { type: "button", onclick: forget }, "Forget for good"),
    );
    keep.focus();
  }

  function onsubmit(event) {
    event.preventDefault();
    attempt(correct, "Corrected");
  }

  offer();
  const rest = fields(others.map(([name, value]) => [name, asText(value)]));
  const body = h(
    "div.scrolls",
    editors.map((one) => one.element),
    rest,
  );
  return h("form", { onsubmit }, body, complaint, actions);
}

/** Only a field that was changed is sent, so the others stay exactly as they are stored. */
function editor(name, value, mayBeText) {
  const isText = mayBeText && (value === null || typeof value === "string");
  const id = `field-${name}`;
  const input = h(isText ? "textarea" : "textarea.mono", { id, spellcheck: String(isText) });
  input.value = isText ? (value ?? "") : asJson(value);
  const initial = input.value;

  function change() {
    if (input.value === initial) return [];
    try {
      return [[name, isText ? input.value || null : parseExactly(input.value)]];
    } catch (error) {
      throw new Error(`${name} is not valid JSON. ${error.message}`);
    }
  }

  const label = h("label", { for: id }, words(name), !isText && h("span.muted", " as JSON"));
  return { element: h("div.field", label, input), change };
}
