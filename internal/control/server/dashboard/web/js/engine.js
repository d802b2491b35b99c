// Calls the engine. The browser keeps only a read-only pass; a token that is typed in is exchanged for one, and dropped.

/** @import {Reply} from "./types.js" */

const passKey = "batchhub-pass";
const patience = 20_000;
/** The pass of a link. It replaces the one that all tabs share only once the engine has accepted it. @type {string | null} */
let offered = null;
/** Ends the latest read once another begins, so that typing leaves no pile of searches running in the engine. */
let reading = new AbortController();

export class Refusal extends Error {
  /** @param {number} status is 0 if there was no answer. @param {string} message @param {string} code */
  constructor(status, message, code = "") {
    super(message);
    this.status = status;
    /** Whether the credential is no good. One that only lacks a role gets 403 too. */
    this.signsOut = status === 403 && code !== "PermissionDenied";
  }
}

/** @param {string} method @param {string} url @param {string} credential @param {AbortSignal[]} signals */
async function call(method, url, credential, signals = []) {
  if (/[^ -~]/.test(credential)) throw new Refusal(403, "A token has only ASCII letters, digits and signs.");
  let response, body;
  try {
    const signal = AbortSignal.any([...signals, AbortSignal.timeout(patience)]);
    response = await fetch(url, { method, headers: { Authorization: `Bearer ${credential}` }, signal });
    body = await response.json();
  } catch {
    throw new Refusal(0, "The engine does not answer.");
  }
  if (!response.ok) throw new Refusal(response.status, body.message?.value ?? response.statusText, body.code);
  return body;
}

/** @param {string} view @param {URLSearchParams} query @returns {Promise<Reply>} */
export async function read(view, query) {
  const trying = offered;
  reading.abort();
  reading = new AbortController();
  try {
    const reply = await call("GET", `api/${view}?${query}`, trying ?? localStorage.getItem(passKey) ?? "", [reading.signal]);
    if (trying !== null && trying === offered) {
      localStorage.setItem(passKey, trying);
      offered = null;
    }
    return reply;
  } catch (refusal) {
    if (trying === null || !/** @type {Refusal} */ (refusal).signsOut) throw refusal;
    if (trying === offered) offered = null;
    if (!signedIn()) throw refusal;
    return read(view, query);
  }
}

export function signedIn() {
  return offered !== null || localStorage.getItem(passKey) !== null;
}

/** @param {string} token */
export async function signIn(token) {
  localStorage.setItem(passKey, (await call("POST", "../admin/v1/passes", token.trim())).pass);
}

export function signOut() {
  offered = null;
  localStorage.removeItem(passKey);
}

/** Takes the pass of a link from "batchhub ui" out of the address bar, from where it would be copied with the link. */
export function adoptPass() {
  if (location.hash.startsWith("#pass=")) {
    offered = location.hash.slice("#pass=".length);
    history.replaceState(history.state, "", "#/");
  }
}
