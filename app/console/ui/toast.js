import { h } from "../lib/dom.js";
import { Cancelled } from "../lib/visit.js";

export const toasts = h("div", { class: "toasts", role: "status" });

export function toast(message, tone = "") {
  const element = h("div", { class: `toast ${tone}` }, message);
  toasts.replaceChildren(element);
  setTimeout(() => element.remove(), tone === "danger" ? 10_000 : 4000);
}

export function toastFailure(error) {
  if (!(error instanceof Cancelled)) toast(error.message, "danger");
}

/** A click handler that shows its button as busy while `action` runs, and a failure as a toast. */
export const whileBusy =
  (action) =>
  async ({ currentTarget: button }) => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toastFailure(error);
    } finally {
      button.ariaBusy = null;
    }
  };
