// A sign-in link, /console#code=…, holds a code that works once.

/** Take the code out of a sign-in link, and out of the address bar. */
export function takeLinkCode() {
  const code = /^#code=([\w-]+)/.exec(location.hash)?.[1];
  if (code) history.replaceState(null, "", location.pathname);
  return code;
}
