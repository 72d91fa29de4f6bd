// For each kind: its routes, the fields that can be corrected as text or as JSON and those that
// can't be left empty, its gist, and the place that shows an item among its neighbours.

import { asText, contentText } from "./format.js";

const joined = (...parts) =>
  parts
    .filter((part) => part != null)
    .map(asText)
    .join(" ");
const patterns = (list) => list.map((pattern) => joined(...pattern)).join(" and ");

export const KINDS = {
  note: {
    path: "notes",
    text: ["text"],
    json: [],
    required: ["text"],
    isRecalled: true,
    gist: (note) => note.text,
  },
  message: {
    path: "messages",
    text: ["content", "name"],
    json: [],
    required: ["content"],
    isRecalled: true,
    gist: (message) => contentText(message.content),
    place: ({ conversation, id }) => ({ view: "conversations", name: conversation, message: id }),
  },
  document: {
    path: "documents",
    text: ["title", "text", "description", "category"],
    json: ["tags"],
    required: ["text"],
    isRecalled: true,
    gist: (document) => document.text,
  },
  episode: {
    path: "episodes",
    text: ["action", "actor", "object", "context", "outcome"],
    json: ["importance"],
    required: ["action"],
    isRecalled: true,
    gist: (episode) => joined(episode.actor, episode.action, episode.object),
  },
  entity: {
    path: "entities",
    text: ["name", "type"],
    json: ["properties", "aliases"],
    required: ["name"],
    isRecalled: true,
    gist: (entity) => entity.name,
    place: ({ id }) => ({ view: "entities", id }),
  },
  fact: {
    path: "facts",
    text: ["subject", "predicate", "object", "at"],
    json: ["confidence"],
    required: ["subject", "predicate", "object", "at"],
    isRecalled: true,
    gist: (fact) => joined(fact.subject, fact.predicate, fact.object),
    place: ({ subject, predicate }) => ({ view: "facts", subject, predicate }),
  },
  rule: {
    path: "rules",
    text: ["name"],
    json: ["when", "then", "priority", "active"],
    required: ["name"],
    gist: (rule) => `When ${patterns(rule.when)}, then ${patterns(rule.then)}`,
  },
  working: {
    path: "working",
    text: [],
    json: ["value"],
    required: [],
    gist: (entry) => asText(entry.value),
  },
};
