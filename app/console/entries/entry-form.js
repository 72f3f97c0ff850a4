// Adding and editing an entry by hand.

import { write } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { isSame } from "../lib/json.js";
import { typeOf } from "../stores/schema-rows.js";
import { existingStore } from "../stores/store-actions.js";
import { field, input, notice } from "../ui/controls.js";
import { confirmFirst, formDialog } from "../ui/dialog.js";
import { textIn } from "../ui/readers.js";
import { blameValue, jsonBlock, jsonEditor, objectIn } from "../ui/values.js";
import { existingEntry, ownValue } from "./entry-actions.js";

const WORKFLOW_KEY_CHARACTERS = 256;

const CREATE = `mutation ($store: String!, $key: String!, $entryId: ID, $value: JSON!) {
  createEntry(store: $store, key: $key, entryId: $entryId, value: $value) { id }
}`;
const UPDATE = `mutation ($store: String!, $id: ID!, $value: JSON!) {
  updateEntry(store: $store, id: $id, value: $value) { id }
}`;

const PLACEHOLDERS = {
  string: "",
  date: "",
  "date-time": "",
  number: 0,
  integer: 0,
  boolean: false,
  object: {},
  array: [],
};

/** A value to start from: the required properties, so that nothing optional is stored by accident. */
function outline(schema) {
  const required = schema.get("required") ?? [];
  const properties = [...(schema.get("properties") ?? [])].filter(([name]) => required.includes(name));
  return new Map(properties.map(([name, definition]) => [name, PLACEHOLDERS[typeOf(definition)] ?? null]));
}

const valueFields = (store, editor) => [
  field("Value", editor, "A JSON object that fits the store's schema."),
  h("details", null, h("summary", null, "Show the schema"), jsonBlock(store.valueSchema)),
];

export async function newEntry(listedStore, chosenKey, onDone) {
  const store = await existingStore(listedStore, "id valueSchema");
  const key = input({ value: chosenKey, required: true, oninput: warnOfLongKey });
  const entryId = input();
  const editor = jsonEditor(outline(store.valueSchema));
  const warning = h("div");

  function warnOfLongKey() {
    const tooLong = [...key.value].length > WORKFLOW_KEY_CHARACTERS;
    const text = `This key is over ${WORKFLOW_KEY_CHARACTERS} characters, so workflows cannot write to it.`;
    if (tooLong !== warning.hasChildNodes()) fill(warning, tooLong && notice("warning", text));
  }

  warnOfLongKey();
  formDialog({
    title: "New Value",
    submit: "Add Value",
    wide: true,
    body: [
      h(
        "div",
        { class: "columns" },
        field("Key", key),
        field("Entry ID", entryId, "Optional. Unique within the key."),
      ),
      warning,
      valueFields(store, editor),
    ],
    blame: { ...blameValue(editor), ALREADY_EXISTS: entryId, "The key": key, "The entry ID": entryId },
    onDone,
    async action() {
      const entry = { key: key.value === chosenKey ? chosenKey : textIn(key), entryId: textIn(entryId) };
      await write(CREATE, { store: store.id, ...entry, value: objectIn(editor) });
      return "Added the value.";
    },
  });
}

export async function editEntry(listedStore, listed, onDone) {
  const [store, seen] = await Promise.all([
    existingStore(listedStore, "id valueSchema"),
    existingEntry(listedStore, listed),
  ]);
  const editor = jsonEditor(ownValue(seen));
  formDialog({
    title: "Edit Value",
    submit: "Save",
    wide: true,
    body: [
      h(
        "div",
        { class: "columns" },
        field("Key", input({ value: seen.key, readonly: true })),
        field("Entry ID", input({ value: seen.entryId, placeholder: "—", readonly: true })),
      ),
      valueFields(store, editor),
    ],
    blame: blameValue(editor),
    onDone,
    async action() {
      const value = objectIn(editor);
      const current = await existingEntry(store, listed);
      if (!isSame(current.value, seen.value) && !isSame(ownValue(current), value))
        await confirmFirst({
          title: "Someone else changed this entry",
          body: [h("p", null, "It now holds:"), jsonBlock(ownValue(current))],
          yes: "Replace It With Mine",
        });
      await write(UPDATE, { store: store.id, id: current.id, value });
      return "Saved the value.";
    },
  });
}
