import { fill, h } from "../lib/dom.js";
import { notice, setFieldError } from "./controls.js";

/** @import { Content } from "../lib/dom.js" */
/** @typedef {{ body: Content, action: () => Promise<unknown>, blame?: Record<string, HTMLElement> }} FormOptions */

/**
 * A form that runs `action` once at a time, and shows its failure in place: under the control that
 * `blame` gives for the error's code, or else between `body` and `footer`.
 * @param {FormOptions & { footer: Content }} options
 */
export function actionForm({ body, footer, action, blame = {} }) {
  const failure = h("div", { class: "form-failure" });
  const form = h("form", { onsubmit: submit }, h("div", { class: "form-body" }, body, failure), footer);

  async function submit(event) {
    event.preventDefault();
    if (isBusy(form)) return;
    form.setAttribute("aria-busy", "true");
    fill(failure);
    for (const control of form.querySelectorAll("[aria-invalid=true]")) setFieldError(control, null);
    try {
      await action();
    } catch (error) {
      show(error);
    } finally {
      form.removeAttribute("aria-busy");
    }
  }

  function show(error) {
    const control = error.control ?? blame[error.code];
    if (control?.checkVisibility()) {
      setFieldError(control, error.message);
      control.focus();
    } else {
      fill(failure, notice("danger", error.message)).scrollIntoView({ block: "nearest" });
    }
  }

  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  return form;
}

export const isBusy = (element) => element.matches("[aria-busy], :has(form[aria-busy])");
