// Lists that load a page at a time, and stay as long as the reader has made them.

import { focusNext } from "../focus.js";
import { button } from "./blocks.js";

const PAGE = 50;
const LARGEST_REQUEST = 1000;

const lists = new Map();

const unread = (length) => ({ length, rows: [], isWhole: false, isUsed: false });

/** Has every list read afresh, at its present length. */
export function expireLists() {
  for (const [key, list] of lists) lists.set(key, unread(list.length));
}

/** Expires the lists that have left the page. */
export function expireUnusedLists() {
  for (const [key, list] of lists) {
    lists.set(key, list.isUsed ? { ...list, isUsed: false } : unread(list.length));
  }
}

export const forgetLists = () => lists.clear();

/**
 * Loads the list that `name` identifies, and goes on until a row passes `until`.
 *
 * `load` is given a `limit`, the `offset` and the `last` row so far.
 */
export async function paged(name, load, { size = PAGE, until } = {}) {
  const key = JSON.stringify(name);
  if (!lists.has(key)) lists.set(key, unread(size));
  const list = lists.get(key);
  let { rows, isWhole } = list;
  // One row more than is shown tells whether there are more.
  while (!isWhole && (rows.length <= list.length || (until && !rows.some(until)))) {
    const lacking = list.length + 1 - rows.length;
    const limit = Math.min(lacking > 0 ? lacking : rows.length, LARGEST_REQUEST);
    const page = await load({ limit, offset: rows.length, last: rows.at(-1) });
    [rows, isWhole] = [[...rows, ...page], page.length < limit];
  }
  const length = Math.max(list.length, until ? rows.findIndex(until) + 1 : 0);
  Object.assign(list, { rows, isWhole, length, isUsed: true });
  const hasMore = rows.length > length;

  function extend() {
    Object.assign(lists.get(key), { length: length + size, firstAdded: length });
    dispatchEvent(new Event("redraw"));
  }

  function show(render) {
    const elements = rows.slice(0, length).map(render);
    if (elements[list.firstAdded]) focusNext(elements[list.firstAdded]);
    delete list.firstAdded;
    return elements;
  }

  const more = (label = "Show more") => hasMore && button(".more", {}, extend, label);
  return { rows: rows.slice(0, length), hasMore, show, more };
}

/** The parameters of a route that pages by id. */
export const byId = ({ limit, last }) => ({ limit, after: last?.id });
