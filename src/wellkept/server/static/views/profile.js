// The first page: what an agent is told of the user before any question, and what came in last.

import { call, get } from "../api.js";
import { commands } from "../commands.js";
import { h } from "../dom.js";
import { choice, empty, heading } from "../parts/blocks.js";
import { promptLines } from "../parts/prompt-lines.js";
import { link } from "../place.js";
import { conversationLabel } from "./conversations.js";
import { itemCard } from "./items.js";

const LATEST = 6;
const TOKENS = 400;

export default async function profile(scope, _, { spaces, shared }) {
  const name = scope.shared ?? scope.user;
  const whom = scope.shared ? `from the shared space ${name}` : `of ${name}`;
  const head = heading("Profile", `What an agent is told ${whom}, before any question.`);
  if (!(scope.shared ? shared.includes(name) : spaces.includes(scope.space))) {
    const examples = await commands(scope, "import chats.zip", 'remember "Allergic to peanuts"');
    const advice = "Import chats, notes or documents, or keep a first note:";
    return [head, empty("profile", "Nothing is stored in this space", advice, examples)];
  }
  const [prompt, notes, conversations] = await Promise.all([
    call("POST", "inspector/prompt", scope, { tokens: TOKENS }),
    get("notes", { ...scope, newest_first: true, limit: LATEST }),
    get("inspector/conversations", { ...scope, limit: LATEST }),
  ]);
  const advice =
    "Nothing is pinned, and nothing stored reads as a lasting fact. Search finds it all.";
  return [
    head,
    prompt.lines.length
      ? promptLines(`The profile, within ${TOKENS} tokens`, prompt)
      : empty("profile", "The profile is empty", advice),
    latest("conversations", "conversations", conversations.map(conversationCard)),
    latest(
      "notes",
      "items",
      notes.map((note) => itemCard("note", note)),
    ),
  ];
}

function conversationCard(one) {
  const card = choice({ view: "conversations", name: one.name }, false, conversationLabel(one));
  card.classList.add("card");
  return card;
}

const latest = (what, view, cards) =>
  cards.length > 0 && [
    h(
      "div.line",
      h("h2.section", `Latest ${what}`),
      h("a", { href: link({ view }) }, `All ${what}`),
    ),
    h("div.cards", cards),
  ];
