// Edits a value schema as rows, or as raw JSON Schema.

import { fill, h } from "../lib/dom.js";
import { pretty } from "../lib/json.js";
import { field, notice } from "../ui/controls.js";
import { jsonEditor, objectIn } from "../ui/values.js";
import { propertiesEditor } from "./property-editor.js";
import { fitsRows } from "./schema-rows.js";

export function schemaBuilder(initial) {
  const rowsPane = h("div");
  const editor = jsonEditor();
  const rawPane = field("JSON Schema", editor, "Draft 2020-12, or the one that $schema names.");
  const failure = h("div");
  const rowsTab = h("button", { type: "button", onclick: () => switchTo(showRows) }, "Builder");
  const rawTab = h("button", { type: "button", onclick: () => switchTo(showRaw) }, "Raw JSON");
  let read = () => initial;

  function showRows(schema) {
    if (!fitsRows(schema)) throw new Error("Rows cannot show this schema. Go on editing it as JSON.");
    const rows = propertiesEditor(schema);
    read = rows.read;
    reveal(fill(rowsPane, rows.element));
  }

  function showRaw(schema) {
    editor.value = pretty(schema);
    read = () => objectIn(editor);
    reveal(rawPane);
  }

  function reveal(pane) {
    rowsPane.hidden = pane !== rowsPane;
    rawPane.hidden = pane !== rawPane;
    rowsTab.ariaPressed = String(pane === rowsPane);
    rawTab.ariaPressed = String(pane === rawPane);
  }

  function switchTo(show) {
    try {
      show(read());
      fill(failure);
    } catch (error) {
      fill(failure, notice("danger", error.message));
    }
  }

  (fitsRows(initial) ? showRows : showRaw)(initial);
  const element = h(
    "div",
    { class: "schema", role: "group", "aria-label": "Value schema", oninput: () => fill(failure) },
    h("header", null, h("h3", null, "Value schema"), h("div", { class: "segments" }, rowsTab, rawTab)),
    rowsPane,
    rawPane,
    failure,
  );
  return { element, editor, read: () => read() };
}
