// A visit lasts from the moment a screen is drawn until it is left. What the screen started ends with it.

let visit = new AbortController();

/** Work that nobody waits for any more. It is never shown as a failure. */
export class Cancelled extends Error {}

export const visitSignal = () => visit.signal;

export function endVisit() {
  visit.abort(new Cancelled());
  visit = new AbortController();
}
