// Each view is an async function of the scope, the address and the reader, and returns elements.

import conversations from "./conversations.js";
import data from "./data.js";
import entities from "./entities.js";
import facts from "./facts.js";
import items from "./items.js";
import policy from "./policy.js";
import procedures from "./procedures.js";
import profile from "./profile.js";
import prompt from "./prompt.js";
import search from "./search.js";
import threads from "./threads.js";
import users from "./users.js";

const OF_MEMORY = { profile, prompt, search, conversations, items, entities, facts };

export const viewsFor = (me) => ({
  ...OF_MEMORY,
  procedures,
  threads,
  data,
  ...(me.user === null && { users, policy }),
});
