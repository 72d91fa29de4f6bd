import { get } from "../api.js";
import { h } from "../dom.js";
import { asText, contentText, cut, isBlank, moment } from "../format.js";
import { opener } from "../item.js";
import { about, choice, empty, heading, paged, split } from "../parts.js";

export default async function conversations(scope, asked) {
  const names = (await get("conversations", scope)).reverse();
  const head = heading("Conversations", "Every message, as it was said.");
  if (!names.length) {
    const example = 'memory.conversation("trip").add({"role": "user", "content": "Hello"})';
    const advice = "Bring some with wellkept import, or add a message:";
    return [head, empty("conversations", "No conversations here", advice, example)];
  }
  const conversation = names.includes(asked.name) ? asked.name : names[0];
  const choices = names.map((name) => choice({ name, message: null }, name === conversation, name));
  return [
    head,
    split("Conversations", choices, await transcript(scope, conversation, asked.message)),
  ];
}

async function transcript(scope, conversation, sought) {
  const load = (page) => get("messages", { ...scope, conversation, ...page });
  // A message that a search led to is shown with the few before it, however far in it is.
  const earlier = sought ? await load({ after: sought, newest_first: true, limit: 20 }) : [];
  const after = earlier[19]?.id;
  const { show } = await paged((page) => load({ after, ...page }));
  return h(
    "section.card.transcript",
    h("h2", conversation),
    after && choice({ message: null }, false, "Read from the start"),
    show((message) => bubble(message, scope, message.id === sought), "Show later messages"),
  );
}

function bubble(message, scope, isSought) {
  const side = ["user", "assistant"].includes(message.role) ? message.role : "other";
  const calls = message.extra.tool_calls;
  const callText = (call) =>
    call?.function
      ? `${call.function.name}(${asText(call.function.arguments ?? "")})`
      : asText(call);
  return opener(
    `message.${side}${isSought ? ".sought" : ""}`,
    "message",
    message.id,
    scope,
    h(
      "span.bubble",
      cut(contentText(message.content), 4000),
      !isBlank(calls) && [calls].flat().map((call) => h("code", cut(callText(call), 500))),
    ),
    about(message.name ?? message.role, moment(message.at)),
  );
}
