// The exact text that a model would be given for a turn.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { empty, heading, json, problem } from "../parts/blocks.js";
import { checkbox, field, form } from "../parts/controls.js";
import { promptLines } from "../parts/prompt-lines.js";
import { go } from "../place.js";

const TOKENS = 2000;

export default async function prompt(scope, asked, { shared }) {
  const request = {
    query: asked.q,
    tokens: Number(asked.tokens ?? TOKENS),
    conversation: asked.conversation,
    profile: !asked.related,
    also: JSON.parse(asked.also ?? "[]"),
  };
  const others = shared.filter((name) => name !== scope.shared);
  return [
    heading("Prompt", "Type a turn to see what the model would get. Nothing is stored."),
    turnForm(request, others),
    request.query && (await preview(scope, request).catch(problem)),
  ];
}

function turnForm({ query, tokens, conversation, profile, also }, shared) {
  function submit() {
    const given = new FormData(element);
    go({
      q: given.get("q"),
      tokens: given.get("tokens"),
      conversation: given.get("conversation") || null,
      related: given.has("profile") ? null : "only",
      also: given.has("also") ? JSON.stringify(given.getAll("also")) : null,
    });
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  }

  const named = (name, attributes) => ({ id: `prompt-${name}`, name, ...attributes });
  const turn = h("textarea", named("q", { required: true, "data-start": true, onkeydown }), query);
  const budget = h(
    "input",
    named("tokens", { type: "number", min: 0, required: true, value: tokens }),
  );
  const within = h("input", named("conversation", { value: conversation, placeholder: "None" }));
  const space = (name, index) =>
    checkbox(
      named("also", { id: `also-${index}`, value: name, checked: also.includes(name) }),
      `Also ${name}`,
    );
  const element = form(
    ".card",
    {},
    submit,
    field("The user's turn", turn),
    h(
      "div.options",
      field("Tokens", budget),
      field("Conversation's name", within),
      checkbox(named("profile", { checked: profile }), "With the profile"),
      shared.map(space),
      h("button.primary", { id: "preview" }, "Preview"),
    ),
  );
  return element;
}

async function preview(scope, request) {
  const prompt = await call("POST", "inspector/prompt", scope, request);
  const { lines, messages } = prompt;
  return [
    lines.length
      ? promptLines("What the model gets", prompt)
      : empty("prompt", "Nothing is quoted", "The model would get no memory for this turn."),
    messages.length > 0 &&
      h("section.card", h("h2", `Then ${counted(messages.length, "message")}`), json(messages)),
  ];
}
