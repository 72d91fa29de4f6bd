// The drawer in which an item is read in full. It is part of the address, so Back closes it.

import { get, pathTo } from "../api.js";
import { h } from "../dom.js";
import { drafts } from "../drafts.js";
import { words } from "../format.js";
import { icon } from "../icons.js";
import { announce, button, problem } from "../parts/blocks.js";
import { here, link, refresh, viewAddress } from "../place.js";
import { itemForm } from "./item.js";

/** The open drawer, with its item's id. */
let current = null;
/** The address to which Back leads, if the drawer was opened from there. */
let openedFrom = null;

/** A button that opens an item. A hit from a shared space opens there. */
export function opener(selector, { kind, id, shared, space }, ...content) {
  function open() {
    openedFrom = viewAddress();
    location.hash = link({ open: id, as: kind, from: shared ? space : null });
  }
  return button(`.${selector}`, { id: `item-${id}` }, open, content);
}

/** Opens or closes the drawer, as the address says. */
export async function followAddress({ me, scope: shownScope }) {
  const { open: id, as: kind = "item", from } = here();
  if (id === current?.id) return;
  shutDrawer();
  if (!id) return;

  const scope = from ? { shared: from } : shownScope;
  const mayWrite = !scope.shared || me.user === null || me.write.includes(scope.shared);
  const drawer = dialog(kind, id);
  current = { id, drawer };
  const done = (message) => {
    if (current?.drawer === drawer) close();
    announce(message);
    refresh();
  };
  const content = await get(pathTo("items", id), scope)
    .then((item) => itemForm({ kind, item, scope, mayWrite, done }))
    .catch(problem);
  if (current?.drawer !== drawer) return;
  drawer.append(content);
  document.body.append(drawer);
  drawer.showModal();
  drawer.querySelector("textarea")?.focus();
}

export function shutDrawer() {
  if (!current) return;
  const { id, drawer } = current;
  current = null;
  drawer.close();
  drawer.remove();
  if (drafts.has(id)) announce("Your edit isn't saved. Open the item again to go on with it.");
}

function close() {
  shutDrawer();
  if (openedFrom === viewAddress()) history.back();
  else history.replaceState(null, "", viewAddress());
  openedFrom = null;
}

function dialog(kind, id) {
  // The second half of a double click lands here too, and must not close what the first opened.
  function onmousedown(event) {
    if (event.target !== drawer) return;
    event.preventDefault();
    if (event.detail === 1 && !drafts.has(id)) close();
  }

  // On a phone it may land on one of the drawer's buttons.
  function ignoreRepeat(event) {
    if (event.detail < 2 || !event.target.closest("button, a")) return;
    event.preventDefault();
    event.stopPropagation();
  }

  const onclose = () => current?.drawer === drawer && close();
  const drawer = h(
    "dialog.drawer",
    { "aria-labelledby": "drawer-title", onmousedown, onclose },
    h(
      "header",
      h("h2", { id: "drawer-title" }, words(kind)),
      button(".quiet", { "aria-label": "Close" }, close, icon("close")),
    ),
  );
  drawer.addEventListener("click", ignoreRepeat, { capture: true });
  return drawer;
}
