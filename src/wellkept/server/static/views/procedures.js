// A library's procedures: finding one, reading and comparing its versions, and approving them.

import { call, get, pathTo } from "../api.js";
import { h } from "../dom.js";
import { counted, cut, day, rounded } from "../format.js";
import { about, announce, badge, button, choice, empty, heading, split } from "../parts/blocks.js";
import { attempts, option, picker, searchBox } from "../parts/controls.js";
import { lineDifferences, numberedCode } from "../parts/differences.js";
import { byId, paged } from "../parts/paging.js";
import { go, refresh, settle } from "../place.js";
import { runs, withLineLinks } from "./runs.js";

const MATCHES = 20;
const NO_VERSION = { version: null, against: null, line: null };

export default async function procedures(_, asked, { me }) {
  const libraries = await get("libraries");
  settle(asked, { library: libraries[0] ?? "default" });
  const { library, q } = asked;
  const list = await (q ? matching(library, q) : all(library));
  const names = [...new Set([...libraries, library])].map((name) => option(name));
  const pick = (name) => go({ view: "procedures", library: name });
  const head = heading(
    "Procedures",
    "Saved code, shared by all users.",
    names.length > 1 && picker("Library", names, library, pick),
  );
  if (!list.rows.length && !q) {
    const example =
      'db.procedures().save("Add up an invoice", "def total(lines): return sum(lines)")';
    const advice = "An agent saves one like this:";
    return [head, empty("procedures", "No procedures here", advice, example)];
  }
  settle(asked, { id: list.rows[0]?.id });
  const entry = ({ id, request, version, run_count, approved }) =>
    choice(
      { id, ...NO_VERSION },
      id === asked.id,
      cut(request, 120),
      about(`version ${version}`, counted(run_count, "run"), approved && "approved"),
    );
  const filter = searchBox({ label: "Search procedures", value: q }, (text) =>
    go({ q: text, id: null, ...NO_VERSION }),
  );
  const choices = list.rows.length ? [list.show(entry), list.more()] : h("p.muted", "None match.");
  const detail = asked.id && (await Promise.all([versions(asked, me), runs(library, asked.id)]));
  return [head, split({ label: "Procedures", filter, choices }, detail)];
}

const all = (library) =>
  paged(["procedures", library], (page) => get("procedures", { library, ...byId(page) }));

function matching(library, request) {
  async function load({ limit, offset }) {
    const found = await call(
      "POST",
      "procedures/search",
      { library },
      { request, k: offset + limit },
    );
    return found.slice(offset).map((match) => match.procedure);
  }
  return paged(["procedures", library, request], load, { size: MATCHES });
}

async function versions(asked, me) {
  const { library, id, line } = asked;
  const every = await get(`${pathTo("procedures", id)}/versions`, { library });
  if (!every.length) return empty("procedures", "This procedure is gone", "Its runs are kept.");
  settle(asked, { version: every.at(-1).version });
  const numbered = (number) => every.find((one) => one.version === Number(number));
  const shown = numbered(asked.version) ?? every.at(-1);
  const against = asked.against || line ? numbered(asked.against) : baseline(shown, every);

  const name = ({ version, approved }) =>
    option(version, `Version ${version}${approved ? ", approved" : ""}`);
  const others = [option("none", "Nothing"), every.filter((one) => one !== shown).map(name)];
  return h(
    "section.card",
    h("h2", shown.request),
    h(
      "div.options",
      picker("Version", every.map(name), shown.version, (version) =>
        go({ ...NO_VERSION, version }),
      ),
      every.length > 1 &&
        picker("Compared with", others, against?.version ?? "none", (version) =>
          go({ against: version, line: null }),
        ),
    ),
    against ? lineDifferences(against.code, shown.code) : numberedCode(shown.code, Number(line)),
    shown.problem && h("p.complaint", withLineLinks(shown.problem, shown.version)),
    h(
      "footer",
      about(
        shown.author && `by ${shown.author}`,
        day(shown.created_at),
        `calls ${shown.entry}`,
        shown.rating && ["★ ", rounded(shown.rating, 1)],
      ),
      approval(shown, library, me),
    ),
  );
}

/** What an unapproved version is judged against: the last approved, or the one before. */
function baseline(shown, every) {
  const earlier = shown.approved ? [] : every.slice(0, every.indexOf(shown));
  return earlier.findLast((one) => one.approved) ?? earlier.at(-1);
}

function approval({ id, version, approved }, library, me) {
  if (approved || me.user !== null) return badge(approved ? "approved" : "not approved");
  const { attempt, complaint } = attempts();
  const approve = async () => {
    await call("POST", `${pathTo("procedures", id)}/approval`, { library }, { version });
    announce(`Approved version ${version}`);
    refresh();
  };
  return [button(".primary", {}, () => attempt(approve), `Approve version ${version}`), complaint];
}
