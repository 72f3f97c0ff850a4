// Edits a value schema as rows, or as raw JSON Schema.

import { fill, h } from "../lib/dom.js";
import { pretty } from "../lib/json.js";
import { button, checkbox, field, iconButton, input, notice, select } from "../ui/controls.js";
import { jsonEditor, jsonIn } from "../ui/values.js";
import { CUSTOM, fitsRows, otherKeywords, TYPES, toRows, withRows } from "./schema-rows.js";

const BLANK_ROW = { name: "", type: "string", required: false };

export function schemaBuilder(initial) {
  let schema = initial;
  const readers = new WeakMap();
  const list = h("div", { class: "properties" });
  const add = button("Add Property", () => addRow(BLANK_ROW).querySelector("input")?.focus(), {
    icon: "plus",
  });
  const rowsPane = h("div", { class: "rows-pane" }, list, add);
  const editor = jsonEditor();
  const rawPane = field("JSON Schema", editor, "Draft 2020-12, or the one that $schema names.");
  const failure = h("div");
  const rowsTab = h("button", { type: "button", onclick: () => switchTo(showRows) }, "Builder");
  const rawTab = h("button", { type: "button", onclick: () => switchTo(showRaw) }, "Raw JSON");

  function addRow(row) {
    const name = input({ value: row.name, placeholder: "Property", "aria-label": "Property" });
    const types = row.type === CUSTOM ? { [CUSTOM]: "Custom", ...TYPES } : TYPES;
    const type = select(types, row.type, { "aria-label": "Type" });
    const required = checkbox("Required", { checked: row.required });
    const others = otherKeywords(row.definition);
    const element = h(
      "div",
      { class: "property" },
      name,
      type,
      required,
      iconButton("Remove", "close", () => {
        element.remove();
        add.focus();
      }),
      others.length > 0 && h("p", { class: "hint" }, `Also has ${others.join(", ")}: see Raw JSON.`),
    );
    readers.set(element, () => ({
      ...row,
      name: name.value,
      type: type.value,
      required: required.box.checked,
    }));
    return list.appendChild(element);
  }

  function read() {
    if (rowsPane.hidden) return jsonIn(editor);
    const rows = [...list.children].map((element) => readers.get(element)());
    if (rows.some((row) => !row.name && "definition" in row))
      throw new Error("A property has no name. Name or remove it.");
    return withRows(
      schema,
      rows.filter((row) => row.name),
    );
  }

  function showRows(current) {
    if (!fitsRows(current)) throw new Error("Rows cannot show this schema. Go on editing it as JSON.");
    schema = current;
    fill(list);
    const rows = toRows(schema);
    (rows.length ? rows : [BLANK_ROW]).forEach(addRow);
    reveal(rowsPane);
  }

  function showRaw(current) {
    editor.value = pretty(current);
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
  return { element, editor, read };
}
