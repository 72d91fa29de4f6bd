// Where the reader is, kept in the address as #view?user=…&space=…, so that Back and reload work.

import { queryString } from "./api.js";

export function here() {
  const [view, query] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

/** The address with these changes. Another view keeps only the user and the space. */
export function link(changes) {
  const { user, space, ...rest } = here();
  const { view, ...parameters } = { user, space, ...(changes.view ? {} : rest), ...changes };
  return `#${view}?${queryString(parameters)}`;
}

export function go(changes) {
  const address = link(changes);
  if (address === location.hash) refresh();
  else location.hash = address;
}

export const refresh = () => dispatchEvent(new Event("hashchange"));
