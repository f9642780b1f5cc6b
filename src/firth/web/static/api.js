// Calls to the server. Addresses are relative, so the page also works under a proxy's prefix.

import { element, find, say } from "./dom.js";

export const TIME_OUT = 10_000;
const TOKEN = "firth-token";
const REFUSED = "It refused the token that this tab has. If it was started again, it may have a new one.";
const NO_SERVER_BEHIND_PROXY = [502, 503, 504];

/** The server answered, and said no. Any other error means that it didn't answer. */
export class Refusal extends Error {}

export const reasonOf = (error) =>
  error instanceof Refusal ? error.message : "The server doesn't answer. Is firth still running?";

export const isTimeOut = (error) => error.name === "AbortError";

export const call = async (path, options) => (await request(path, options)).content;

/** By a request and not a link, since a link can't carry the token. */
export async function download(path, query) {
  const { response, content } = await request(path, { query, as: "blob", patience: Infinity }); // it may train first
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  element("a", { href: URL.createObjectURL(content), download: name }).click();
}

async function request(path, options = {}) {
  const token = sessionStorage.getItem(TOKEN);
  const { response, content } = await exchange(path, token, options);
  if (response.ok) return { response, content };
  if (response.status === 401) {
    // Another call may have got a new token meanwhile.
    if (token === sessionStorage.getItem(TOKEN)) await signIn(token && REFUSED);
    return request(path, options);
  }
  const described = response.headers.get("Content-Type") === "application/problem+json";
  if (!described && NO_SERVER_BEHIND_PROXY.includes(response.status)) throw new Error(response.statusText);
  throw new Refusal(described ? JSON.parse(content).detail : content);
}

/** The whole reply, unless it takes over `patience` milliseconds. */
async function exchange(path, token, { query, body, as = "json", patience = TIME_OUT }) {
  const stopper = new AbortController();
  const timer = patience < Infinity && setTimeout(() => stopper.abort(), patience);
  try {
    const response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, {
      method: body ? "POST" : "GET",
      body: body instanceof Blob ? body : body && JSON.stringify(body),
      signal: stopper.signal,
      headers: {
        ...(body && { "Content-Type": "application/json" }),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
    });
    return { response, content: await response[response.ok ? as : "text"]() };
  } finally {
    clearTimeout(timer);
  }
}

export async function signInIfNeeded() {
  if (!sessionStorage.getItem(TOKEN) && (await call("health")).token_required) await signIn();
}

function signIn(message) {
  const [form, input] = [find("#sign-in"), find("#token")];
  if (message) find("#token-note").textContent = message;
  say("#trouble", ""); // it has answered
  form.hidden = false;
  input.focus();
  input.select();
  return new Promise((resolve) => {
    const submitted = (event) => {
      event.preventDefault();
      sessionStorage.setItem(TOKEN, input.value.trim());
      form.hidden = true;
      resolve();
    };
    form.addEventListener("submit", submitted, { once: true });
  });
}
