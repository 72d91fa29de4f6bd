// Conversations, the latest first, and one of them from its end, its start or a message.

import { get } from "../api.js";
import { commands } from "../commands.js";
import { h } from "../dom.js";
import { opener } from "../drawer/drawer.js";
import { asText, contentText, counted, cut, day, isBlank, moment } from "../format.js";
import { about, choice, empty, heading, split, tabs } from "../parts/blocks.js";
import { searchBox } from "../parts/controls.js";
import { paged } from "../parts/paging.js";
import { go, settle } from "../place.js";

const BEFORE_A_HIT = 20;
const LONGEST_SHOWN = 4000;

export default async function conversations(scope, asked) {
  const { matching } = asked;
  const find = (parameters) => get("inspector/conversations", { ...scope, ...parameters });
  const list = await paged(["conversations", scope, matching], ({ limit, offset }) =>
    find({ matching, limit, offset }),
  );
  const head = heading("Conversations", "Every message, as it was said.");
  if (!list.rows.length && !matching) {
    const example = await commands(scope, "import chats.zip");
    const advice = "Import an export from ChatGPT or Claude, or a log of your own:";
    return [head, empty("conversations", "No conversations here", advice, example)];
  }
  settle(asked, { name: list.rows[0]?.name });
  const { name } = asked;
  const chosen = name && (list.rows.find((one) => one.name === name) ?? (await find({ name }))[0]);
  const entry = (one) =>
    choice(
      { name: one.name, message: null, start: null },
      one.name === name,
      conversationLabel(one),
    );
  const filter = searchBox({ label: "Filter by title", value: matching }, (text) =>
    go({ matching: text }),
  );
  const choices = list.rows.length ? [list.show(entry), list.more()] : h("p.muted", "None match.");
  const detail = chosen
    ? await transcript(scope, chosen, asked)
    : empty("conversations", "No such conversation", "Choose another from the list.");
  return [head, split({ label: "Conversations", filter, choices }, detail)];
}

export const conversationLabel = ({ title, messages, last_at }) => [
  h("span", cut(title, 120)),
  h("small", day(last_at), " · ", counted(messages, "message")),
];

async function transcript(scope, info, { message: sought, start }) {
  const view = ["messages", scope, info.name, sought, start];
  const isAtEnd = !sought && !start;

  function messages(newest_first, after, size) {
    const order = { ...scope, conversation: info.name, newest_first };
    const load = ({ limit, last }) =>
      get("messages", { ...order, limit, after: last?.id ?? after });
    return paged([...view, newest_first], load, { size });
  }

  const earlier = !start && (await messages(true, sought, sought && BEFORE_A_HIT));
  const later = !isAtEnd && (await messages(false, earlier.rows?.[0]?.id));
  const render = (message) => bubble(message, message.id === sought);
  const period = [moment(info.first_at), " to ", moment(info.last_at)];
  return h(
    "section.card.transcript",
    h(
      "header",
      h("div", h("h2", info.title), about(info.name, counted(info.messages, "message"), period)),
      tabs("Ends", [
        choice({ message: null, start: "yes" }, Boolean(start), "First"),
        choice({ message: null, start: null }, isAtEnd, "Latest"),
      ]),
    ),
    h(
      isAtEnd ? "div.messages.from-end" : "div.messages",
      { "data-scroll": JSON.stringify(view) },
      h(
        "div",
        earlier && [earlier.more("Show earlier messages"), earlier.show(render).reverse()],
        later && [later.show(render), later.more("Show later messages")],
      ),
    ),
  );
}

function bubble(message, isSought) {
  const side = ["user", "assistant"].includes(message.role) ? message.role : "other";
  const { extra } = message;
  const calls = isBlank(extra.tool_calls) ? [] : [extra.tool_calls].flat();
  const callText = (call) =>
    call?.function
      ? `${call.function.name}(${asText(call.function.arguments ?? "")})`
      : asText(call);
  // An item with no words, such as a Responses call, is all in its other fields.
  const text =
    contentText(message.content) || (calls.length || isBlank(extra) ? "" : asText(extra));
  const isCut = [text, ...calls.map(callText)].some((one) => one.length > LONGEST_SHOWN);
  return opener(
    `message.${side}${isSought ? ".sought" : ""}`,
    { kind: "message", id: message.id },
    h(
      "span.bubble",
      cut(text, LONGEST_SHOWN),
      calls.map((call) => h("code", cut(callText(call), LONGEST_SHOWN))),
    ),
    about(message.name ?? message.role, moment(message.at), isCut && "open it to read the rest"),
  );
}
