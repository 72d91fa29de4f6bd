// Facts on a timeline: one lane for each subject and predicate, and a bar for as long as each held.

import { get } from "../api.js";
import { h } from "../dom.js";
import { asText, day, words } from "../format.js";
import { opener } from "../item.js";
import { choice, empty, heading, tabs } from "../parts.js";

const MOST_SHOWN = 300;
const DAY = 24 * 60 * 60 * 1000;

export default async function facts(scope, { subject, after }) {
  const page = { subject, after, history: true, newest_first: true, limit: MOST_SHOWN };
  const found = await get("facts", { ...scope, ...page });
  const head = heading("Facts", "What holds now, and what held before it.");
  const everyone = choice({ subject: null, after: null }, false, "All subjects");
  const back = (subject || after) && tabs("Subjects", everyone);
  if (!found.length) {
    const example = 'memory.facts.add("Ada", "lives in", "London", replaces=True)';
    return [head, back, empty("facts", "No facts here", "An agent adds one like this:", example)];
  }
  const more =
    found.length === MOST_SHOWN && choice({ after: found.at(-1).id }, false, "Older facts");
  return [head, back, timeline(found, scope), more && tabs("Pages", more)];
}

function timeline(found, scope) {
  const starts = found.map((fact) => Date.parse(fact.at));
  const [from, last] = [Math.min(...starts), Math.max(Date.now(), ...starts)];
  const span = Math.max(last - from, DAY) * 1.08;
  const place = (at) => (new Date(at) - from) / span;

  function bar(fact) {
    const state = fact.ended_at ? "ended" : fact.rule ? "inferred" : "current";
    const period = fact.ended_at
      ? [day(fact.at), " – ", day(fact.ended_at)]
      : ["since ", day(fact.at)];
    const extent = { "--from": place(fact.at), "--to": fact.ended_at ? place(fact.ended_at) : 1 };
    const label = h("span.label", h("b", asText(fact.object)), h("small", period));
    return opener(
      `fact.${state}`,
      "fact",
      fact.id,
      scope,
      label,
      h("span.track", h("span", extent)),
    );
  }

  const inOrder = found.toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const lane = ([predicate, some]) =>
    h("div.lane", h("h3", words(predicate)), h("div", some.map(bar)));
  const group = ([subject, some]) =>
    h(
      "section",
      h("h2", choice({ subject, after: null }, false, subject)),
      [...Map.groupBy(some, (fact) => fact.predicate)].map(lane),
    );
  const subjects = [...Map.groupBy(inOrder, (fact) => fact.subject)];
  subjects.sort((a, b) => b[1].length - a[1].length);
  const key = (state) => h(`li.${state}`, state);
  return h(
    "div.card.timeline",
    { "--now": place(Date.now()) },
    h("header", h("ul.legend", ["current", "ended", "inferred"].map(key)), axis(from, span)),
    subjects.map(group),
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
    tick(Math.max(now, 0), "now"),
  );
}
