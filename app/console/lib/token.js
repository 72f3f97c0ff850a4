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
