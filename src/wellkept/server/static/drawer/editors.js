// An item's fields as inputs. What is typed is kept as a draft until it is saved or discarded.

import { parseExactly } from "../api.js";
import { h } from "../dom.js";
import { drafts } from "../drafts.js";
import { asJson, words } from "../format.js";
import { field } from "../parts/controls.js";

export function editors(kind, item, { mayWrite, onEdit }) {
  const names = kind ? [...kind.text, ...kind.json, "metadata"] : [];
  const all = names.map((name) => editor(name, item[name], kind));
  const edited = () => all.filter((one) => one.input.value !== one.initial);

  function keepDraft() {
    const draft = Object.fromEntries(edited().map(({ name, input }) => [name, input.value]));
    if (edited().length) drafts.set(item.id, draft);
    else drafts.delete(item.id);
    onEdit();
  }

  function discard() {
    for (const { input, initial } of all) input.value = initial;
    keepDraft();
  }

  for (const { name, input, initial } of all) {
    input.value = drafts.get(item.id)?.[name] ?? initial;
    input.readOnly = !mayWrite;
    input.addEventListener("input", keepDraft);
  }
  return {
    names,
    elements: all.map((one) => one.element),
    /** Only what was changed is sent, so the rest stays exactly as it is stored. */
    changes: () => Object.fromEntries(edited().map((one) => [one.name, one.read()])),
    discard,
  };
}

function editor(name, value, kind) {
  const isText = kind.text.includes(name) && (value === null || typeof value === "string");
  const attributes = { id: `field-${name}`, spellcheck: String(isText) };
  const input = h(isText ? "textarea" : "textarea.mono", attributes);
  input.value = isText ? (value ?? "") : asJson(value);

  function read() {
    if (!input.value.trim() && (kind.required.includes(name) || !isText)) {
      const advice = isText ? "To remove the whole item, forget it." : "It needs a JSON value.";
      throw new Error(`The ${words(name)} can't be empty. ${advice}`);
    }
    try {
      return isText ? input.value || null : parseExactly(input.value);
    } catch (error) {
      throw new Error(`${name} is not valid JSON. ${error.message}`);
    }
  }

  const label = [words(name), !isText && h("span.muted", " as JSON")];
  return { name, input, initial: input.value, read, element: field(label, input) };
}
