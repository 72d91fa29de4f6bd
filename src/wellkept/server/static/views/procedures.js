import { get, pathTo } from "../api.js";
import { h } from "../dom.js";
import { asText, counted, cut, day, moment } from "../format.js";
import {
  about,
  badge,
  choice,
  code,
  empty,
  heading,
  paged,
  picker,
  split,
  tabs,
} from "../parts.js";
import { go } from "../place.js";

export default async function procedures(_, asked) {
  const libraries = await get("libraries");
  const library = asked.library ?? libraries[0] ?? "default";
  const { first, show } = await paged((page) => get("procedures", { library, ...page }));
  const pick = (name) => go({ view: "procedures", library: name });
  const head = heading(
    "Procedures",
    "Saved code, shared by all users.",
    libraries.length > 1 && picker("Library", libraries, library, pick),
  );
  if (!first.length) {
    const example =
      'db.procedures().save("Add up an invoice", "def total(lines): return sum(lines)")';
    return [
      head,
      empty("procedures", "No procedures here", "An agent saves one like this:", example),
    ];
  }
  const id = asked.id ?? first[0].id;
  const entry = (one) =>
    choice(
      { id: one.id, version: null },
      one.id === id,
      cut(one.request, 120),
      h("small", `version ${one.version} · ${counted(one.run_count, "run")}`),
    );
  const detail = await Promise.all([versions(library, id, asked.version), runs(library, id)]);
  return [head, split("Procedures", show(entry), detail)];
}

async function versions(library, id, asked) {
  const all = await get(`${pathTo("procedures", id)}/versions`, { library });
  if (!all.length) return empty("procedures", "This procedure is gone", "Its runs are kept.");
  const shown = all.find((one) => String(one.version) === asked) ?? all.at(-1);
  const tab = ({ version }) => choice({ version }, version === shown.version, `Version ${version}`);
  const rating = shown.rating && `★ ${shown.rating.toFixed(1)}`;
  return h(
    "section.card",
    h("h2", cut(shown.request, 1000)),
    tabs("Versions", all.map(tab)),
    code(shown.code),
    shown.problem && h("p.complaint", shown.problem),
    about(
      shown.author && `by ${shown.author}`,
      day(shown.created_at),
      `calls ${shown.entry}`,
      rating,
    ),
  );
}

async function runs(library, id) {
  const { first, show } = await paged((page) =>
    get("runs", { library, procedure_id: id, newest_first: true, ...page }),
  );
  const none = h("p.muted", "None yet. You see your own runs, and an administrator sees them all.");
  return h("section.card", h("h2", "Runs"), first.length ? show(runRow) : none);
}

function runRow(run) {
  const time = `${Math.ceil(run.seconds * 1000)} ms`;
  const violation = (one) =>
    [one.resource_name, one.violation].filter(Boolean).map(asText).join(": ");
  const outcome = run.violations.length ? run.violations.map(violation).join("\n") : run.result;
  return h(
    "div.run",
    h("p.line", badge(run.status), about(`version ${run.version}`, run.by, moment(run.at), time)),
    h("p.mono.gist", cut(run.error ?? asText(outcome), 2000)),
  );
}
