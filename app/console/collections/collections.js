// The queues of the whole workspace, or of one scope. The API calls them collections.

import { href } from "../lib/address.js";
import { PAGE_INFO, read } from "../lib/api.js";
import { formatCount } from "../lib/format.js";
import { SCOPE_FIELDS, scopeOf } from "../lib/scopes.js";
import { can } from "../lib/viewer.js";
import { scopeBar } from "../scopes/scope-bar.js";
import { inScope } from "../scopes/scopes.js";
import { actionsColumn, countColumn } from "../ui/cells.js";
import { badge } from "../ui/controls.js";
import { emptyState, pageHeader } from "../ui/page.js";
import { pagedTable } from "../ui/table.js";
import { COUNTS, deleteQueue, redrive } from "./collection-actions.js";
import { itemsScreen } from "./items.js";
import { queueLink } from "./queue-link.js";

const ALL = `query ($first: Int!, $after: String) {
  page: allCollections(first: $first, after: $after) {
    nodes { scope { ${SCOPE_FIELDS} } collection { name ${COUNTS} } } ${PAGE_INFO}
  }
}`;
const IN_SCOPE = `query ($scope: ScopeInput!, $first: Int!, $after: String) {
  page: collections(scope: $scope, first: $first, after: $after) { nodes { name ${COUNTS} } ${PAGE_INFO} }
}`;

/** A page of queues, each with its `scope`. */
async function readQueues(only, paging) {
  const { page } = await read(only ? IN_SCOPE : ALL, only ? { scope: only, ...paging } : paging);
  const placed = (node) =>
    only ? { ...node, scope: only } : { ...node.collection, scope: scopeOf(node.scope.kind, node.scope) };
  return { ...page, nodes: page.nodes.map(placed) };
}

/** Of the scope `only`, or with null of every scope. */
function queueList(only, signal) {
  const reload = () => table.reload();
  const nameAndScope = ({ name, scope }) => {
    const [link, place] = queueLink(scope, name);
    return [link, !only && place];
  };
  const table = pagedTable({
    label: "Queues",
    signal,
    refreshes: true,
    load: (paging) => readQueues(only, paging),
    columns: [
      { title: "Queue", class: "lead", cell: nameAndScope },
      countColumn("Ready", (queue) => queue.ready),
      countColumn("Delayed", (queue) => queue.delayed),
      countColumn("Blocked", (queue) => queue.blocked),
      countColumn("Leased", (queue) => queue.leased),
      {
        title: "Dead",
        class: "number",
        cell: ({ dead }) => (dead ? badge(formatCount(dead), "danger") : "0"),
      },
      actionsColumn(
        {
          label: "Redrive",
          allowed: can("KEY_WRITE"),
          when: (queue) => queue.dead,
          run: ({ scope, name }) => redrive(scope, name, reload),
        },
        {
          label: "Delete",
          allowed: can("KEY_WRITE"),
          run: ({ scope, name }) => deleteQueue(scope, name, reload),
        },
      ),
    ],
    empty: () =>
      emptyState(
        "queue",
        only ? "No queues in this scope" : "No queues yet",
        "A queue is listed here for as long as it holds an item.",
      ),
  });
  return table.element;
}

function scopeQueuesScreen(scope, { params, signal }) {
  if (params.queue) return itemsScreen(scope, params.queue, Boolean(params.dead), signal);
  return [
    pageHeader({
      title: "Queues",
      description: "Collections of items that wait for a workflow, first in, first out.",
      parent: { label: "All queues", href: href("queues") },
    }),
    scopeBar("queues", scope),
    queueList(scope, signal),
  ];
}

export function collectionsScreen(place) {
  if (place.params.kind || place.params.queue) return inScope(scopeQueuesScreen)(place);
  const description = "The queues of every scope. Those with dead items come first.";
  return [pageHeader({ title: "Queues", description }), queueList(null, place.signal)];
}
