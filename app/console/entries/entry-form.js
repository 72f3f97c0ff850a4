// Adding, editing and deleting an entry by hand.

import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { formatTime, quoted } from "../lib/format.js";
import { typeOf } from "../stores/schema-rows.js";
import { field, input, notice } from "../ui/controls.js";
import { confirmDialog, formDialog } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { jsonBlock, jsonEditor, jsonIn } from "../ui/values.js";

const WORKFLOW_KEY_CHARACTERS = 256;

const CREATE = `mutation ($store: String!, $key: String!, $entryId: ID, $value: JSON!) {
  createEntry(store: $store, key: $key, entryId: $entryId, value: $value) { id }
}`;
const UPDATE = `mutation ($store: String!, $id: ID!, $value: JSON!) {
  updateEntry(store: $store, id: $id, value: $value) { id }
}`;
const DELETE = "mutation ($store: String!, $id: ID!) { deleteEntry(store: $store, id: $id) }";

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

/** An entry's value without the two members that reads add. */
export const ownValue = (entry) =>
  new Map([...entry.value].filter(([name]) => name !== "key" && name !== "entryId"));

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

const blameValue = (editor) => ({
  SCHEMA_VIOLATION: editor,
  VALUE_TOO_LARGE: editor,
  VALUE_TOO_DEEP: editor,
});

export function newEntry(store, chosenKey, onDone) {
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
    blame: { ...blameValue(editor), ALREADY_EXISTS: entryId },
    async action() {
      await request(CREATE, {
        store: store.id,
        key: key.value,
        entryId: entryId.value || null,
        value: jsonIn(editor),
      });
      toast("Added the value.");
      onDone();
    },
  });
}

export function editEntry(store, entry, onDone) {
  const editor = jsonEditor(ownValue(entry));
  formDialog({
    title: "Edit Value",
    submit: "Save",
    wide: true,
    body: [
      h(
        "div",
        { class: "columns" },
        field("Key", input({ value: entry.key, readonly: true })),
        field("Entry ID", input({ value: entry.entryId, placeholder: "—", readonly: true })),
      ),
      valueFields(store, editor),
    ],
    blame: blameValue(editor),
    async action() {
      await request(UPDATE, { store: store.id, id: entry.id, value: jsonIn(editor) });
      toast("Saved the value.");
      onDone();
    },
  });
}

export function deleteEntry(store, entry, onDone) {
  confirmDialog({
    title: "Delete this entry?",
    body: [
      h(
        "p",
        null,
        `It was stored under ${quoted(entry.key)} on ${formatTime(entry.createdAt)} UTC, and goes for good.`,
      ),
      jsonBlock(ownValue(entry)),
    ],
    submit: "Delete Entry",
    async action() {
      await request(DELETE, { store: store.id, id: entry.id });
      toast("Deleted the entry.");
      onDone();
    },
  });
}
