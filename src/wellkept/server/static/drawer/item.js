// What can be done with an item: correct it, pin it, restore it or forget it.

import { call, pathTo } from "../api.js";
import { h, replace } from "../dom.js";
import { drafts } from "../drafts.js";
import { asText, isBlank } from "../format.js";
import { KINDS } from "../kinds.js";
import { button, expandable, fields } from "../parts/blocks.js";
import { attempts, form } from "../parts/controls.js";
import { link } from "../place.js";
import { editors } from "./editors.js";
import { history } from "./history.js";

const LONGEST_VALUE = 2000;

export async function itemForm({ kind: kindName, item, scope, mayWrite, done }) {
  const kind = Object.hasOwn(KINDS, kindName) ? KINDS[kindName] : null;
  const { attempt, complaint } = attempts();
  const actions = h("footer");
  const inputs = editors(kind, item, { mayWrite, onEdit: offer });
  const path = pathTo("items", item.id);

  /** Returns a handler that makes a change, and then closes the drawer. */
  const change = (message, request) => () =>
    attempt(async () => {
      await request();
      drafts.delete(item.id);
      done(message);
    });
  const update = (body) =>
    call("PATCH", pathTo(kind.path, item.id), { ...scope, conversation: item.conversation }, body);
  const correct = change("Corrected", () => update(inputs.changes()));
  const forget = change("Forgotten", () => call("DELETE", path, scope));
  const restore = (number) =>
    change(`Restored revision ${number}`, () => {
      if (drafts.has(item.id)) throw new Error("Save or discard your edit first.");
      return call("POST", `${path}/restore`, scope, { number });
    });

  function pinButton() {
    if (kindName !== "note") return null;
    const pinned = !item.pinned;
    const pin = change(pinned ? "Pinned" : "Unpinned", () => update({ pinned }));
    return button("", {}, pin, pinned ? "Pin" : "Unpin");
  }

  function offer() {
    if (!mayWrite) return replace(actions, h("p.muted", "You may only read this shared space."));
    const discard = () => {
      inputs.discard();
      actions.querySelector("button").focus();
    };
    const second = drafts.has(item.id) ? button("", {}, discard, "Discard edit") : pinButton();
    const save = kind && h("button.primary", "Save correction");
    replace(actions, button(".danger", {}, confirm, "Forget"), second, save);
  }

  function confirm() {
    const keep = () => {
      offer();
      actions.querySelector("button").focus();
    };
    replace(
      actions,
      h("p", "This can't be undone. Its history and what was derived from it go too."),
      button("", {}, keep, "Keep it"),
      button(".danger.primary", {}, forget, "Forget for good"),
    );
    actions.querySelector("button").focus();
  }

  offer();
  const others = Object.entries(item)
    .filter(([name, value]) => !inputs.names.includes(name) && !isBlank(value))
    .map(([name, value]) => [name, expandable(asText(value), LONGEST_VALUE)]);
  const body = h(
    "div.scrolls",
    inputs.elements,
    surroundings(kindName, item, scope),
    kind && (await history(path, scope, mayWrite && restore)),
    fields(others),
  );
  return form("", {}, correct, body, complaint, actions);
}

function surroundings(kind, item, scope) {
  const place = KINDS[kind]?.place?.(item);
  return place && h("a", { href: link({ ...place, ...scope }) }, `Show in ${place.view}`);
}
