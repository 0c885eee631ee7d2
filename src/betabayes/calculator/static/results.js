// Renders a view's response.

import { drawChart } from "./chart.js";
import { $, $$, createHtml, createSvg, patchChildren } from "./dom.js";
import { animateChart } from "./marks.js";

const BADGE_SYMBOLS = { winner: "✓", equivalent: "=", undecided: "?", warning: "!" };

let charts = [];
let firstChart;

// Returns the first chart's data, its PlotArea and its SVG element.
export const getFirstChart = () => firstChart;

// The first chart is in the figure, which stays visible on a phone. The others are among the details.
function drawCharts() {
  const container = $("#other-charts");
  while (container.children.length > Math.max(charts.length - 1, 0)) container.lastChild.remove();
  while (container.children.length < charts.length - 1) container.append(createSvg("svg", { class: "chart" }));
  const roots = [$("#charts > svg"), ...container.children];
  [firstChart] = charts.map((chart, index) => ({ chart, root: roots[index], area: drawChart(roots[index], chart) }));
  $("#charts").dispatchEvent(new Event("redraw"));
}

function stackWideTables() {
  for (const table of $$("#tables table")) {
    table.classList.remove("stacked");
    table.classList.toggle("stacked", table.offsetWidth > $("#tables").clientWidth + 1);
  }
}

// Each column is [heading, cells, alignRight].
function createTable({ columns, caption }, rowColors) {
  const getAlignment = (alignRight) => (alignRight ? { class: "right" } : {});
  const headings = columns.map(([heading, , alignRight]) => createHtml("th", { scope: "col", ...getAlignment(alignRight) }, heading));
  const rows = columns[0][1].map((_, rowIndex) => {
    const rowCells = columns.map(([heading, cells, alignRight]) =>
      createHtml("td", { "data-heading": heading, ...getAlignment(alignRight) }, cells[rowIndex]),
    );
    return createHtml("tr", { "data-color": rowColors[rowIndex] ?? "text" }, ...rowCells);
  });
  const head = createHtml("thead", {}, createHtml("tr", {}, ...headings));
  const table = createHtml("table", {}, head, createHtml("tbody", {}, ...rows));
  return caption ? [table, createHtml("p", {}, caption)] : [table];
}

// Each ^{...} in `text` becomes a superscript.
const createExpression = (text) => text.split(/\^\{(.*?)\}/).map((part, index) => (index % 2 ? createHtml("sup", {}, part) : part));

function createFormula([name, expression, substitution]) {
  const sides = [expression, `= ${substitution}`].map((text) => createHtml("dd", {}, ...createExpression(text)));
  return createHtml("div", {}, createHtml("dt", {}, name), ...sides);
}

function createBadge({ state, text }) {
  return createHtml("span", { class: "badge", "data-state": state }, createHtml("b", { "aria-hidden": true }, BADGE_SYMBOLS[state]), text);
}

export function renderResults(response) {
  const childrenById = {
    verdict: response.badge ? [createBadge(response.badge)] : [],
    headline: [new Text(response.headline)],
    source: response.messages.length ? [new Text(response.messages.join(" "))] : [],
    notes: response.notes.map((text) => createHtml("p", { class: "note" }, `Note: ${text}`)),
    statistics: Object.entries(response.statistics).map(([label, value]) =>
      createHtml("div", {}, createHtml("dt", {}, label), createHtml("dd", {}, value)),
    ),
    tables: response.tables.flatMap((table) => createTable(table, response.rowColors)),
    sentences: response.sentences.map((text) => createHtml("p", {}, text)),
    formulas: response.formulas.map(createFormula),
    python: [new Text(response.python)],
    // One span per option, so that lines wrap only between options.
    command: response.command.split(/(?<= )(?=--)/).map((text) => createHtml("span", {}, text)),
  };
  for (const [id, children] of Object.entries(childrenById)) patchChildren($(`#${id}`), children);
  $("#how-much-longer").hidden = !response.planFields.baseline;
  stackWideTables();
  charts = response.charts;
  drawCharts();
  animateChart(firstChart.root, firstChart.chart, firstChart.area);
}

addEventListener("resize", drawCharts);
addEventListener("resize", stackWideTables);
