// A thread's checkpoints, one step at a time, with what each step changed.

import { get, pathTo } from "../api.js";
import { h } from "../dom.js";
import { asJson, contentText, counted, cut, day, moment } from "../format.js";
import { about, badge, choice, empty, heading, json, paged, split, tabs } from "../parts.js";
import { go } from "../place.js";

const STEPS = 200;

export default async function threads({ user }, asked, me) {
  const whose = asked.everyone ? {} : { user };
  const { first, show } = await paged((page) => get("threads", { ...whose, ...page }));
  const filter = (label, everyone) =>
    choice({ view: "threads", everyone }, everyone === asked.everyone, label);
  const head = [
    heading("Threads", "Where each LangGraph run stood, step by step."),
    me.user === null && tabs("Whose", [filter("This user's"), filter("Everyone's", "yes")]),
  ];
  if (!first.length) {
    const advice = "A thread is a user's when its config has their user_id. To keep threads here:";
    const example = "graph = builder.compile(checkpointer=WellkeptSaver(db))";
    return [head, empty("threads", "No threads here", advice, example)];
  }
  const thread = asked.thread ?? first[0].id;
  const entry = (one) =>
    choice(
      { thread: one.id, checkpoint: null, before: null },
      one.id === thread,
      one.id,
      h("small", counted(one.checkpoints, "checkpoint"), " · ", day(one.updated_at)),
    );
  return [head, split("Threads", show(entry), await history(thread, asked))];
}

async function history(thread, asked) {
  const steps = (await get("checkpoints", { thread, after: asked.before, limit: STEPS })).reverse();
  if (!steps.length) return empty("threads", "No earlier checkpoints", "This is where it began.");
  const shown = steps.find((step) => step.id === asked.checkpoint) ?? steps.at(-1);
  const load = (id) =>
    get(pathTo("checkpoints", id), { thread, namespace: shown.namespace }, { exact: true });
  // The parent may have been pruned.
  const parent = shown.parent_id && load(shown.parent_id).catch(() => null);
  const [{ state, writes }, before] = await Promise.all([load(shown.id), parent]);
  const write = (one) => h("div.channel", h("h3", one.channel), json(one.value));
  return [
    stepper(steps, shown),
    h(
      "section.card",
      h("h2", "State"),
      Object.entries(state).map(([name, value]) => channel(name, value, before?.state)),
    ),
    writes.length > 0 && h("section.card", h("h2", "Written next"), writes.map(write)),
  ];
}

function stepper(steps, shown) {
  const at = steps.indexOf(shown);
  const move = (id, label, to) => {
    const onclick = () => to && go({ checkpoint: to.id });
    return h("button.small", { id, type: "button", "aria-disabled": String(!to), onclick }, label);
  };
  const dot = (step) => choice({ checkpoint: step.id }, step === shown, String(step.step ?? "?"));
  const earlier =
    steps.length === STEPS && choice({ before: steps[0].id, checkpoint: null }, false, "Earlier");
  return h(
    "section.card",
    h(
      "header",
      h(
        "div",
        h("h2", `Step ${shown.step ?? "?"}`),
        about(shown.metadata?.source, shown.namespace, shown.at && moment(shown.at)),
      ),
      h("div.moves", move("back", "Previous", steps[at - 1]), move("forth", "Next", steps[at + 1])),
    ),
    h("nav.steps", { "aria-label": "Steps" }, earlier, steps.map(dot)),
  );
}

function channel(name, value, before) {
  const isChanged = before && asJson(value) !== asJson(before[name]);
  const isMessage = (one) =>
    one?.content !== undefined && typeof (one.type ?? one.role) === "string";
  const old = new Set([before?.[name]].flat().map(asJson));
  const turn = (message) =>
    h(
      before && !old.has(asJson(message)) ? "details.turn.new" : "details.turn",
      h(
        "summary",
        h("small", message.type ?? message.role),
        cut(contentText(message.content), 500),
      ),
      json(message),
    );
  return h(
    "div.channel",
    h("h3.line", name, isChanged && badge("changed")),
    Array.isArray(value) && value.length && value.every(isMessage) ? value.map(turn) : json(value),
  );
}
