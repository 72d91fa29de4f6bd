// Facts on a timeline: one lane for each subject and predicate, and a bar for as long as each held.

import { get } from "../api.js";
import { h } from "../dom.js";
import { opener } from "../drawer/drawer.js";
import { asText, counted, cut, day, words } from "../format.js";
import { choice, empty, heading, tabs } from "../parts/blocks.js";
import { byId, paged } from "../parts/paging.js";

const LANES = 30;
const DAY = 24 * 60 * 60 * 1000;
const STATES = ["current", "ended", "upcoming", "inferred"];

export default async function facts(scope, { subject, predicate }) {
  const name = ["facts", scope, subject, predicate];
  const one = { ...scope, subject, predicate, history: true, newest_first: true };
  const list = await (predicate
    ? paged(name, (page) => get("facts", { ...one, ...byId(page) }))
    : paged(name, (page) => get("inspector/facts", { ...scope, subject, ...byId(page) }), {
        size: LANES,
      }));
  const head = heading("Facts", "What holds now, and what held before it.");
  const back = subject && tabs("Subjects", choice({ view: "facts" }, false, "All subjects"));
  if (!list.rows.length) {
    const example = 'memory.facts.add("Ada", "lives in", "London", replaces=True)';
    return [head, back, empty("facts", "No facts here", "An agent adds one like this:", example)];
  }
  const lanes = predicate ? [{ subject, predicate, facts: list.rows }] : list.rows;
  return [head, back, timeline(lanes), list.more("Show older facts")];
}

function stateOf({ at, ended_at, rule }) {
  if (Date.parse(at) > Date.now()) return "upcoming";
  if (ended_at && Date.parse(ended_at) <= Date.now()) return "ended";
  return rule ? "inferred" : "current";
}

function timeline(lanes) {
  const times = lanes.flatMap((lane) => lane.facts.flatMap((fact) => [fact.at, fact.ended_at]));
  const moments = [Date.now(), ...times.filter(Boolean).map(Date.parse)];
  const from = Math.min(...moments);
  const span = Math.max(Math.max(...moments) - from, DAY) * 1.08;
  const place = (at) => (new Date(at) - from) / span;

  const lane = ({ subject, predicate, facts, total }) =>
    h(
      "div.lane",
      h("h3", words(predicate)),
      h(
        "div",
        total > facts.length &&
          choice(
            { subject, predicate },
            false,
            `The latest of ${counted(total, "fact")}. Show all`,
          ),
        facts.toSorted((a, b) => place(a.at) - place(b.at)).map((fact) => bar(fact, place)),
      ),
    );
  const group = ([subject, some]) =>
    h("section", h("h2", choice({ subject, predicate: null }, false, subject)), some.map(lane));
  const key = (state) => h(`li.${state}`, state);
  return h(
    "div.card.timeline",
    { "--now": place(Date.now()) },
    h("header", h("ul.legend", STATES.map(key)), axis(from, span)),
    [...Map.groupBy(lanes, (one) => one.subject)].map(group),
  );
}

function bar(fact, place) {
  const { id, at, ended_at } = fact;
  const state = stateOf(fact);
  const period = ended_at
    ? [day(at), " – ", day(ended_at)]
    : [state === "upcoming" ? "starts " : "since ", day(at)];
  const extent = { "--from": place(at), "--to": ended_at ? place(ended_at) : 1 };
  return opener(
    `fact.${state}${ended_at ? "" : ".open"}`,
    { kind: "fact", id },
    h("span.label", h("b", cut(asText(fact.object), 300)), h("small", period, ` · ${state}`)),
    h("span.track", h("span", extent)),
  );
}

function axis(from, span) {
  const parts = span > 150 * DAY ? { year: "numeric" } : { day: "numeric" };
  const format = new Intl.DateTimeFormat(undefined, { ...parts, month: "short", timeZone: "UTC" });
  const now = (Date.now() - from) / span;
  const tick = (at, label) => h("span", { "--at": at }, label);
  const ticks = [0, 0.25, 0.5, 0.75].filter((at) => Math.abs(at - now) > 0.2);
  return h(
    "div.axis",
    { "aria-hidden": "true" },
    ticks.map((at) => tick(at, format.format(from + at * span))),
    tick(now, "now"),
  );
}
