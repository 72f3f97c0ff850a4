// The parts every screen is made of.

import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";
import { whileBusy } from "./toast.js";

/** @import { Content } from "../lib/dom.js" */

/**
 * `parent` is the screen above this one.
 * @param {{ title: string, description?: Content, parent?: { label: string, href: string }, actions?: Content }} parts
 */
export function pageHeader({ title, description, parent, actions }) {
  return h(
    "header",
    { class: "page-header" },
    h(
      "div",
      null,
      parent && h("a", { class: "parent", href: parent.href }, parent.label),
      h("h1", null, title),
      description && h("p", null, description),
    ),
    h("div", { class: "actions" }, actions),
  );
}

/** A screen's main button, which opens the form that `open` makes. */
export const newButton = (label, open, attributes = {}) =>
  button(label, whileBusy(open), { kind: "primary", icon: "plus", ...attributes });

export const toolbar = (...controls) => h("div", { class: "toolbar" }, controls);

export const card = (...content) => h("section", { class: "card" }, content);

export const emptyState = (name, title, text, action) =>
  h("div", { class: "state" }, icon(name), h("h2", null, title), h("p", null, text), action);

export function errorState(error, retry) {
  const state = emptyState("alert", "This could not be loaded", error.message, button("Try Again", retry));
  state.role = "alert";
  return state;
}

export const loadingState = () =>
  h("div", { class: "skeleton", role: "progressbar", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

/** `figures` maps each label to what stands under it. */
export const stats = (figures) =>
  h(
    "dl",
    { class: "stats" },
    Object.entries(figures).map(([label, figure]) =>
      h("div", null, h("dt", null, label), h("dd", null, figure)),
    ),
  );
