// A thread's checkpoints, one step at a time, with how the run stood at each.

import { find, get, pathTo } from "../api.js";
import { h } from "../dom.js";
import { counted, day, moment } from "../format.js";
import {
  about,
  badge,
  button,
  choice,
  empty,
  heading,
  problem,
  split,
  tabs,
} from "../parts/blocks.js";
import { byId, paged } from "../parts/paging.js";
import { stepTree } from "../parts/step-tree.js";
import { go, settle } from "../place.js";
import { outcome, state, writes } from "./checkpoint.js";

const THREADS = 25;

export default async function threads(_, asked, { me, user }) {
  const whose = asked.everyone ? {} : { user };
  const load = ({ limit, last }) =>
    get("inspector/threads", { ...whose, limit, after: last?.thread.id });
  const list = await paged(["threads", whose], load, { size: THREADS });
  const filter = (label, everyone) =>
    choice({ view: "threads", everyone }, everyone === asked.everyone, label);
  const head = [
    heading("Threads", "Where each LangGraph run stood, step by step."),
    me.user === null && tabs("Whose", [filter("This user's"), filter("Everyone's", "yes")]),
  ];
  if (!list.rows.length) {
    const advice = "A thread is a user's when its config has their user_id. To keep threads here:";
    const example = "graph = builder.compile(checkpointer=WellkeptSaver(db))";
    return [head, empty("threads", "No threads here", advice, example)];
  }
  settle(asked, { thread: list.rows[0].thread.id });
  const entry = ({ thread, progress }) =>
    choice(
      { thread: thread.id, checkpoint: null },
      thread.id === asked.thread,
      h(
        "span.line",
        thread.id,
        progress && progress.status !== "finished" && badge(progress.status),
      ),
      h("small", counted(thread.checkpoints, "checkpoint"), " · ", day(thread.updated_at)),
    );
  const choices = [list.show(entry), list.more()];
  return [head, split({ label: "Threads", choices }, await history(asked).catch(problem))];
}

async function history({ thread, checkpoint }) {
  // A subgraph's checkpoints may be the newest, but the run stands where the graph itself does.
  const isShown = (step) => (checkpoint ? step.id === checkpoint : !step.namespace);
  const load = (page) => get("checkpoints", { thread, ...byId(page) });
  const steps = await paged(["checkpoints", thread], load, { until: isShown });
  const shown = steps.rows.find(isShown) ?? steps.rows[0];
  if (!shown) return empty("threads", "No checkpoints", "This thread has none yet.");
  const read = (id) => find(pathTo("checkpoints", id), { thread, namespace: shown.namespace });
  // The parent may have been pruned.
  const [content, parent] = await Promise.all([
    read(shown.id),
    shown.parent_id && read(shown.parent_id),
  ]);
  if (!content) return empty("threads", "This checkpoint is gone", "It was pruned or has expired.");
  const child = steps.rows.find((step) => step.parent_id === shown.id);
  const title = h(
    "div",
    h("h2", `Step ${shown.step ?? "?"}`),
    about(shown.metadata?.source, shown.namespace, shown.at && moment(shown.at)),
  );
  const moves = [move("Previous", parent && shown.parent_id), move("Next", child?.id)];
  return [
    h(
      "section.card",
      h("header", title, h("div.moves", moves)),
      stepTree(thread, steps, shown),
      outcome(shown.progress, content.writes, !child),
    ),
    state(content.state, parent?.state),
    writes(content.writes),
  ];
}

function move(label, checkpoint) {
  const attributes = { id: `move-${label}`, "aria-disabled": String(!checkpoint) };
  return button(".small", attributes, () => checkpoint && go({ checkpoint }), label);
}
