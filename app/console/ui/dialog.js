import { h, uniqueId } from "../lib/dom.js";
import { button, iconButton } from "./controls.js";
import { actionForm, isBusy } from "./form.js";

function open(title, content, wide) {
  const titleId = uniqueId();
  const dialog = h(
    "dialog",
    { class: wide && "wide", "aria-labelledby": titleId, onclose: () => dialog.remove() },
    h("header", null, h("h2", { id: titleId }, title), iconButton("Close dialog", "close", dismiss)),
    content,
  );
  // Closing in mid-call would hide whether the call worked.
  dialog.addEventListener("cancel", (event) => isBusy(dialog) && event.preventDefault());
  document.body.append(dialog);
  dialog.showModal();
  content.querySelector("input:not([readonly]), textarea, button")?.focus();
  return dialog;
}

function dismiss(event) {
  const dialog = event.target.closest("dialog");
  if (!isBusy(dialog)) dialog.close();
}

/** @import { Content } from "../lib/dom.js" */
/** @import { FormOptions } from "./form.js" */
/** @typedef {FormOptions & { title: string, submit: string, kind?: string, wide?: boolean }} FormDialogOptions */

/**
 * A form in a dialog, which closes once `action` succeeds.
 * @param {FormDialogOptions} options
 */
export function formDialog({ title, submit, kind = "primary", wide, action, ...rest }) {
  const footer = h("footer", null, button("Cancel", dismiss), button(submit, null, { kind, type: "submit" }));
  const form = actionForm({ ...rest, footer, action: () => action().then(() => dialog.close()) });
  const dialog = open(title, form, wide);
  return dialog;
}

/** @param {FormDialogOptions} options */
export const confirmDialog = (options) => formDialog({ kind: "danger", ...options });

/** @param {{ title: string, body: Content, actions?: Content, wide?: boolean }} options */
export function infoDialog({ title, body, actions, wide }) {
  const footer = h("footer", null, actions, button("Done", dismiss, { kind: "primary" }));
  return open(
    title,
    h("div", { class: "dialog-content" }, h("div", { class: "form-body" }, body), footer),
    wide,
  );
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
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
