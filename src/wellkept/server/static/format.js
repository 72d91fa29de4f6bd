import { h } from "./dom.js";

// In UTC, as they are stored, so that a date without a time stays on its day.
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short", timeZone: "UTC" });

export const day = (at) => h("time", { datetime: at, title: at }, DAY.format(new Date(at)));

export function moment(at) {
  const text = `${DAY.format(new Date(at))}, ${CLOCK.format(new Date(at))} UTC`;
  return h("time", { datetime: at, title: at }, text);
}

export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export const cut = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

export const asJson = (value) => JSON.stringify(value, null, 2);

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const words = (name) => name.replaceAll("_", " ");

export const isBlank = (value) =>
  value == null || (typeof value === "object" && Object.keys(value).length === 0);

/** The words of a message, with a mark in place of each image, call and the like. */
export function contentText(content) {
  if (!Array.isArray(content)) return asText(content ?? "");
  const partText = (part) =>
    part?.type && !part.text ? `[${part.type}]` : asText(part?.text ?? part);
  return content.map(partText).join("\n");
}
