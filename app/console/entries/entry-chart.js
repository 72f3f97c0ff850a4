// One key's numeric property over time.

import { currentAddress, setParams } from "../lib/address.js";
import { PAGE_INFO, read } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { JsonNumber } from "../lib/json.js";
import { countedEntries } from "../stores/store-actions.js";
import { lineChart } from "../ui/chart.js";
import { select } from "../ui/controls.js";
import { errorState, stats, toolbar } from "../ui/page.js";

const SERIES = `query ($store: String!, $key: String!) {
  entries(store: $store, key: $key, first: 500) { nodes { value createdAt } ${PAGE_INFO} }
}`;

/** Each number in an object, with the names that lead to it. */
function* numbersIn(object, path = []) {
  for (const [name, member] of object) {
    if (member instanceof Map) yield* numbersIn(member, [...path, name]);
    else if (member instanceof JsonNumber && Number.isFinite(Number(member.text)))
      yield [[...path, name], member.text];
  }
}

/** The points of each numeric property, oldest first. */
function pointsByProperty(newestFirst) {
  const series = new Map();
  for (const entry of newestFirst.toReversed()) {
    for (const [path, label] of numbersIn(entry.value)) {
      const property = path.map((name) => (name.includes(".") ? JSON.stringify(name) : name)).join(".");
      if (!series.has(property)) series.set(property, []);
      series.get(property).push({ time: Date.parse(entry.createdAt), value: Number(label), label });
    }
  }
  return series;
}

function plot(property, points) {
  const ranked = points.toSorted((a, b) => a.value - b.value);
  return [
    stats({ Latest: points.at(-1).label, Lowest: ranked[0].label, Highest: ranked.at(-1).label }),
    lineChart(`${property} over time`, points),
  ];
}

function chartOf({ nodes, pageInfo }) {
  const series = pointsByProperty(nodes);
  if (!series.size) return h("p", { class: "muted" }, "This key's entries hold no number to chart.");

  const names = Object.fromEntries([...series.keys()].map((property) => [property, property]));
  const picker = select(names, currentAddress().params.chart, { "aria-label": "Charted property" });
  const body = h("div", { class: "series-body" });
  const draw = () => fill(body, plot(picker.value, series.get(picker.value)));
  picker.addEventListener("change", () => {
    setParams({ chart: picker.value });
    draw();
  });
  const extent = `${pageInfo.hasNextPage ? "The latest " : ""}${countedEntries(nodes.length)}, by Stored On (UTC)`;
  return [toolbar(picker, h("span", { class: "hint" }, extent)), draw()];
}

export function seriesPanel(store) {
  const element = h("section", { class: "card series", "aria-label": "Chart", hidden: true });
  let latestCall = 0;

  async function show(key) {
    const call = ++latestCall;
    const content =
      key &&
      (await read(SERIES, { store: store.id, key }).then(
        ({ entries }) => entries.nodes.length > 0 && chartOf(entries),
        (error) => errorState(error, () => show(key)),
      ));
    if (call === latestCall) fill(element, content).hidden = !content;
  }

  return { element, show };
}
