import { byId, element } from "./dom.js";

const api = await (await fetch("openapi.json")).json();
const json = (message) => message.content["application/json"].schema;

function kind(schema) {
  if (schema.anyOf) return schema.anyOf.map(kind).join(" or ");
  const range = schema.maximum ? ` from ${schema.minimum} to ${schema.maximum}` : "";
  const most = schema.maxItems ? `up to ${schema.maxItems} ` : "";
  return schema.items ? `list of ${most}(${kind(schema.items)})` : schema.type + range;
}

function fields(schema) {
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

for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, { description, parameters, requestBody, responses }] of Object.entries(methods)) {
    const answer = json(responses[200]);
    const parts = [
      element("h2", {}, `${method.toUpperCase()} ${path}`),
      element("p", {}, description),
      ...definitions("Query", parameters ?? []),
      ...definitions("JSON body", requestBody ? fields(json(requestBody)) : []),
      ...definitions(answer.items ? "Answer: a list of" : "Answer", fields(answer.items ?? answer)),
    ];
    byId("endpoints").append(element("section", { className: "card" }, ...parts));
  }
}
