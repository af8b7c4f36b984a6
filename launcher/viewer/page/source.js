// Where the page's data comes from: Trialtree's server, unless a saved file has put itself in its place.

import { request } from "./request.js";

let answer = (name, parameters) => request(`${name}?${new URLSearchParams(parameters)}`);
const MAX_CACHED = 16;
const cache = new Map();

/**
 * Answers all later queries with `source`, and never with the server.
 * @param {(name: string, parameters: object) => Promise<any>} source
 */
export function replaceSource(source) {
  answer = source;
}

/**
 * Resolves to the answer to a query, or rejects with the reason. Null parameters are left out.
 * @param {string} name
 * @param {object} [parameters]
 */
export function ask(name, parameters = {}) {
  return answer(name, Object.fromEntries(Object.entries(parameters).filter(([, value]) => value != null)));
}

/** Forgets the answers that `askOnce` has kept, since stored trials have changed. */
export function forgetAnswers() {
  cache.clear();
}

/**
 * Like `ask`, for a query about a whole trial. The latest answers are kept, and failures are not.
 * @param {string} name
 * @param {number} trial
 */
export function askOnce(name, trial) {
  const key = `${name} ${trial}`;
  const asked = cache.get(key) ?? ask(name, { trial });
  cache.delete(key);
  cache.set(key, asked);
  asked.catch(() => cache.delete(key));
  if (cache.size > MAX_CACHED) cache.delete(cache.keys().next().value);
  return asked;
}
