// Where the reader is, kept in the address as #view?user=…&space=…, so that Back and reload work.

import { queryString } from "./api.js";

/** An open item's id, its kind, and its shared space if that is not the one shown. */
const NO_DRAWER = { open: null, as: null, from: null };

export function here() {
  const [view, query] = location.hash.slice(1).split(/\?(.*)/);
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

/** In a fixed order, so that one place has one address. */
function address({ view, ...parameters }) {
  const query = queryString(parameters);
  query.sort();
  return `#${view}?${query}`;
}

/** The address of what lies behind the drawer. */
export const viewAddress = (place = here()) => address({ ...place, ...NO_DRAWER });

/** The address with these changes. Another view keeps only the user and the space. */
export function link(changes) {
  const { user, space, shared, ...rest } = here();
  const kept = changes.view ? {} : { ...rest, ...NO_DRAWER };
  return address({ user, space, shared, ...kept, ...changes });
}

export function go(changes) {
  if (link(changes) === link({})) refresh();
  else location.hash = link(changes);
}

/** Writes defaults into the address, so that what is shown stays when something new sorts first. */
export function settle(asked, defaults) {
  const isStillHere = viewAddress(asked) === viewAddress();
  for (const [name, value] of Object.entries(defaults)) asked[name] ??= value;
  if (isStillHere) history.replaceState(null, "", address({ ...defaults, ...here() }));
}

/** Reads everything that is shown again. */
export const refresh = () => dispatchEvent(new Event("refresh"));
