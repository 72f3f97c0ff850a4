// Calls to the public API over HTTP.

import { serverUrl } from "./address.js";
import { JsonNumber, parse, stringify } from "./json.js";
import { currentToken, signOut } from "./token.js";

export const ENDPOINT = serverUrl("/graphql");
export const PAGE_INFO = "pageInfo { hasNextPage endCursor }";

// The fields that hold users' JSON, which stays as `parse` read it.
const JSON_FIELDS = new Set(["value", "valueSchema"]);

export class ApiError extends Error {
  /** @param {{ message: string, extensions?: Record<string, any> }} error */
  constructor({ message, extensions }) {
    super(message);
    this.extensions = extensions ?? {};
    this.code = this.extensions.code;
  }
}

export const unreachable = () =>
  new ApiError({
    message: "Stepstore cannot be reached. Check the connection and try again.",
    extensions: { code: "UNAVAILABLE" },
  });

/** A parsed response as ordinary objects and numbers. */
export function plain(node) {
  if (node instanceof JsonNumber) return Number(node.text);
  if (Array.isArray(node)) return node.map(plain);
  if (!(node instanceof Map)) return node;
  return Object.fromEntries(
    [...node].map(([name, item]) => [name, JSON_FIELDS.has(name) ? item : plain(item)]),
  );
}

let clockOffset = 0;

/** The server's time, to the second: this computer's clock may be wrong. */
export const serverNow = () => Date.now() + clockOffset;

function noteServerTime(response) {
  // The header drops fractions and is renewed once a second, so a small offset says nothing.
  const offset = Date.parse(response.headers.get("Date")) - Date.now();
  clockOffset = Math.abs(offset) > 3000 ? offset : 0;
}

export const bearer = (token) => `Bearer ${token}`;

async function send(path, token, options = {}) {
  const headers = { Authorization: bearer(token), ...options.headers };
  const response = await fetch(path, { ...options, headers }).catch(() => Promise.reject(unreachable()));
  noteServerTime(response);
  return response;
}

export const post = (operation, token = currentToken()) =>
  send(ENDPOINT, token, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: stringify(operation),
  });

/** The response as `parse` reads it. A refused token ends the sign-in. */
export function readResult(status, text, token) {
  if (status === 401 && token === currentToken())
    signOut("Your token has expired or was revoked. Sign in again.");
  try {
    return parse(text);
  } catch {
    throw new ApiError({ message: `The server answered with HTTP ${status} and no result. Try again.` });
  }
}

function readData(status, text, token) {
  const { data, errors } = plain(readResult(status, text, token));
  if (errors) throw new ApiError(errors[0]);
  return data;
}

export async function request(query, variables = {}, token = currentToken()) {
  const response = await post({ query, variables }, token);
  return readData(response.status, await response.text(), token);
}

/** Send `file` as the variable `$file`. XMLHttpRequest, because fetch does not report upload progress. */
export async function upload(query, variables, file, onProgress) {
  const token = currentToken();
  const form = new FormData();
  form.append("operations", stringify({ query, variables: { ...variables, file: null } }));
  form.append("map", stringify({ file: ["variables.file"] }));
  form.append("file", file);

  const call = new XMLHttpRequest();
  await new Promise((resolve, reject) => {
    call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    call.onload = resolve;
    call.onerror = () => reject(unreachable());
    call.open("POST", ENDPOINT);
    call.setRequestHeader("Authorization", bearer(token));
    call.send(form);
  });
  return readData(call.status, call.responseText, token);
}

export async function download(path, fileName) {
  const token = currentToken();
  const response = await send(serverUrl(path), token);
  if (!response.ok) return readData(response.status, await response.text(), token);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  // The browser gives no sign of having saved the file.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
