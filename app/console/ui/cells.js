// What goes in table cells.

import { h } from "../lib/dom.js";
import { formatCount, formatTime } from "../lib/format.js";
import { button } from "./controls.js";
import { whileBusy } from "./toast.js";

const UNBROKEN_CHARACTERS = 16;
const MOST_NAME_CHARACTERS = 120;

export const dash = () => h("span", { class: "muted dash" }, "—");

/** A smaller line under a cell's main content, or nothing if there is nothing to say. */
export const subtitle = (content) => content && h("p", { class: "subtitle" }, content);

export const timeCell = (time) =>
  time ? h("time", { datetime: time, title: time }, formatTime(time)) : dash();

/** A name as it is stored. A long one wraps, and a very long one loses its middle, since ids differ at the end. */
export function nameCell(name) {
  if (name == null) return dash();
  const letters = [...name];
  const half = MOST_NAME_CHARACTERS / 2;
  const isCut = letters.length > MOST_NAME_CHARACTERS;
  const shown = isCut ? [...letters.slice(0, half), "…", ...letters.slice(-half)].join("") : name;
  const kinds = ["name", letters.length > UNBROKEN_CHARACTERS && "long", name !== name.trim() && "padded"];
  return h("span", { class: kinds.filter(Boolean).join(" "), title: name }, shown);
}

export const countColumn = (title, count) => ({
  title,
  class: "number",
  cell: (row) => formatCount(count(row)),
});

export const timeColumn = (title, member) => ({
  title: `${title} (UTC)`,
  class: "wraps",
  cell: (row) => timeCell(row[member]),
});

export const expiryColumn = {
  ...timeColumn("Expires On", "expiresAt"),
  cell: ({ expiresAt }) => (expiresAt ? timeCell(expiresAt) : h("span", { class: "muted" }, "Never")),
};

/**
 * The column of buttons, or false if the token allows none.
 * Each action is `{ label, run(row), allowed }`, and may have `when(row)`.
 */
export function actionsColumn(...actions) {
  const allowed = actions.filter((action) => action.allowed !== false);
  const cell = (row) =>
    allowed
      .filter(({ when }) => !when || when(row))
      .map(({ label, run }) =>
        button(
          label,
          whileBusy(() => run(row)),
          { kind: "quiet" },
        ),
      );
  return allowed.length > 0 && { title: "Actions", class: "row-actions", cell };
}
