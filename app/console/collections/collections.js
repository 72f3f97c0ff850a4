// The queues of one scope. The API calls them collections.

import { href } from "../lib/address.js";
import { PAGE_INFO, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { isComplete } from "../lib/scopes.js";
import { repeat } from "../lib/timing.js";
import { can } from "../lib/viewer.js";
import { scopeIn, scopeList, scopePicker } from "../scopes/scope-picker.js";
import { actionsColumn, countColumn, nameCell } from "../ui/cells.js";
import { badge } from "../ui/controls.js";
import { emptyState, pageHeader } from "../ui/page.js";
import { pagedTable } from "../ui/table.js";
import { COUNTS, deleteQueue, REFRESH_MILLISECONDS, redrive } from "./collection-actions.js";
import { itemsScreen } from "./items.js";

const QUEUES = `query ($scope: ScopeInput!, $first: Int!, $after: String) {
  collections(scope: $scope, first: $first, after: $after) { nodes { name ${COUNTS} } ${PAGE_INFO} }
}`;

function queueList(scope, signal) {
  const reload = () => table.reload();
  const link = ({ name }) => h("a", { href: href("queues", { ...scope, queue: name }) }, nameCell(name));
  const table = pagedTable({
    label: "Queues",
    signal,
    load: async (paging) => (await request(QUEUES, { scope, ...paging })).collections,
    columns: [
      { title: "Queue", class: "lead", cell: link },
      countColumn("Ready", (queue) => queue.ready),
      countColumn("Delayed", (queue) => queue.delayed),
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
          run: ({ name }) => redrive(scope, name, reload),
        },
        { label: "Delete", allowed: can("KEY_WRITE"), run: ({ name }) => deleteQueue(scope, name, reload) },
      ),
    ],
    empty: () =>
      emptyState(
        "queue",
        "No queues in this scope",
        "A queue is listed here for as long as it holds an item.",
      ),
  });
  repeat(reload, REFRESH_MILLISECONDS, signal);
  return table.element;
}

export function queuesScreen({ params, signal }) {
  const scope = scopeIn(params);
  if (isComplete(scope) && params.queue)
    return itemsScreen(scope, params.queue, Boolean(params.dead), signal);
  return [
    pageHeader({
      title: "Queues",
      description: "Collections of items that wait for a workflow, first in, first out.",
    }),
    scopePicker("queues", scope),
    isComplete(scope) ? queueList(scope, signal) : scopeList("queues", scope, signal),
  ];
}
