// A sign-in link, /console#code=…, holds a code that works once.

import { serverUrl } from "./address.js";
import { ApiError, bearer, unreachable } from "./api.js";

/** Take the code out of a sign-in link, and out of the address bar. */
export function takeLinkCode() {
  const code = /^#code=([\w-]+)/.exec(location.hash)?.[1];
  if (code) history.replaceState(null, "", location.pathname);
  return code;
}

/** Use up the code, for a secret that serves as a token. */
export async function exchangeCode(code) {
  const options = {
    method: "POST",
    headers: { Authorization: bearer(code) },
    signal: AbortSignal.timeout(15_000),
  };
  const { data, errors } = await fetch(serverUrl("/console/sign-in"), options)
    .then((response) => response.json())
    .catch(() => Promise.reject(unreachable()));
  if (errors) throw new ApiError(errors[0]);
  return data.secret;
}
