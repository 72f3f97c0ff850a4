// Importing a spreadsheet: a dry run shows what a file would do, and only then can it be imported.

import { upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { formatCount, listed, quoted } from "../lib/format.js";
import { field, notice, select } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { stats } from "../ui/page.js";

const COUNTS = { created: "To create", replaced: "To replace", unchanged: "Unchanged", skipped: "To skip" };

const IMPORT = `mutation ($store: String!, $file: Upload!, $dryRun: Boolean!, $keyColumn: String) {
  importEntries(store: $store, file: $file, dryRun: $dryRun, keyColumn: $keyColumn) {
    ${Object.keys(COUNTS).join(" ")} columns ignoredColumns
  }
}`;

const preview = (result) => [
  stats(
    Object.fromEntries(Object.entries(COUNTS).map(([name, label]) => [label, formatCount(result[name])])),
  ),
  result.ignoredColumns.length > 0 &&
    notice("warning", `These columns are ignored: ${listed(result.ignoredColumns.map(quoted))}.`),
  h(
    "p",
    { class: "hint" },
    "Nothing is imported yet. A row with a known entry ID replaces; one with no key is skipped.",
  ),
];

const rejection = ({ message }) =>
  notice("danger", h("strong", null, "The file cannot be imported"), h("p", { class: "lines" }, message));

function outcome(result) {
  const counts = Object.keys(COUNTS).filter((name) => result[name]);
  return `Imported: ${counts.map((name) => `${formatCount(result[name])} ${name}`).join(", ") || "nothing"}.`;
}

/** The choices of how to read a file, which are offered once its headers are known. */
function optionFields() {
  const keyColumn = select({});
  const element = h("div", { class: "columns", hidden: true }, field("Key column", keyColumn));
  return {
    element,
    /** @param {string[]} headers */
    offer(headers) {
      for (const control of [keyColumn]) {
        const chosen = control.value;
        const options = headers.map((header) => new Option(header, header, false, header === chosen));
        fill(control, new Option("As in an export", ""), options);
      }
      element.hidden = !headers.length;
    },
    read: () => ({ keyColumn: keyColumn.value || null }),
  };
}

export function importDialog(store, onDone) {
  const picker = h("input", { type: "file", accept: ".xlsx,.csv,.tsv,.txt", onchange: choose });
  const options = optionFields();
  const controls = h("fieldset", { class: "report" }, field("Excel or CSV file", picker), options.element);
  const report = h("div", { class: "report", "aria-live": "polite" });
  /** @type {File | null} A copy, so that what is imported is what was checked, even if the file is saved again. */
  let file = null;

  async function send(dryRun) {
    const bar = h("progress", { max: 1, value: 0 });
    const step = h("span", null, "Uploading…");
    fill(report, h("label", { class: "progress" }, step, bar));
    controls.disabled = submit.disabled = true;
    try {
      const data = await upload(IMPORT, { store: store.id, dryRun, ...options.read() }, file, (share) => {
        bar.value = share;
        if (share < 1) return;
        bar.removeAttribute("value");
        fill(step, dryRun ? "Checking every row…" : "Importing…");
      });
      return data.importEntries;
    } finally {
      controls.disabled = false;
      fill(report);
    }
  }

  async function choose() {
    const chosen = picker.files?.[0];
    submit.disabled = true;
    if (!chosen) return fill(report);
    file = new File([await chosen.arrayBuffer()], chosen.name);
    await check();
  }

  async function check() {
    const name = h("h3", null, file?.name);
    try {
      const result = await send(true);
      options.offer(result.columns);
      fill(report, name, preview(result));
      submit.disabled = false;
      submit.focus();
    } catch (error) {
      options.offer(error.extensions?.columns ?? []);
      fill(report, name, rejection(error));
      // Otherwise choosing the same file, once mended, would not count as a change.
      picker.value = "";
    }
  }

  options.element.addEventListener("change", check);
  const dialog = formDialog({
    title: `Import into ${quoted(store.name)}`,
    submit: "Import",
    wide: true,
    body: [
      controls,
      h(
        "p",
        { class: "hint" },
        "It needs a column of keys, and one for each property or a Value column of JSON.",
      ),
      report,
    ],
    onDone,
    async action() {
      if (submit.disabled) throw new Error("Choose a file, and wait for its preview.");
      try {
        return outcome(await send(false));
      } catch (error) {
        if (error.uncertain) error.message += " Look at the store first: importing twice can add rows twice.";
        picker.value = "";
        throw error;
      }
    },
  });
  const submit = /** @type {HTMLButtonElement} */ (dialog.querySelector("[type=submit]"));
  submit.disabled = true;
}
