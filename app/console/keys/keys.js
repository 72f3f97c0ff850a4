// The keys of one scope, live.

import { href, setParams } from "../lib/address.js";
import { PAGE_INFO, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, formatEnum } from "../lib/format.js";
import { isComplete, SCOPE_IDS } from "../lib/scopes.js";
import { can, viewer } from "../lib/viewer.js";
import { scopeIn, scopeList, scopePicker } from "../scopes/scope-picker.js";
import { actionsColumn, nameCell, timeCell } from "../ui/cells.js";
import { badge, button, searchBox } from "../ui/controls.js";
import { emptyState, pageHeader, toolbar } from "../ui/page.js";
import { pagedTable } from "../ui/table.js";
import { valueCell } from "../ui/values.js";
import { clearKeys, deleteKey, editKey, KEY_FIELDS, newKey } from "./key-form.js";
import { liveKeys } from "./live.js";

const KEYS = `query ($scope: ScopeInput!, $prefix: String, $first: Int!, $after: String) {
  getAllKeys(scope: $scope, prefix: $prefix, first: $first, after: $after) { nodes { ${KEY_FIELDS} } ${PAGE_INFO} }
  scope(scope: $scope) { keyCount }
}`;

const HEADER = { title: "Keys", description: "The values that workflows keep between steps and runs." };

function canClear({ kind }) {
  const isAbovePin = viewer.pin !== null && SCOPE_IDS[kind].length < SCOPE_IDS[viewer.pin.kind].length;
  return !isAbovePin && (kind === "RUN" || kind === "WORKFLOW" || can("SCOPE_DELETE"));
}

export function keysScreen({ params, signal }) {
  const scope = scopeIn(params);
  if (!isComplete(scope))
    return [pageHeader(HEADER), scopePicker("keys", scope), scopeList("keys", scope, signal)];

  let prefix = params.prefix || null;
  const reload = () => table.reload();
  const table = pagedTable({
    label: "Keys",
    signal,
    async load(paging) {
      const data = await request(KEYS, { scope, prefix, ...paging });
      return { ...data.getAllKeys, ...data.scope };
    },
    columns: [
      { title: "Key", class: "lead", cell: (key) => nameCell(key.key) },
      { title: "Value", class: "fill", cell: (key) => valueCell(key.key, key.value) },
      { title: "Type", cell: (key) => badge(formatEnum(key.type)) },
      { title: "Updated On (UTC)", cell: (key) => timeCell(key.updatedAt) },
      { title: "Expires On (UTC)", cell: (key) => timeCell(key.expiresAt) },
      actionsColumn(
        { label: "Edit", allowed: can("KEY_WRITE"), run: (key) => editKey(scope, key, reload) },
        { label: "Delete", allowed: can("KEY_WRITE"), run: (key) => deleteKey(scope, key, reload) },
      ),
    ],
    summary: (page) => `${counted(page.keyCount, "key")} in this scope`,
    empty: () =>
      prefix
        ? emptyState("search", "No keys match", "A prefix is exact: case and spaces count.")
        : emptyState(
            "key",
            "No keys in this scope",
            "They appear here the moment a workflow sets them. Each project, workflow and run has its own.",
          ),
  });

  const live = liveKeys(scope, reload, signal);
  live.follow(prefix);

  function filter(typed) {
    prefix = typed || null;
    setParams({ prefix });
    table.restart();
    live.follow(prefix);
  }

  const actions = can("KEY_WRITE") && [
    canClear(scope) && button("Clear", () => clearKeys(scope, prefix, reload)),
    button("New Key", () => newKey(scope, reload), { kind: "primary", icon: "plus" }),
  ];
  return [
    pageHeader({ ...HEADER, actions }),
    scopePicker("keys", scope),
    toolbar(
      searchBox("Filter by prefix", prefix, filter),
      live.element,
      h("a", { class: "aside", href: href("queues", scope) }, "Queues in this scope"),
    ),
    table.element,
  ];
}
