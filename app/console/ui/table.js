// A table of one page of a list. The page's cursor is part of the address.

import { currentAddress, setParams } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { stringify } from "../lib/json.js";
import { button, notice } from "./controls.js";
import { errorState, loadingState } from "./page.js";

const PAGE_SIZE = 50;

/** @import { Content } from "../lib/dom.js" */
/** @typedef {{ nodes: any[], pageInfo: { hasNextPage: boolean, endCursor: string }, [more: string]: any }} Page */
/** @typedef {{ title: string, cell: (node: any) => Content, class?: string, header?: Element }} Column */

/**
 * @param {object} options
 * @param {string} options.label
 * @param {(Column | false)[]} options.columns
 * @param {(paging: { first: number, after?: string }) => Promise<Page>} options.load
 * @param {() => Content} [options.empty] Stands in for no rows.
 * @param {(page: Page) => Content} [options.summary] Goes beside the pager.
 * @param {AbortSignal} options.signal
 */
export function pagedTable({ label, columns, load, empty, summary, signal }) {
  const shown = columns.filter(Boolean);
  const rows = new Rows(shown);
  const heading = (column) =>
    column.header ?? h("th", { class: column.class }, h("span", null, column.title));
  const table = h(
    "table",
    { "aria-label": label },
    h("thead", null, h("tr", null, shown.map(heading))),
    rows.body,
  );

  const warning = h("div");
  const total = h("span");
  const previous = button("Previous", () => turnTo(earlier().at(-1), earlier().slice(0, -1)));
  const next = button("Next", () => page && turnTo(page.pageInfo.endCursor, [...earlier(), cursor()]));
  const pager = h("div", { class: "actions" }, previous, next);
  const footer = h("footer", null, total, pager);
  const scroller = h("div", { class: "scroller" }, table);
  const element = h("section", { class: "card", tabindex: -1 }, loadingState());

  const cursor = () => currentAddress().params.after;
  // Cursors only lead forward, so the way back is kept with the history entry.
  const earlier = () => history.state?.earlier ?? [];
  /** @type {Page | null} */
  let page = null;
  let latestCall = 0;

  async function turnTo(after, cursors) {
    setParams({ after }, { earlier: cursors });
    page = null;
    element.classList.add("stale");
    if (element.getBoundingClientRect().top < 0) element.scrollIntoView();
    await reload();
  }

  async function reload() {
    if (signal.aborted) return;
    const call = ++latestCall;
    const outcome = await load({ first: PAGE_SIZE, after: cursor() }).then(
      (loaded) => () => draw(loaded),
      (error) => () => drawFailure(error),
    );
    if (call !== latestCall || signal.aborted) return;
    const hadFocus = element.contains(document.activeElement);
    element.classList.remove("stale");
    await outcome();
    if (hadFocus && document.activeElement === document.body) element.focus({ preventScroll: true });
  }

  function draw(loaded) {
    if (!loaded.nodes.length && cursor()) return turnTo(earlier().at(-1), earlier().slice(0, -1));
    rows.show(loaded.nodes, { markChanges: page !== null });
    page = loaded;
    if (!loaded.nodes.length) return fill(element, empty?.());
    if (!element.contains(table)) fill(element, warning, scroller, footer);
    fill(warning);
    fill(total, summary?.(loaded));
    previous.disabled = !cursor();
    next.disabled = !loaded.pageInfo.hasNextPage;
    pager.hidden = previous.disabled && next.disabled;
    footer.hidden = pager.hidden && !total.textContent;
  }

  function drawFailure(error) {
    if (page && element.contains(table))
      fill(warning, notice("warning", "This may be out of date. ", error.message));
    else fill(element, errorState(error, restart));
  }

  const restart = () => turnTo(null, []);
  reload();
  return { element, reload, restart };
}

/** Keeps the rows that did not change, so that a live update takes neither focus nor a selection away. */
class Rows {
  body = h("tbody");
  #byContent = new Map();
  #columns;

  constructor(columns) {
    this.#columns = columns;
  }

  show(nodes, { markChanges }) {
    const focused = this.#buttons().findIndex((button) => button.matches(":focus"));
    const known = this.#byContent;
    this.#byContent = new Map(
      nodes.map((node) => {
        const content = stringify(node);
        return [content, known.get(content) ?? this.#draw(node, markChanges)];
      }),
    );
    for (const [content, row] of known) if (!this.#byContent.has(content)) row.remove();
    [...this.#byContent.values()].forEach((row, index) => {
      const occupant = this.body.children[index] ?? null;
      if (occupant !== row) this.body.insertBefore(row, occupant);
    });
    if (focused >= 0 && known.size === nodes.length && document.activeElement === document.body) {
      this.#buttons()[focused]?.focus({ preventScroll: true });
    }
  }

  #buttons() {
    return /** @type {HTMLElement[]} */ ([...this.body.querySelectorAll("button, a")]);
  }

  #draw(node, changed) {
    const cell = (column) => h("td", { class: column.class, "data-label": column.title }, column.cell(node));
    return h("tr", { class: changed && "changed" }, this.#columns.map(cell));
  }
}
