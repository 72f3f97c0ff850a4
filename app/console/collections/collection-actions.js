// What can be done to a queue and its items.

import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, quoted } from "../lib/format.js";
import { confirmDialog } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { jsonBlock } from "../ui/values.js";

export const COUNTS = "ready delayed leased dead";
export const REFRESH_MILLISECONDS = 5000;

const onQueue = (name) =>
  `mutation ($scope: ScopeInput!, $queue: String!) { count: ${name}(scope: $scope, collection: $queue) }`;
const DELETE_ITEMS = `mutation ($scope: ScopeInput!, $queue: String!, $ids: [ID!]!) {
  count: deleteItems(scope: $scope, collection: $queue, ids: $ids)
}`;

export function redrive(scope, queue, onDone) {
  confirmDialog({
    title: `Redrive ${quoted(queue)}?`,
    body: h(
      "p",
      null,
      "Its dead items become ready again with their attempts reset, and workflows will take them.",
    ),
    submit: "Redrive",
    kind: "primary",
    async action() {
      const { count } = await request(onQueue("redriveCollection"), { scope, queue });
      toast(`Put ${counted(count, "item")} back in the queue.`);
      onDone();
    },
  });
}

export function deleteQueue(scope, queue, onDone) {
  confirmDialog({
    title: `Delete ${quoted(queue)}?`,
    body: h("p", null, "All its items go for good, whether ready, delayed, leased or dead."),
    submit: "Delete Queue",
    async action() {
      const { count } = await request(onQueue("deleteCollection"), { scope, queue });
      toast(`Removed ${counted(count, "item")}.`);
      onDone();
    },
  });
}

export function deleteItem(scope, queue, item, onDone) {
  confirmDialog({
    title: "Delete this item?",
    body: [h("p", null, "It goes for good, and no workflow will take it."), jsonBlock(item.value)],
    submit: "Delete Item",
    async action() {
      const { count } = await request(DELETE_ITEMS, { scope, queue, ids: [item.id] });
      toast(count ? "Deleted the item." : "The item had already left the queue.");
      onDone();
    },
  });
}
