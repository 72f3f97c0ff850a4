// A store's page.

import { href, setParams } from "../lib/address.js";
import { PAGE_INFO, read } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { can } from "../lib/viewer.js";
import { importDialog } from "../spreadsheets/import.js";
import { countedEntries, downloadStore, readStore, STORE_FIELDS } from "../stores/store-actions.js";
import { actionsColumn, dash, nameCell, timeCell } from "../ui/cells.js";
import { badge, button, iconButton, searchBox, select } from "../ui/controls.js";
import { card, emptyState, pageHeader, toolbar } from "../ui/page.js";
import { pagedTable } from "../ui/table.js";
import { whileBusy } from "../ui/toast.js";
import { valueCell } from "../ui/values.js";
import { deleteEntry, ownValue } from "./entry-actions.js";
import { seriesPanel } from "./entry-chart.js";
import { editEntry, newEntry } from "./entry-form.js";

const ENTRIES = `query ($store: String!, $key: String, $keyPrefix: String, $order: Order!, $first: Int!, $after: String) {
  entries(store: $store, key: $key, keyPrefix: $keyPrefix, order: $order, first: $first, after: $after) {
    nodes { id key entryId value manual origin { project workflow run url } sourceDocument createdAt updatedAt }
    totalCount ${PAGE_INFO}
  }
}`;

const isWebAddress = (text) => /^https?:\/\/\S+$/i.test(text ?? "");

const linkIfAny = (label, url) =>
  isWebAddress(url)
    ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, nameCell(label))
    : nameCell(label);

function runCell({ manual, origin }) {
  if (manual) return badge("Manual");
  if (!origin) return dash();
  const workflow = origin.workflow ?? origin.project;
  return [
    (origin.run || origin.url) && linkIfAny(origin.run ?? "Open run", origin.url),
    workflow && h("p", { class: "subtitle" }, nameCell(workflow)),
  ];
}

export async function entriesScreen({ id, params, signal }) {
  const store = await readStore(id, STORE_FIELDS);
  const parent = { label: "Stores", href: href("stores") };
  if (!store) {
    const back = h("a", { class: "button", href: parent.href }, "All Stores");
    return card(
      emptyState("store", "Store not found", "It may have been deleted, or be in another workspace.", back),
    );
  }

  const view = { key: params.key ?? "", match: params.match ?? "", sort: params.sort ?? "" };
  const chosenKey = () => (view.match === "exact" && view.key) || null;
  const series = seriesPanel(store);

  function change(changes) {
    setParams(Object.assign(view, changes));
    sortHeader.ariaSort = view.sort ? "ascending" : "descending";
    table.restart();
    series.show(chosenKey());
  }

  const reload = () => Promise.all([table.reload(), series.show(chosenKey())]);

  async function load(paging) {
    const filter = view.key ? { [chosenKey() ? "key" : "keyPrefix"]: view.key } : {};
    const order = view.sort ? "OLDEST_FIRST" : "NEWEST_FIRST";
    return (await read(ENTRIES, { store: store.id, order, ...filter, ...paging })).entries;
  }

  const sortHeader = h(
    "th",
    { "aria-sort": view.sort ? "ascending" : "descending" },
    h(
      "button",
      { type: "button", onclick: () => change({ sort: view.sort ? "" : "oldest" }) },
      "Stored On (UTC)",
    ),
  );
  const keyLink = ({ key }) => h("a", { href: href(`stores/${id}`, { key, match: "exact" }) }, nameCell(key));

  const table = pagedTable({
    label: "Entries",
    load,
    signal,
    columns: [
      { title: "Key", class: "lead", cell: keyLink },
      { title: "Entry ID", cell: (entry) => nameCell(entry.entryId) },
      { title: "Value", class: "fill", cell: (entry) => valueCell(entry.key, ownValue(entry)) },
      {
        title: "Stored On (UTC)",
        class: "wraps",
        header: sortHeader,
        cell: (entry) => timeCell(entry.createdAt),
      },
      { title: "Updated On (UTC)", class: "wraps", cell: (entry) => timeCell(entry.updatedAt) },
      { title: "Run", cell: runCell },
      { title: "Source Document", cell: ({ sourceDocument }) => linkIfAny(sourceDocument, sourceDocument) },
      actionsColumn(
        { label: "Edit", allowed: can("STORE_UPDATE"), run: (entry) => editEntry(store, entry, reload) },
        { label: "Delete", allowed: can("STORE_DELETE"), run: (entry) => deleteEntry(store, entry, reload) },
      ),
    ],
    summary: (page) => countedEntries(page.totalCount),
    empty: () =>
      view.key
        ? emptyState("search", "No entries match", "Keys are exact: case and spaces count.")
        : emptyState(
            "store",
            "No entries yet",
            "They appear when a workflow writes to this store, or someone adds them.",
          ),
  });
  series.show(chosenKey());

  const matches = { "": "Key starts with", exact: "Key is" };
  return [
    pageHeader({
      title: store.name,
      description: store.description,
      parent,
      actions: [
        button(
          "Download Excel",
          whileBusy(() => downloadStore(store)),
          { icon: "download" },
        ),
        can("STORE_CREATE") && [
          button("Import Excel", () => importDialog(store, reload), { icon: "upload" }),
          button(
            "New Value",
            whileBusy(() => newEntry(store, chosenKey(), reload)),
            { kind: "primary", icon: "plus" },
          ),
        ],
      ],
    }),
    toolbar(
      select(matches, view.match, {
        "aria-label": "Match",
        onchange: (event) => change({ match: event.target.value }),
      }),
      searchBox("Filter by key", view.key, (key) => change({ key })),
      iconButton("Refresh", "refresh", whileBusy(reload)),
    ),
    series.element,
    table.element,
  ];
}
