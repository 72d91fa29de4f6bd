import { numeric } from "./api.js";
import { h } from "./dom.js";

// In UTC, as they are stored, so that a date without a time stays on its day.
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short", timeZone: "UTC" });
const COUNT = new Intl.NumberFormat(undefined, { maximumFractionDigits: 20 });

export const day = (at) => h("time", { datetime: at, title: at }, DAY.format(new Date(at)));

export function moment(at) {
  const text = `${DAY.format(new Date(at))}, ${CLOCK.format(new Date(at))} UTC`;
  return h("time", { datetime: at, title: at }, text);
}

/** A number to so many places. Its title has all of them. */
export function rounded(value, places) {
  const shown = numeric(value).toFixed(places);
  return h("data", { value: asJson(value), title: asJson(value) }, shown);
}

export const plural = (noun) => `${noun.replace(/(?<![aeiou])y$/, "ie")}s`;

export const counted = (count, noun) =>
  `${COUNT.format(count)} ${count === 1 ? noun : plural(noun)}`;

export const cut = (text, length) =>
  text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…` : text;

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export const asJson = (value) => JSON.stringify(value, null, 2);

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const words = (name) => name.replaceAll("_", " ");

/** What one item of a kind is called. */
export const noun = (kind) => (kind === "working" ? "working value" : words(kind));

export const isBlank = (value) =>
  value == null || (typeof value === "object" && Object.keys(value).length === 0);

/** The words of a message, with a mark in place of each image, call and the like. */
export function contentText(content) {
  if (!Array.isArray(content)) return asText(content ?? "");
  const partText = (part) =>
    part?.type && !part.text ? `[${part.type}]` : asText(part?.text ?? part);
  return content.map(partText).join("\n");
}
