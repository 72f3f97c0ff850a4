// A workspace's tokens.

import { href } from "../lib/address.js";
import { PAGE_INFO, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatEnum, quoted } from "../lib/format.js";
import { describeScope, SCOPE_IDS } from "../lib/scopes.js";
import { viewer } from "../lib/viewer.js";
import { actionsColumn, timeCell } from "../ui/cells.js";
import { badge, button } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";
import { emptyState, pageHeader } from "../ui/page.js";
import { pagedTable } from "../ui/table.js";
import { toast } from "../ui/toast.js";
import { roleOf } from "./roles.js";
import { newToken } from "./token-form.js";

const TOKENS = `query ($workspace: String, $first: Int!, $after: String) {
  tokens(workspace: $workspace, first: $first, after: $after) {
    nodes { id name permissions pin { kind project workflow run } scopeKinds createdAt expiresAt } ${PAGE_INFO}
  }
}`;
const REVOKE = "mutation ($id: ID!) { revokeToken(id: $id) }";

function accessCell({ permissions }) {
  const role = roleOf(permissions);
  const badges = role
    ? badge(formatEnum(role), "accent")
    : permissions.map((name) => badge(formatEnum(name)));
  return h("div", { class: "badges" }, badges);
}

function reachCell({ pin, scopeKinds }) {
  const everyKind = scopeKinds.length === Object.keys(SCOPE_IDS).length;
  return [
    h("span", { class: "name" }, pin ? describeScope(pin) : "Whole workspace"),
    !everyKind && h("p", { class: "subtitle" }, `Only ${scopeKinds.join(", ").toLowerCase()} scopes`),
  ];
}

const expiryCell = ({ expiresAt }) =>
  expiresAt ? timeCell(expiresAt) : h("span", { class: "muted" }, "Never");

function revoke(token, onDone) {
  confirmDialog({
    title: `Revoke ${quoted(token.name)}?`,
    body: h("p", null, "Whoever uses it loses access at once. This cannot be undone."),
    submit: "Revoke Token",
    async action() {
      await request(REVOKE, { id: token.id });
      toast(`Revoked ${quoted(token.name)}.`);
      onDone();
    },
  });
}

export function tokensScreen({ params, signal }) {
  const workspace = viewer.operator ? params.workspace : undefined;
  const reload = () => table.reload();
  const table = pagedTable({
    label: "Tokens",
    signal,
    load: async (paging) => (await request(TOKENS, { workspace, ...paging })).tokens,
    columns: [
      { title: "Name", class: "lead", cell: (token) => h("span", { class: "title" }, token.name) },
      { title: "Access", cell: accessCell },
      { title: "Reach", class: "prose", cell: reachCell },
      { title: "Created On (UTC)", cell: (token) => timeCell(token.createdAt) },
      { title: "Expires On (UTC)", cell: expiryCell },
      actionsColumn({ label: "Revoke", run: (token) => revoke(token, reload) }),
    ],
    empty: () =>
      emptyState(
        "token",
        "No tokens yet",
        "Give each workflow and person their own, with no more access than they need.",
      ),
  });
  return [
    pageHeader({
      title: "Tokens",
      description: `Who can reach the workspace ${quoted(workspace ?? viewer.workspace.name)}, and what they may do there.`,
      parent: workspace && { label: "Workspaces", href: href("workspaces") },
      actions: button("New Token", () => newToken(workspace, reload), { kind: "primary", icon: "plus" }),
    }),
    table.element,
  ];
}
