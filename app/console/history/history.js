// The changes to one scope's keys, or to one key, newest first.

import { editKey } from "../keys/key-form.js";
import { href } from "../lib/address.js";
import { PAGE_INFO, read } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatEnum, formatTime } from "../lib/format.js";
import { describeScope, isComplete } from "../lib/scopes.js";
import { can } from "../lib/viewer.js";
import { scopeBar, scopeIn } from "../scopes/scope-bar.js";
import { scopesScreen } from "../scopes/scopes.js";
import { actionsColumn, dash, nameCell, timeCell } from "../ui/cells.js";
import { badge, button } from "../ui/controls.js";
import { emptyState, pageHeader } from "../ui/page.js";
import { pagedTable } from "../ui/table.js";
import { whileBusy } from "../ui/toast.js";
import { valueCell } from "../ui/values.js";

const HISTORY = `query ($scope: ScopeInput!, $key: String, $first: Int!, $after: String) {
  history(scope: $scope, key: $key, first: $first, after: $after) {
    nodes { kind key version at valueKept value tokenName origin { project workflow run } } ${PAGE_INFO}
  }
}`;

const TONES = { SET: "accent", DELETED: "danger", EXPIRED: "" };

function keptValue({ kind, key, valueKept, value }) {
  if (valueKept) return valueCell(key, value);
  const why = "Large values are not kept, nor those from before a key was deleted or expired.";
  return kind === "SET" ? h("span", { class: "muted", title: why }, "Not kept") : dash();
}

function author({ tokenName, origin }) {
  const place = origin && [origin.workflow ?? origin.project, origin.run].filter(Boolean).join(" / ");
  return [nameCell(tokenName), place && h("p", { class: "subtitle" }, nameCell(place))];
}

export function historyScreen({ params, signal }) {
  const scope = scopeIn(params);
  if (!isComplete(scope)) return scopesScreen({ params });
  const { key } = params;
  const reload = () => table.reload();
  const keyLink = (change) =>
    h("a", { href: href("history", { ...scope, key: change.key }) }, nameCell(change.key));
  const putBack = (change) =>
    editKey(scope, change.key, reload, {
      title: `Put back the value of ${formatTime(change.at)} UTC`,
      value: change.value,
    });

  const table = pagedTable({
    label: "Changes",
    signal,
    load: async (paging) => (await read(HISTORY, { scope, key, ...paging })).history,
    columns: [
      !key && { title: "Key", class: "lead", cell: keyLink },
      { title: "At (UTC)", class: "wraps", cell: ({ at }) => timeCell(at) },
      { title: "Change", cell: ({ kind }) => badge(formatEnum(kind), TONES[kind]) },
      { title: "Value", class: "fill", cell: keptValue },
      { title: "By", cell: author },
      actionsColumn({
        label: "Put Back",
        allowed: can("KEY_WRITE"),
        when: (change) => change.valueKept,
        run: putBack,
      }),
    ],
    empty: () =>
      emptyState("key", "No changes are recorded", "History is kept for a limited time, if it is turned on."),
  });

  const actions = button("Refresh", whileBusy(reload), { icon: "refresh" });
  if (key) {
    const parent = { label: "Keys", href: href("keys", scope) };
    return [
      pageHeader({ title: key, description: `Its history in ${describeScope(scope)}.`, parent, actions }),
      table.element,
    ];
  }
  const description =
    "Who changed this scope's own keys. What a run wrote to a wider scope is in that scope's history.";
  return [pageHeader({ title: "History", description, actions }), scopeBar("history", scope), table.element];
}
