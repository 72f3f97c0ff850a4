// The token lives in this tab's session storage: the console and GraphiQL share it, and it goes with the tab.

const NAME = "stepstore.token";

export const currentToken = () => sessionStorage.getItem(NAME);

/** All else in session storage belongs to the token too, so a different token starts with nothing. */
export function keepToken(token) {
  if (token !== currentToken()) sessionStorage.clear();
  sessionStorage.setItem(NAME, token);
}

/** Forget the token. The page hears `signedout`, with the reason if there is one. */
export function signOut(reason) {
  sessionStorage.clear();
  dispatchEvent(new CustomEvent("signedout", { detail: reason }));
}

/** Take the token out of a sign-in link, and out of the address bar. */
export function takeLinkToken() {
  const quoted = /^#token=(.*)/.exec(location.hash)?.[1];
  if (quoted === undefined) return null;
  history.replaceState(null, "", location.pathname);
  return new URLSearchParams(`token=${quoted.replaceAll("+", "%2B")}`).get("token");
}
