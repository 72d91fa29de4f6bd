// Renders openapi.json.

import { h } from "./dom.js";
import { brand, code, heading } from "./parts/blocks.js";

const api = await (await fetch("openapi.json")).json();
const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({
    ...operation,
    method: method.toUpperCase(),
    path,
  })),
);
const groups = [...Map.groupBy(operations, (operation) => operation.tags[0])];

/** Text in which `backticks` mark code. */
const prose = (text = "") => text.split("`").map((part, n) => (n % 2 ? h("code", part) : part));

function typeOf(schema = {}) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return h("a", { href: `#${name}` }, name);
  }
  if (schema.anyOf) return schema.anyOf.map((one, n) => [n > 0 && " | ", typeOf(one)]);
  if (schema.enum) return schema.enum.map((one) => JSON.stringify(one)).join(" | ");
  if (schema.items) return ["[", typeOf(schema.items), "]"];
  return schema.format ?? schema.type ?? "any";
}

const propertiesOf = (schema) =>
  Object.entries(schema?.properties ?? {}).map(([name, property]) => ({
    name,
    schema: property,
    required: schema.required?.includes(name),
  }));

function table(caption, rows, marksRequired = true) {
  const row = ({ name, schema, required, description }) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("code", name)),
      h("td.mono", typeOf(schema)),
      h(
        "td.muted",
        marksRequired && required && h("b", "Required. "),
        schema.default != null && `Default ${JSON.stringify(schema.default)}. `,
        description,
      ),
    );
  return rows.length > 0 && h("table", h("caption", caption), rows.map(row));
}

function example({ method, path, parameters = [], security }, body) {
  const query = parameters.filter((one) => one.required && one.in === "query");
  const url = new URL(`.${path.replace("{id}", "ID")}`, location.href);
  for (const { name } of query) url.searchParams.set(name, name.toUpperCase());
  const needed = body.filter((field) => field.required).map(({ name }) => `"${name}": …`);
  const lines = [
    `curl -X ${method} '${url}'`,
    security.length && '-H "Authorization: Bearer $KEY"',
    body.length && `--json '{${needed.join(", ")}}'`,
  ];
  return code(lines.filter(Boolean).join(" \\\n  "));
}

function entry(operation) {
  const body = propertiesOf(operation.requestBody?.content["application/json"].schema);
  const [type, content] = Object.entries(operation.responses[200]?.content ?? {})[0] ?? [];
  const result = type === "application/json" ? typeOf(content.schema) : (type ?? "nothing (204)");
  return h(
    "details.operation",
    h(
      "summary",
      h("span.badge", { "data-name": operation.method }, operation.method),
      h("code", operation.path),
      h("span.muted", operation.summary),
    ),
    h("p", prose(operation.description)),
    table("In the URL", operation.parameters ?? []),
    table("In the body", body),
    h("p", "Returns ", h("span.mono", result)),
    example(operation, body),
  );
}

const section = (id, ...content) => [h("h2.section", { id }, id), h("section.card", content)];
const record = ([name, schema]) => h("div", { id: name }, table(name, propertiesOf(schema), false));
const contents = [...groups.map(([name]) => name), "records"];

document.body.append(
  h(
    "div.frame",
    h(
      "aside.sidebar",
      brand(),
      h(
        "nav.views",
        contents.map((name) => h("a", { href: `#${name}` }, name)),
      ),
      h("footer", h("a", { href: "./" }, "Inspector"), h("a", { href: "openapi.json" }, "OpenAPI")),
    ),
    h(
      "main",
      heading("REST API", prose(api.info.description)),
      groups.map(([name, some]) => section(name, some.map(entry))),
      section("records", Object.entries(api.components.schemas).map(record)),
    ),
  ),
);
