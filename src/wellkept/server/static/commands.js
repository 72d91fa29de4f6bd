// Commands to copy. Each names its store and its space, so that it acts on what is shown.

import { get } from "./api.js";

/** For those who may not know where the store is. A shell refuses it until it is filled in. */
export const UNNAMED_STORE = "<store>";

const quoted = (word) => (/^[\w@.:/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export async function commands(scope, ...starts) {
  const { db } = await get("inspector/store");
  const options = Object.entries(scope).map(([name, value]) => `--${name} ${quoted(value)}`);
  const line = (start) => ["wellkept", start, "--db", db ?? UNNAMED_STORE, ...options].join(" ");
  return starts.map(line).join("\n");
}
