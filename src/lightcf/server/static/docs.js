import { byId, element } from "./dom.js";

const api = await (await fetch("openapi.json")).json();
const json = (message) => message?.content["application/json"];

function kind(schema) {
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.map(kind).join(" or ");
  const range = schema.maximum ? ` from ${schema.minimum} to ${schema.maximum}` : "";
  const most = schema.maxItems ? `up to ${schema.maxItems} ` : "";
  return schema.items ? `list of ${most}(${kind(schema.items)})` : schema.type + range;
}

function fields(schema) {
  if (!schema) return [];
  if (schema.oneOf) return fields(schema.oneOf[0]); // one event, or a list of them
  const { properties } = schema.$ref ? api.components.schemas[schema.$ref.split("/").pop()] : schema;
  return Object.entries(properties).map(([name, field]) => ({ name, schema: field, description: field.description }));
}

function definitions(title, entries) {
  const terms = entries.flatMap(({ name, schema, description }) => {
    const facts = kind(schema) + (schema.default == null ? "" : `, default ${JSON.stringify(schema.default)}`);
    const details = element("dd", {}, description ?? "", " ", element("span", { className: "quiet" }, facts));
    return [element("dt", {}, name), details];
  });
  return terms.length ? [element("h3", {}, title), element("dl", {}, ...terms)] : [];
}

function example(method, path, { parameters = [], requestBody, security }) {
  // With both a user and a history the example would not be the usual request.
  const given = parameters.filter(({ name, example }) => example && name !== "history");
  const query = new URLSearchParams(given.map(({ name, example }) => [name, example])).toString();
  const words = ["curl", `'${new URL(`.${path}${query && "?"}${query}`, location)}'`];
  if (!security && api.security.length === 1) words.push('-H "Authorization: Bearer $LIGHTCF_TOKEN"');
  if (method === "post") words.push(`-d '${JSON.stringify(json(requestBody).example)}'`);
  return [element("h3", {}, "Example"), element("pre", {}, words.join(" "))];
}

function card(title, ...parts) {
  byId("endpoints").append(element("section", { className: "card" }, element("h2", {}, title), ...parts));
}

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
);
const refusals = Object.assign({}, ...operations.filter(({ security }) => !security).map(({ responses }) => responses));
const errors = Object.entries(refusals).filter(([status]) => status >= 400);
const text = api.info.description.split("`").map((part, n) => (n % 2 ? element("code", {}, part) : part));
const causes = errors.flatMap(([status, { description }]) => [element("dt", {}, status), element("dd", {}, description)]);
card("The token and errors", element("p", {}, ...text), element("dl", {}, ...causes));

for (const operation of operations) {
  const { path, method, description, parameters, requestBody, responses } = operation;
  const answer = json(responses[200])?.schema;
  card(
    `${method.toUpperCase()} ${path}`,
    element("p", {}, description),
    ...example(method, path, operation),
    ...definitions("Query", parameters ?? []),
    ...definitions("JSON body", fields(json(requestBody)?.schema)),
    ...definitions(answer?.items ? "Answer: a list of" : "Answer", fields(answer?.items ?? answer)),
  );
}
