// For administrators: the rules that every process using this store obeys.

import { call, get, numeric } from "../api.js";
import { h, replace } from "../dom.js";
import { drafts } from "../drafts.js";
import { capitalised, counted, noun, plural } from "../format.js";
import { announce, button, heading } from "../parts/blocks.js";
import { attempts, checkbox, field, form } from "../parts/controls.js";
import { refresh } from "../place.js";

const DRAFT = Symbol("policy");
const SWITCHES = {
  history: ["Keep history", "An edit keeps the earlier revision, so that it can be undone."],
  redact: ["Redact secrets", "Well-known keys and tokens are replaced before they are stored."],
  review: ["Review procedures", "Until a version is approved, only its author can run it."],
};

export default async function policy() {
  const [stored, kinds] = await Promise.all([get("policy"), get("inspector/limited-kinds")]);
  const { attempt, complaint } = attempts();
  const actions = h("footer");
  // Only what was edited is sent, so another administrator's change to the rest stands.
  let edits = drafts.get(DRAFT) ?? {};
  const limits = () => edits.keep_days ?? stored.keep_days;

  function edit(change) {
    drafts.set(DRAFT, (edits = { ...edits, ...change }));
    offer();
  }

  function toggle([name, [title, effect]]) {
    const onchange = ({ target }) => edit({ [name]: target.checked });
    const attributes = { id: `policy-${name}`, checked: edits[name] ?? stored[name], onchange };
    return checkbox(attributes, h("b", title), h("small", effect));
  }

  function days(kind) {
    const oninput = ({ target }) =>
      edit({ keep_days: { ...limits(), [kind]: target.value ? Number(target.value) : undefined } });
    const value = limits()[kind] && numeric(limits()[kind]);
    const attributes = { type: "number", step: "any", placeholder: "For ever", value, oninput };
    return field(
      capitalised(plural(noun(kind))),
      h("input", { id: `days-${kind}`, ...attributes }),
    );
  }

  function finish(message) {
    drafts.delete(DRAFT);
    announce(message);
    refresh();
  }

  const save = () =>
    attempt(async () => {
      await call("PATCH", "policy", {}, edits);
      finish("The policy is saved");
    });

  function offer() {
    const discard = () => finish("Changes discarded");
    replace(
      actions,
      h("button.primary", { id: "save-policy" }, "Save policy"),
      drafts.has(DRAFT) && button("", {}, discard, "Discard changes"),
    );
  }

  function submit() {
    const losses = shortened(stored.keep_days, limits());
    if (!losses.length) return save();
    const back = () => {
      offer();
      actions.querySelector("button").focus();
    };
    replace(
      actions,
      h("p.complaint", `This removes, for every user and for good: ${losses.join(", ")}.`),
      button("", {}, back, "Not yet"),
      button(".danger.primary", {}, save, "Save and remove them"),
    );
    actions.querySelector("button").focus();
  }

  offer();
  return [
    heading("Policy", "Every process that uses this store obeys it."),
    form(
      ".card.policy",
      {},
      submit,
      Object.entries(SWITCHES).map(toggle),
      h("h2", "Days to keep"),
      h("p.muted", "Counted from an item's time, and from a thread's last write."),
      h("div.limits", kinds.map(days)),
      complaint,
      actions,
    ),
  ];
}

/** What these limits would remove that the stored ones keep. */
function shortened(stored, limits) {
  const isShorter = ([kind, days]) => days && numeric(days) < numeric(stored[kind] ?? Infinity);
  return Object.entries(limits)
    .filter(isShorter)
    .map(([kind, days]) => `${plural(noun(kind))} older than ${counted(numeric(days), "day")}`);
}
