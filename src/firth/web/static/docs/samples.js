// A curl command for each route, with the names and words of this server's models.

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function modelFor(path, models) {
  const kind = { vectors: "vectors", counts: "counts" }[path.split("/")[2]] ?? "tagger";
  const standIn = { id: kind.toUpperCase(), examples: [], question: [] };
  return models.find((model) => model.kind === kind) ?? standIn;
}

/** What a route's operation sends as JSON. */
const BODIES = {
  explain: (text) => ({ text, k: 3 }),
  suggest_batch: (text) => ({ documents: [{ text, document_id: "1" }] }),
  learn: (text) => [{ text, subjects: [{ uri: "TAG" }] }],
};

export function sampleCall(path, { operationId, parameters = [], requestBody, security }, models) {
  const { id, examples, question } = modelFor(path, models);
  const [a = "FIRST", b = "SECOND", c = "THIRD"] = question;
  const values = { word: examples[0] ?? "WORD", a, b, c };
  const text = examples.slice(0, 3).join(" ") || "TEXT";
  const address = new URL(`.${path.replace(/{\w+}/, encodeURIComponent(id))}`, location.href);
  for (const { name } of parameters.filter((each) => each.required && each.in === "query")) {
    address.searchParams.set(name, values[name]);
  }
  const lines = [`curl ${quoted(address.href)}`];
  if (security) lines.push('-H "Authorization: Bearer $FIRTH_TOKEN"');
  if (operationId in BODIES) {
    lines.push("-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify(BODIES[operationId](text)))}`);
  } else if (requestBody) lines.push(`--data-urlencode ${quoted(`text=${text}`)}`);
  return lines.join(" \\\n  ");
}
