// For each kind: its routes, the fields that can be corrected as text or as JSON, and its gist.

import { asText, contentText } from "./format.js";

const joined = (...parts) =>
  parts
    .filter((part) => part != null)
    .map(asText)
    .join(" ");
const patterns = (list) => list.map((pattern) => joined(...pattern)).join(" and ");

export const KINDS = {
  note: { path: "notes", text: ["text"], json: [], gist: (note) => note.text },
  message: {
    path: "messages",
    text: ["content", "name"],
    json: [],
    gist: (message) => contentText(message.content),
  },
  document: {
    path: "documents",
    text: ["title", "text", "description", "category"],
    json: ["tags"],
    gist: (document) => document.text,
  },
  episode: {
    path: "episodes",
    text: ["action", "actor", "object", "context", "outcome"],
    json: ["importance"],
    gist: (episode) => joined(episode.actor, episode.action, episode.object),
  },
  entity: {
    path: "entities",
    text: ["name", "type"],
    json: ["properties", "aliases"],
    gist: (entity) => entity.name,
  },
  fact: {
    path: "facts",
    text: ["subject", "predicate", "object", "at"],
    json: ["confidence"],
    gist: (fact) => joined(fact.subject, fact.predicate, fact.object),
  },
  rule: {
    path: "rules",
    text: ["name"],
    json: ["when", "then", "priority", "active"],
    gist: (rule) => `When ${patterns(rule.when)}, then ${patterns(rule.then)}`,
  },
  working: { path: "working", text: [], json: ["value"], gist: (entry) => asText(entry.value) },
};
