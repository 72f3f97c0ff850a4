// New Token. It offers only what the signed-in token holds, since none issues more than it has.

import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatEnum, quoted } from "../lib/format.js";
import { ID_LABELS, SCOPE_IDS, scopeOf } from "../lib/scopes.js";
import { can } from "../lib/viewer.js";
import { allowedKinds } from "../scopes/scope-picker.js";
import { checkbox, field, input, notice, numberIn, numberInput, select } from "../ui/controls.js";
import { copyButton, formDialog, infoDialog } from "../ui/dialog.js";
import { PERMISSIONS, ROLES, roleOf } from "./roles.js";

const CREATE = `mutation ($input: TokenInput!, $workspace: String) {
  createToken(input: $input, workspace: $workspace) { secret }
}`;
const DAY_SECONDS = 86_400;

const labelled = (names) => Object.fromEntries(names.map((name) => [name, formatEnum(name)]));

function checkboxes(legend, labels) {
  const boxes = Object.entries(labels).map(([value, label]) => checkbox(label, { value, checked: true }));
  const controls = boxes.map(({ box }) => box);
  return {
    element: h("fieldset", null, h("legend", null, legend), h("div", { class: "choices" }, boxes)),
    read: () => controls.filter((control) => control.checked).map((control) => control.value),
    tick(values) {
      for (const control of controls) control.checked = values.includes(control.value);
    },
  };
}

function permissionFields() {
  const held = Object.entries(PERMISSIONS).filter(([permission]) => can(permission));
  const permissions = checkboxes("Permissions", Object.fromEntries(held));
  const roles = Object.keys(ROLES).filter((name) => ROLES[name].every(can));
  const role = select({ ...labelled(roles), "": "Custom" }, roles[0]);
  role.addEventListener("change", () => role.value && permissions.tick(ROLES[role.value]));
  permissions.element.addEventListener("change", () => (role.value = roleOf(permissions.read()) ?? ""));
  permissions.tick(ROLES[role.value] ?? []);
  return { role, ...permissions };
}

function pinFields() {
  const kind = select(
    { ACCOUNT: "No pin", PROJECT: "A project", WORKFLOW: "A workflow", RUN: "A run" },
    "ACCOUNT",
  );
  const boxes = Object.entries(ID_LABELS).map(([id, label]) => {
    const control = input({ required: true });
    return { id, control, element: field(label, control) };
  });

  function showNeeded() {
    for (const { id, control, element } of boxes)
      element.hidden = control.disabled = !SCOPE_IDS[kind.value].includes(id);
  }

  kind.addEventListener("change", showNeeded);
  showNeeded();
  const ids = () => Object.fromEntries(boxes.map(({ id, control }) => [id, control.value]));
  return {
    kind,
    element: h(
      "div",
      { class: "columns" },
      boxes.map((box) => box.element),
    ),
    read: () => (kind.value === "ACCOUNT" ? null : scopeOf(kind.value, ids())),
  };
}

function showSecret(name, secret) {
  const block = h("pre", { class: "code secret" }, secret);
  infoDialog({
    title: `The token ${quoted(name)}`,
    body: [block, notice("warning", "Copy it now. It is never shown again.")],
    actions: copyButton(block),
  });
}

export function newToken(workspace, onDone) {
  const name = input({ required: true });
  const days = numberInput({ min: 0, step: "any" });
  const permissions = permissionFields();
  const pin = pinFields();
  const kinds = checkboxes("Kinds of scope", labelled(allowedKinds()));

  const dialog = formDialog({
    title: "New Token",
    submit: "Create Token",
    wide: true,
    body: [
      h("div", { class: "columns" }, field("Name", name), field("Role", permissions.role)),
      permissions.element,
      h(
        "div",
        { class: "columns" },
        field("Pin to", pin.kind, "Shuts out other projects, workflows or runs."),
        field("Expires in days", days, "Empty: never."),
      ),
      pin.element,
      kinds.element,
    ],
    async action() {
      const token = {
        name: name.value,
        permissions: permissions.read(),
        pin: pin.read(),
        scopeKinds: kinds.read(),
        ttlSeconds: numberIn(days) && numberIn(days) * DAY_SECONDS,
      };
      const { createToken } = await request(CREATE, { input: token, workspace });
      dialog.close();
      showSecret(token.name, createToken.secret);
      onDone();
    },
  });
}
