// Who is signed in, and what their token allows.

import { ApiError, request } from "./api.js";
import { keepToken } from "./token.js";

const VIEWER = `{
  viewer { operator permissions scopeKinds pin { kind project workflow run } workspace { name } }
}`;

/**
 * @typedef {object} Viewer
 * @property {boolean} operator
 * @property {string[]} permissions
 * @property {string[]} scopeKinds
 * @property {import("./scopes.js").Scope | null} pin
 * @property {{ name: string }} workspace
 */

/** @type {Viewer} Set before any screen is drawn. */
export let viewer;

export const can = (permission) => viewer.permissions.includes(permission);

export async function signIn(token) {
  // Other characters cannot travel in a header, and would look like a network failure.
  if (!/^[ -~]+$/.test(token)) {
    const message = "This is not a token. Copy it again, with nothing around it.";
    throw new ApiError({ message, extensions: { code: "UNAUTHENTICATED" } });
  }
  ({ viewer } = await request(VIEWER, {}, token));
  keepToken(token);
}
