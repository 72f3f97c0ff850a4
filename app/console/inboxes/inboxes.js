// The inboxes of one scope.

import { REFRESH_MILLISECONDS } from "../collections/collection-actions.js";
import { href } from "../lib/address.js";
import { PAGE_INFO, read, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatTime, listed, quoted } from "../lib/format.js";
import { isComplete } from "../lib/scopes.js";
import { repeat } from "../lib/timing.js";
import { can } from "../lib/viewer.js";
import { scopeBar, scopeIn } from "../scopes/scope-bar.js";
import { scopesScreen } from "../scopes/scopes.js";
import { actionsColumn, expiryColumn, nameCell, timeCell } from "../ui/cells.js";
import { badge, button } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";
import { emptyState, pageHeader } from "../ui/page.js";
import { pagedTable } from "../ui/table.js";
import { newInbox } from "./inbox-form.js";

const INBOXES = `query ($scope: ScopeInput!, $first: Int!, $after: String) {
  inboxes(scope: $scope, first: $first, after: $after) {
    nodes { id key collection title choices decidedAt decision createdAt expiresAt } ${PAGE_INFO}
  }
}`;
const DELETE = "mutation ($scope: ScopeInput!, $id: ID!) { deleteInbox(scope: $scope, id: $id) }";

function targetCell(scope, { key, collection, title }) {
  const address = key ? href("history", { ...scope, key }) : href("queues", { ...scope, queue: collection });
  return [
    h("a", { href: address }, nameCell(key ?? collection)),
    title && h("p", { class: "subtitle" }, nameCell(title)),
  ];
}

function stateCell({ key, choices, decidedAt, decision }) {
  if (decidedAt) {
    const answer = `${decision ? quoted(decision) : "Set its key"} at ${formatTime(decidedAt)} UTC`;
    return [badge("Answered", "good"), h("p", { class: "subtitle" }, answer)];
  }
  return [
    badge(key ? "Not answered" : "Open", "accent"),
    choices && h("p", { class: "subtitle" }, `Its choices are ${listed(choices.map(quoted))}.`),
  ];
}

function deleteInbox(scope, { id, key, collection }, onDone) {
  confirmDialog({
    title: `Delete this inbox for ${quoted(key ?? collection)}?`,
    body: h("p", null, "Its address stops working at once, for good. What it has written stays."),
    submit: "Delete Inbox",
    onDone,
    action: () => write(DELETE, { scope, id }).then(() => "Deleted the inbox."),
  });
}

export function inboxesScreen({ params, signal }) {
  const scope = scopeIn(params);
  if (!isComplete(scope)) return scopesScreen({ params });
  const reload = () => table.reload();
  const table = pagedTable({
    label: "Inboxes",
    signal,
    load: async (paging) => (await read(INBOXES, { scope, ...paging })).inboxes,
    columns: [
      { title: "Writes To", class: "lead", cell: (inbox) => targetCell(scope, inbox) },
      { title: "Kind", cell: ({ key }) => (key ? "Key" : "Queue") },
      { title: "State", class: "prose", cell: stateCell },
      { title: "Created On (UTC)", class: "wraps", cell: ({ createdAt }) => timeCell(createdAt) },
      expiryColumn,
      actionsColumn({
        label: "Delete",
        allowed: can("KEY_WRITE"),
        run: (inbox) => deleteInbox(scope, inbox, reload),
      }),
    ],
    empty: () =>
      emptyState(
        "inbox",
        "No inboxes in this scope",
        "One can take another service's webhooks, or a person's approval.",
      ),
  });
  repeat(reload, REFRESH_MILLISECONDS, signal);
  return [
    pageHeader({
      title: "Inboxes",
      description: "Secret addresses that set a key or add to a queue, without a token.",
      actions:
        can("KEY_WRITE") &&
        button("New Inbox", () => newInbox(scope, reload), { kind: "primary", icon: "plus" }),
    }),
    scopeBar("inboxes", scope),
    table.element,
  ];
}
