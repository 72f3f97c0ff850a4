// Import Excel: a dry run shows what a file would do, and only then can it be imported.

import { upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { field, notice } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { stats } from "../ui/page.js";

const IMPORT = `mutation ($store: String!, $file: Upload!, $dryRun: Boolean!) {
  importEntries(store: $store, file: $file, dryRun: $dryRun) { created replaced skipped }
}`;

const preview = ({ created, replaced, skipped }) => [
  stats({
    "To create": formatCount(created),
    "To replace": formatCount(replaced),
    "To skip": formatCount(skipped),
  }),
  h(
    "p",
    { class: "hint" },
    "Nothing is imported yet. A row with a known entry ID replaces; one with no key is skipped.",
  ),
];

function rejection({ message, extensions }) {
  const title = extensions?.row ? `Row ${extensions.row} was rejected` : "The file cannot be imported";
  return notice("danger", h("strong", null, title), h("p", null, message));
}

export function importDialog(store, onDone) {
  const picker = h("input", { type: "file", accept: ".xlsx", onchange: check });
  const report = h("div", { class: "report", "aria-live": "polite" });
  // A copy, so that what is imported is what was checked, even if the file is saved again meanwhile.
  /** @type {File | null} */
  let checked = null;

  async function send(file, dryRun) {
    const bar = h("progress", { max: 1, value: 0 });
    const step = h("span", null, "Uploading…");
    fill(report, h("label", { class: "progress" }, step, bar));
    picker.disabled = submit.disabled = true;
    try {
      const data = await upload(IMPORT, { store: store.id, dryRun }, file, (share) => {
        bar.value = share;
        if (share < 1) return;
        bar.removeAttribute("value");
        fill(step, dryRun ? "Checking every row…" : "Importing…");
      });
      return data.importEntries;
    } finally {
      picker.disabled = false;
      fill(report);
    }
  }

  async function check() {
    const file = picker.files?.[0];
    submit.disabled = true;
    if (!file) return fill(report);
    try {
      checked = new File([await file.arrayBuffer()], file.name);
      fill(report, preview(await send(checked, true)));
      submit.disabled = false;
      submit.focus();
    } catch (error) {
      fill(report, rejection(error));
      // Otherwise choosing the same file, once mended, would not count as a change.
      picker.value = "";
      picker.focus();
    }
  }

  const dialog = formDialog({
    title: "Import Excel",
    submit: "Import",
    body: [field("Excel file", picker, "Columns: Key, Value (as JSON) and, if you like, Entry ID."), report],
    onDone,
    async action() {
      if (submit.disabled) throw new Error("Choose a file, and wait for its preview.");
      const counts = await send(checked, false).finally(() => (picker.value = ""));
      return `Imported: ${Object.entries(counts)
        .map(([name, count]) => `${formatCount(count)} ${name}`)
        .join(", ")}.`;
    },
  });
  const submit = /** @type {HTMLButtonElement} */ (dialog.querySelector("[type=submit]"));
  submit.disabled = true;
}
