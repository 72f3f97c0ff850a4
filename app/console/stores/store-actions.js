// What can be done to a whole store.

import { download, PATIENCE, read, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, quoted } from "../lib/format.js";
import { can } from "../lib/viewer.js";
import { notice } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";

export const STORE_FIELDS = "id name description valueSchema maxEntriesPerKey maxAgeDays entryCount version";

const STORE_NAMES = "{ stores(first: 1000) { nodes { id name } } }";
const CLEAR = "mutation ($store: String!) { removed: clearStore(store: $store) }";
const DELETE = "mutation ($store: String!) { removed: deleteStore(store: $store) }";

/** These fields of the store as it is now, or null. */
export const readStore = async (store, fields) =>
  (await read(`query ($store: String!) { store(store: $store) { ${fields} } }`, { store })).store;

export async function existingStore(store, fields) {
  const current = await readStore(store.id, fields);
  if (!current) throw new Error(`The store ${quoted(store.name)} no longer exists.`);
  return current;
}

/** The name of each store by its id, as far as the signed-in token can read them. */
export async function storeNames() {
  if (!can("STORE_READ")) return new Map();
  return new Map((await read(STORE_NAMES)).stores.nodes.map(({ id, name }) => [id, name]));
}

// Not its `exportUrl`, which has the prefix of a proxy only if the server was told of it.
export const downloadStore = (store, layout) =>
  download(`/stores/${store.id}/export.xlsx?layout=${layout}`, `${store.name}.xlsx`);

export const countedEntries = (count) => counted(count, "entry", "entries");

export async function clearStore(store, onDone) {
  const { entryCount } = await existingStore(store, "entryCount");
  confirmDialog({
    title: `Clear ${quoted(store.name)}?`,
    body: h(
      "p",
      null,
      `This removes its ${countedEntries(entryCount)} for good. The store and its schema stay.`,
    ),
    submit: "Clear Store",
    onDone,
    async action() {
      const { removed } = await write(CLEAR, { store: store.id }, PATIENCE.bulk);
      return `Removed ${countedEntries(removed)}.`;
    },
  });
}

export function writers(origins, lead) {
  if (!origins.length) return h("p", { class: "muted" }, "None of its entries names a workflow.");
  const writer = ({ project, workflow }) =>
    h("li", null, h("strong", null, workflow ?? "A workflow with no name"), project && ` in ${project}`);
  return notice("warning", lead, h("ul", null, origins.map(writer)));
}

export async function deleteStore(store, onDone) {
  const { entryCount, writtenBy } = await existingStore(store, "entryCount writtenBy { project workflow }");
  confirmDialog({
    title: `Delete ${quoted(store.name)}?`,
    body: [
      h(
        "p",
        null,
        `This removes the store and its ${countedEntries(entryCount)} for good, and any trigger that watches it.`,
      ),
      writers(writtenBy, "These workflows write to it, and will fail once it is gone:"),
    ],
    submit: "Delete Store",
    onDone,
    async action() {
      await write(DELETE, { store: store.id }, PATIENCE.bulk);
      return `Deleted ${quoted(store.name)}.`;
    },
  });
}
