// Dialogs: forms, questions and things to read.

import { h, uniqueId } from "../lib/dom.js";
import { Cancelled } from "../lib/visit.js";
import { button, iconButton, notice } from "./controls.js";
import { actionForm } from "./form.js";
import { toast, toastFailure } from "./toast.js";

/** @import { Content } from "../lib/dom.js" */
/** @import { FormOptions } from "./form.js" */

/**
 * `onDone` is called whenever something may have changed, so that the screen can be read again.
 * @typedef {FormOptions & { title: string, submit: string, kind?: string, wide?: boolean, onDone: () => unknown }} FormDialogOptions
 */

function open(title, content, wide) {
  const titleId = uniqueId();
  const dialog = h(
    "dialog",
    { class: wide && "wide", "aria-labelledby": titleId, onclose: () => dialog.remove() },
    h("header", null, h("h2", { id: titleId }, title), iconButton("Close dialog", "close", dismiss)),
    content,
  );

  /** Esc and the cross are easily hit by mistake, so they ask before typed work goes. */
  async function dismiss() {
    if (!hasTypedWork(dialog) || (await asksToDiscard())) dialog.close();
  }

  // The key and not the cancel event, which a browser lets a page refuse only once in a row.
  dialog.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    dismiss();
  });
  document.body.append(dialog);
  dialog.showModal();
  content.querySelector("input:not([readonly]), textarea, button")?.focus();
  return dialog;
}

const hasTypedWork = (dialog) => "edited" in dialog.dataset;

addEventListener("beforeunload", (event) => {
  if (document.querySelector("dialog[data-edited]")) event.preventDefault();
});

const closeButton = (label, kind = "") =>
  button(label, ({ target }) => /** @type {Element} */ (target).closest("dialog")?.close(), { kind });

const dialogContent = (body, ...buttons) =>
  h("div", { class: "dialog-content" }, h("div", { class: "form-body" }, body), h("footer", null, buttons));

/** @typedef {{ title: string, body: Content, yes: string, no?: string }} Question */

/** @param {Question} question */
function ask({ title, body, yes, no = "Keep Editing" }) {
  const decline = closeButton(no);
  const agree = button(yes, () => dialog.close("yes"), { kind: "danger" });
  const dialog = open(title, dialogContent(body, decline, agree), false);
  decline.focus();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")),
  );
}

const asksToDiscard = () =>
  ask({ title: "Discard your changes?", body: h("p", null, "What you typed will be lost."), yes: "Discard" });

/**
 * A question in the middle of a form's action. Saying no ends the action, and leaves the form as it is.
 * @param {Question} question
 */
export async function confirmFirst(question) {
  // Someone who has closed the form does not want the rest of its action.
  if (!document.querySelector("dialog[open] form[aria-busy]") || !(await ask(question)))
    throw new Cancelled();
}

/**
 * A form in a dialog, which closes once `action` succeeds. Text that `action` resolves to is shown as a toast.
 * @param {FormDialogOptions} options
 */
export function formDialog({ title, submit, kind = "primary", wide, action, onDone, ...rest }) {
  async function run(attempt) {
    try {
      const news = await action(attempt);
      dialog.close();
      if (typeof news === "string") toast(news);
      onDone();
    } catch (error) {
      if (!dialog.open) toastFailure(error);
      if (error.uncertain) onDone();
      throw error;
    }
  }

  const footer = h("footer", null, closeButton("Cancel"), button(submit, null, { kind, type: "submit" }));
  const form = actionForm({ ...rest, footer, action: run });
  const dialog = open(title, form, wide);
  form.addEventListener("input", () => dialog.toggleAttribute("data-edited", kind !== "danger"));
  form.querySelector("footer button")?.addEventListener("click", () => {
    if (form.ariaBusy) toast("That was already sent, so it may still go through.", "danger");
  });
  return dialog;
}

/** @param {FormDialogOptions} options */
export const confirmDialog = (options) => formDialog({ kind: "danger", ...options });

/** @param {{ title: string, body: Content, actions?: Content, wide?: boolean }} options */
export const infoDialog = ({ title, body, actions, wide }) =>
  open(title, dialogContent(body, actions, closeButton("Done", "primary")), wide);

/**
 * @param {string} title
 * @param {string} secret
 * @param {string} [use] What it is for.
 */
export function secretDialog(title, secret, use) {
  const block = h("pre", { class: "code secret" }, secret);
  const body = [use && h("p", null, use), block, notice("warning", "Copy it now. It is never shown again.")];
  // It is as costly to lose as typed work, so it also outlasts a change of screen.
  infoDialog({ title, body, actions: copyButton(block) }).toggleAttribute("data-lasting");
}

/** With `keepTypedWork`, a form that was typed in stays open, and so does a secret. */
export function closeDialogs({ keepTypedWork = false } = {}) {
  for (const dialog of document.querySelectorAll("dialog"))
    if (!(keepTypedWork && dialog.matches("[data-edited], [data-lasting]"))) dialog.close();
}

/** Copies the text of `source`, or selects it where the clipboard is closed to pages, as on plain HTTP. */
export function copyButton(source) {
  const copy = button("Copy", async () => {
    getSelection()?.selectAllChildren(source);
    try {
      await navigator.clipboard.writeText(source.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected: copy it with the keyboard";
    }
  });
  return copy;
}
