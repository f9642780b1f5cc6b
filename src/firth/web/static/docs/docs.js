// The API's reference, drawn from the server's own OpenAPI description.

import { sampleCall } from "./samples.js";
import { element, find } from "../dom.js";

const api = await (await fetch("openapi.json")).json();
// Behind a token, the models' names are secret, and the samples have stand-ins.
const isOpen = !api.components.securitySchemes;
const { models } = isOpen ? await (await fetch("api/models")).json() : { models: [] };
const LIMITS = {
  exclusiveMinimum: "above #",
  minimum: "at least #",
  maximum: "at most #",
  maxLength: "at most # characters",
  maxItems: "at most # items",
  default: "default #",
};

const resolved = (schema) => api.components.schemas[schema.$ref?.split("/").pop()] ?? schema;
const prose = (text = "") =>
  text.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));

function typeOf(schema) {
  const { anyOf, items, type, enum: choices } = resolved(schema);
  if (choices) return choices.map((choice) => JSON.stringify(choice)).join(" or ");
  if (anyOf) return anyOf.map(typeOf).join(" or ");
  return items ? `array of ${typeOf(items)}` : type;
}

function fieldsOf(schema) {
  const { anyOf, items, properties = {}, required = [] } = resolved(schema);
  if (anyOf || items) return fieldsOf(items ?? anyOf[0]);
  const fields = Object.entries(properties).map(([name, inner]) =>
    field({ name, schema: inner, required: required.includes(name) }),
  );
  return element("ul", {}, ...fields);
}

function field({ name, schema, required, in: place }) {
  const bounds = { ...schema.anyOf?.[0], ...schema };
  const limits = Object.entries(LIMITS)
    .filter(([key]) => key in bounds)
    .map(([key, words]) => words.replace("#", JSON.stringify(bounds[key])));
  const facts = [typeOf(schema), place && `in the ${place}`, !required && "optional", ...limits];
  const note = element("span", { className: "note" }, ` ${facts.filter(Boolean).join(", ")}. `);
  const mark = required ? [" ", element("b", { className: "required" }, "required")] : [];
  return element("li", {}, element("code", {}, name), ...mark, note, ...prose(schema.description), fieldsOf(schema));
}

function card([path, method, operation]) {
  const { description, parameters, requestBody, responses, security } = operation;
  const about = element("p", { className: "note" }, ...prose(description));
  const name = [element("b", {}, method.toUpperCase()), element("code", {}, path)];
  const parts = [element("summary", {}, ...name, about)];
  const add = (heading, ...content) => parts.push(element("h3", {}, heading), ...content);
  add("Sample call", element("pre", {}, sampleCall(path, operation, models)));
  if (security) add("Header", element("code", {}, "Authorization: Bearer TOKEN"));
  if (parameters) add("Parameters", element("ul", {}, ...parameters.map(field)));
  for (const [type, { schema }] of Object.entries(requestBody?.content ?? {})) {
    add(`Body, as ${type}`, fieldsOf(schema));
  }
  const { 200: success, 204: empty, ...errors } = responses;
  const reply = success?.content["application/json"].schema;
  if (reply) add(`Reply, a JSON ${typeOf(reply)}`, element("div", { className: "reply" }, fieldsOf(reply)));
  if (empty) add("Reply, 204 with no body", element("p", {}, empty.description));
  const reasons = Object.entries(errors).map(([status, error]) =>
    element("li", {}, element("code", {}, status), " ", error.description),
  );
  if (reasons.length) add("Errors", element("ul", {}, ...reasons));
  return element("details", { className: "card" }, ...parts);
}

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => [path, method, operation]),
);
find("main").append(element("p", {}, api.info.description));
for (const [group, members] of Map.groupBy(operations, ([, , { tags }]) => tags[0])) {
  find("main").append(element("h2", {}, `${group}'s routes`), ...members.map(card));
}
