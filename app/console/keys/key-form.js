// Adding, editing, deleting and clearing keys. Each write names the version it saw, so none overwrites unseen.

import { request, serverNow } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, formatTime, quoted } from "../lib/format.js";
import { depth } from "../lib/json.js";
import { describeScope } from "../lib/scopes.js";
import { button, FieldError, field, input, numberIn, numberInput, select } from "../ui/controls.js";
import { confirmDialog, formDialog } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { jsonBlock, jsonEditor, jsonIn } from "../ui/values.js";

export const KEY_FIELDS = "key value type version updatedAt expiresAt";

const GET = `query ($scope: ScopeInput!, $key: String!) { getValue(scope: $scope, key: $key) { found ${KEY_FIELDS} } }`;
const SET = `mutation (
  $scope: ScopeInput!, $key: String!, $value: JSON, $type: ValueType, $ttlSeconds: Float, $ifVersion: Long, $deep: Boolean!
) {
  setValue(
    scope: $scope, key: $key, value: $value, type: $type, ttlSeconds: $ttlSeconds, ifVersion: $ifVersion, allowDeepNesting: $deep
  ) { version }
}`;
const DELETE = `mutation ($scope: ScopeInput!, $key: String!, $ifVersion: Long) {
  deleteValue(scope: $scope, key: $key, ifVersion: $ifVersion) { found }
}`;
const CLEAR = `mutation ($scope: ScopeInput!, $prefix: String, $all: Boolean!) {
  removed: clearScope(scope: $scope, prefix: $prefix, all: $all)
}`;

// The types that JSON cannot tell from text, and that a write must declare to keep.
const DECLARED_TYPES = { "": "Any JSON", DATE: "Date", DATE_TIME: "Date and time", TIME: "Time" };

function valueFields(key, expiryHint) {
  const editor = jsonEditor(key.value);
  const type = select(DECLARED_TYPES, key.type);
  const lifetime = numberInput({ min: 0, step: "any" });
  return {
    editor,
    body: [
      field("Value", editor, 'Any JSON, such as 42, "text" or {"done": true}.'),
      h("div", { class: "columns" }, field("Type", type), field("Expires in seconds", lifetime, expiryHint)),
    ],
    blame: { TYPE_MISMATCH: editor, VALUE_TOO_LARGE: editor, VALUE_TOO_DEEP: editor },
    read: () => ({ value: jsonIn(editor), type: type.value || null, ttlSeconds: numberIn(lifetime) }),
  };
}

const onConflict = (explain) => (error) =>
  error.code === "VERSION_CONFLICT" ? explain() : Promise.reject(error);

export function newKey(scope, onDone) {
  const name = input({ required: true });
  const { body, blame, read } = valueFields({}, "Optional.");
  formDialog({
    title: "New Key",
    submit: "Add Key",
    wide: true,
    body: [field("Key", name, `In ${describeScope(scope)}.`), body],
    blame,
    async action() {
      await request(SET, { scope, key: name.value, ifVersion: 0, deep: false, ...read() }).catch(
        onConflict(() =>
          Promise.reject(new FieldError(name, "This key already exists. Edit it, or choose another name.")),
        ),
      );
      toast("Added the key.");
      onDone();
    },
  });
}

const secondsLeft = ({ expiresAt }) =>
  expiresAt && Math.max((Date.parse(expiresAt) - serverNow()) / 1000, 0.001);

export function editKey(scope, key, onDone) {
  const expiryHint = key.expiresAt ? `Empty keeps ${formatTime(key.expiresAt)} UTC.` : "Optional.";
  const { editor, body, blame, read } = valueFields(key, expiryHint);
  const theirs = h("div", { class: "report" });
  let seen = key;

  async function showConflict() {
    const { getValue: current } = await request(GET, { scope, key: key.key });
    const goOn = button(current.found ? "Replace It With Mine" : "Create It Again", () => {
      seen = current;
      fill(theirs);
      editor.form?.requestSubmit();
    });
    fill(theirs, current.found && [h("h3", null, "Its value now"), jsonBlock(current.value)], goOn);
    const what = current.found ? "Someone else changed this key" : "This key was deleted or expired";
    throw new FieldError(editor, `${what} while you were editing. Nothing was saved.`);
  }

  formDialog({
    title: "Edit Key",
    submit: "Save",
    wide: true,
    body: [field("Key", input({ value: key.key, readonly: true })), body[0], theirs, body[1]],
    blame,
    async action() {
      const edited = read();
      // A write replaces the expiry and checks the nesting afresh, where an edit should keep both.
      const ttlSeconds = edited.ttlSeconds ?? secondsLeft(seen);
      const deep = depth(edited.value) <= depth(key.value);
      await request(SET, { ...edited, scope, key: key.key, ifVersion: seen.version, ttlSeconds, deep }).catch(
        onConflict(showConflict),
      );
      toast("Saved the key.");
      onDone();
    },
  });
}

export function deleteKey(scope, key, onDone) {
  const changed =
    "This key has changed since you opened this, so it was not deleted. Cancel, and look again.";
  confirmDialog({
    title: `Delete ${quoted(key.key)}?`,
    body: [h("p", null, "The key and this value go for good."), jsonBlock(key.value)],
    submit: "Delete Key",
    async action() {
      await request(DELETE, { scope, key: key.key, ifVersion: key.version }).catch(
        onConflict(() => Promise.reject(new Error(changed))),
      );
      toast("Deleted the key.");
      onDone();
    },
  });
}

export function clearKeys(scope, prefix, onDone) {
  const which = prefix ? `every key that starts with ${quoted(prefix)}` : "every key";
  confirmDialog({
    title: prefix ? "Clear the matching keys?" : "Clear all keys?",
    body: h(
      "p",
      null,
      `This removes ${which} in `,
      h("strong", null, describeScope(scope)),
      " for good. Its queues, and other scopes, stay.",
    ),
    submit: "Clear Keys",
    async action() {
      const { removed } = await request(CLEAR, { scope, prefix, all: !prefix });
      toast(`Removed ${counted(removed, "key")}.`);
      onDone();
    },
  });
}
