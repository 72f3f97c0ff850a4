// Choosing the scope whose keys or queues are shown.

import { go, href } from "../lib/address.js";
import { PAGE_INFO, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatEnum } from "../lib/format.js";
import { ID_LABELS, SCOPE_IDS, scopeOf } from "../lib/scopes.js";
import { viewer } from "../lib/viewer.js";
import { countColumn, nameCell } from "../ui/cells.js";
import { button, input, segments } from "../ui/controls.js";
import { emptyState } from "../ui/page.js";
import { pagedTable } from "../ui/table.js";

const SCOPES = `query ($kind: ScopeKind, $project: ID, $workflow: ID, $first: Int!, $after: String) {
  scopes(kind: $kind, project: $project, workflow: $workflow, first: $first, after: $after) {
    nodes { kind project workflow run keyCount } ${PAGE_INFO}
  }
}`;

export const allowedKinds = () => Object.keys(SCOPE_IDS).filter((kind) => viewer.scopeKinds.includes(kind));

export const pinnedId = (id) => viewer.pin?.[id] ?? null;

/** The scope in the address, filled in from the token's pin. It may still lack ids. */
export function scopeIn(params) {
  const kinds = allowedKinds();
  const kind =
    [params.kind, viewer.pin?.kind].find((wanted) => kinds.includes(wanted)) ?? kinds[0] ?? "ACCOUNT";
  return scopeOf(
    kind,
    Object.fromEntries(Object.keys(ID_LABELS).map((id) => [id, params[id] ?? pinnedId(id)])),
  );
}

export function scopePicker(path, scope) {
  const kindChoice = (kind) => ({
    label: formatEnum(kind),
    href: href(path, scopeOf(kind, scope)),
    current: kind === scope.kind,
  });
  const idBox = (id) =>
    h(
      "label",
      { class: "prefixed" },
      ID_LABELS[id],
      input({ name: id, value: scope[id], readonly: pinnedId(id) !== null }),
    );
  const ids = SCOPE_IDS[scope.kind];

  function open(event) {
    event.preventDefault();
    go(path, scopeOf(scope.kind, Object.fromEntries(new FormData(event.target))));
  }

  return h(
    "form",
    { class: "toolbar", onsubmit: open },
    segments("Kind of scope", allowedKinds().map(kindChoice)),
    ids.map(idBox),
    ids.some((id) => pinnedId(id) === null) && button("Open", null, { type: "submit" }),
  );
}

/** The scopes in use that fit the ids given so far. */
/** @param {string} path @param {import("../lib/scopes.js").Scope} scope @param {AbortSignal} signal */
export function scopeList(path, { kind, project, workflow }, signal) {
  const ids = SCOPE_IDS[kind];
  const idColumn = (id) => ({
    title: ID_LABELS[id],
    cell: (scope) =>
      id === ids.at(-1)
        ? h("a", { href: href(path, scopeOf(kind, scope)) }, nameCell(scope[id]))
        : nameCell(scope[id]),
  });
  const within = project ? { project, workflow } : {};
  return pagedTable({
    label: "Scopes",
    signal,
    load: async (paging) => (await request(SCOPES, { kind, ...within, ...paging })).scopes,
    columns: [...ids.map(idColumn), countColumn("Keys", (scope) => scope.keyCount)],
    summary: () => `Choose a ${kind.toLowerCase()}, or type its ids above.`,
    empty: () =>
      emptyState(
        "search",
        `No ${kind.toLowerCase()} holds anything here`,
        "Scopes need no creating. Type the ids above to open one.",
      ),
  }).element;
}
