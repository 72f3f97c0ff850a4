// The operator's list of workspaces.

import { go } from "../lib/address.js";
import { PAGE_INFO, PATIENCE, read, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatCount, quoted } from "../lib/format.js";
import { viewer } from "../lib/viewer.js";
import { actionsColumn, countColumn, nameCell } from "../ui/cells.js";
import { button, FieldError, field, input, numberInput } from "../ui/controls.js";
import { confirmDialog, formDialog } from "../ui/dialog.js";
import { pageHeader } from "../ui/page.js";
import { textIn, wholeNumberIn } from "../ui/readers.js";
import { pagedTable } from "../ui/table.js";

const WORKSPACES = `query ($first: Int!, $after: String) {
  workspaces(first: $first, after: $after) { nodes { name storeCount storeLimit } ${PAGE_INFO} }
}`;
const CREATE =
  "mutation ($name: String!, $limit: Int) { createWorkspace(name: $name, storeLimit: $limit) { name } }";
const SET_LIMIT =
  "mutation ($name: String!, $limit: Int) { setStoreLimit(workspace: $name, storeLimit: $limit) { name } }";
const DELETE = "mutation ($name: String!) { deleteWorkspace(name: $name) }";

const limitField = (control) =>
  field("Store limit", control, "The most stores it may hold. Empty: no limit.");

const limitIn = (control) => wholeNumberIn(control, 0, 1_000_000_000);

function newWorkspace(onDone) {
  const name = input({ required: true });
  const limit = numberInput();
  formDialog({
    title: "New Workspace",
    submit: "Create Workspace",
    body: [field("Name", name), limitField(limit)],
    blame: { ALREADY_EXISTS: name, "The workspace's name": name },
    onDone,
    async action() {
      await write(CREATE, { name: textIn(name), limit: limitIn(limit) });
      return `Created ${quoted(textIn(name))}. Give it a token next.`;
    },
  });
}

function setLimit({ name, storeLimit }, onDone) {
  const limit = numberInput({ value: storeLimit });
  formDialog({
    title: `Limit ${quoted(name)}`,
    submit: "Save",
    body: limitField(limit),
    onDone,
    async action() {
      await write(SET_LIMIT, { name, limit: limitIn(limit) });
      return "Saved the limit.";
    },
  });
}

function deleteWorkspace({ name }, onDone) {
  const typed = input({ required: true });
  confirmDialog({
    title: `Delete ${quoted(name)}?`,
    submit: "Delete Workspace",
    body: [
      h("p", null, "All its stores, keys, queues and tokens go for good."),
      field("Type its name to confirm", typed),
    ],
    onDone,
    async action() {
      if (typed.value.trim() !== name.trim()) throw new FieldError(typed, `This is not ${quoted(name)}.`);
      await write(DELETE, { name }, PATIENCE.bulk);
      return `Deleted ${quoted(name)}.`;
    },
  });
}

export function workspacesScreen({ signal }) {
  const reload = () => table.reload();
  const table = pagedTable({
    label: "Workspaces",
    signal,
    load: async (paging) => (await read(WORKSPACES, paging)).workspaces,
    columns: [
      { title: "Name", class: "lead", cell: ({ name }) => nameCell(name) },
      countColumn("Stores", ({ storeCount }) => storeCount),
      {
        title: "Store Limit",
        class: "number",
        cell: ({ storeLimit }) => (storeLimit === null ? "None" : formatCount(storeLimit)),
      },
      actionsColumn(
        { label: "Tokens", run: ({ name }) => go("tokens", { workspace: name }) },
        { label: "Set Limit", run: (workspace) => setLimit(workspace, reload) },
        {
          label: "Delete",
          when: ({ name }) => name !== viewer.workspace.name,
          run: (workspace) => deleteWorkspace(workspace, reload),
        },
      ),
    ],
  });
  return [
    pageHeader({
      title: "Workspaces",
      description: "Each customer or team gets its own. Workspaces share nothing.",
      actions: button("New Workspace", () => newWorkspace(reload), { kind: "primary", icon: "plus" }),
    }),
    table.element,
  ];
}
