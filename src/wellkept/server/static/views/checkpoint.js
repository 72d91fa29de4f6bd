// What a checkpoint holds: how the run stood, its state with what changed, and what came next.

import { h } from "../dom.js";
import { asJson, asText, contentText, counted, cut } from "../format.js";
import { badge, button, fields, json } from "../parts/blocks.js";

const [INTERRUPT, ERROR, SENDS] = ["__interrupt__", "__error__", "__pregel_tasks"];
const LATEST_TURNS = 50;

/** Only the last step of a branch can still be waiting. */
export function outcome({ status, next }, written, isLast) {
  const nodes = next.join(", ");
  const sentences = isLast
    ? {
        finished: "The run has finished.",
        paused: `Paused before ${nodes}, unless it is still running.`,
        interrupted: `Waiting for an answer in ${nodes || "a task"}:`,
        failed: `Failed in ${nodes || "a task"}:`,
      }
    : {
        finished: "A run ended here, and the thread went on later.",
        paused: `Next came ${nodes}.`,
        interrupted: `${nodes || "A task"} asked this, and the thread went on later:`,
        failed: `${nodes || "A task"} failed, and the thread went on later:`,
      };
  const valuesIn = (channel) =>
    written.filter((one) => one.channel === channel).flatMap((one) => one.value);
  const asked = valuesIn(INTERRUPT).map((one) => (one?.$type === "Interrupt" ? one.value : one));
  return h(
    "div.outcome",
    h("p.line", isLast && badge(status), sentences[status]),
    [...asked, ...valuesIn(ERROR)].map((value) => h("blockquote.gist", {}, readable(value))),
  );
}

function readable(value) {
  if (value?.constructor !== Object) return asText(value);
  return fields(Object.entries(value).map(([name, member]) => [name, asText(member)]));
}

export function state(channels, before) {
  const isIdle = ([name, value]) => name === SENDS && !value?.length;
  const shown = Object.entries(channels).filter((entry) => !isIdle(entry));
  return h(
    "section.card",
    h("h2", "State"),
    shown.map(([name, value]) => channel(name, value, before)),
  );
}

export function writes(written) {
  const shown = written.filter((one) => ![INTERRUPT, ERROR].includes(one.channel));
  const write = (one) => h("div.channel", h("h3", one.channel), json(one.value));
  return shown.length > 0 && h("section.card", h("h2", "Written next"), shown.map(write));
}

function channel(name, value, before) {
  const isChanged = before && asJson(value) !== asJson(before[name]);
  const isMessage = (one) =>
    one?.content !== undefined && typeof (one.type ?? one.role) === "string";
  const isTranscript = Array.isArray(value) && value.length && value.every(isMessage);
  return h(
    "div.channel",
    h("h3.line", name, isChanged && badge("changed")),
    isTranscript ? turns(value, before && [before[name]].flat()) : json(value),
  );
}

function turns(messages, before) {
  const old = new Set(before?.map(asJson));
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
  const earlier = messages.slice(0, -LATEST_TURNS);

  function extend() {
    const added = earlier.map(turn);
    more.replaceWith(...added);
    added.at(-1).querySelector("summary").focus();
  }

  const more = button(".more", {}, extend, `Show ${counted(earlier.length, "earlier message")}`);
  return [earlier.length > 0 && more, messages.slice(-LATEST_TURNS).map(turn)];
}
