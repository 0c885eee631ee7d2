// Lays out a chart from charts.py as SVG. Its coordinates are in [0, 1], and its texts are already formatted.

import { clamp, createSvg, createTextLines, patchChildren, setAttributes } from "./dom.js";
import { layOutRows, renderMark } from "./marks.js";
import { BOLD, FONT_SIZES, LINE_HEIGHT, measureText, wrapText } from "./text.js";

// In rem.
const FOOTER_HEIGHT = 2.7;
const MIN_PLOT_HEIGHT = 7;
const SWATCH_WIDTH = 1.9;
const LEGEND_GAP = 0.9;

const LEGEND_KINDS = ["line", "band", "statistic"];
const LABEL_LINE_OFFSETS = [0, 1, 2, 3, -1, -2]; // in order of preference

// The bounds of a chart's plot area in pixels, and the labels that it already contains.
class PlotArea {
  #labels = [];

  constructor(chart, chartWidth, headerHeight, rem) {
    const tickWidths = (chart.y?.ticks ?? []).map(([, text]) => measureText(text, FONT_SIZES.tick * rem));
    Object.assign(this, { rem, chartWidth });
    this.left = Math.max(1.1 * rem, ...tickWidths) + 0.7 * rem;
    this.right = chartWidth - 1.3 * rem;
    this.top = headerHeight + (chart.y ? 2.4 : 0.3) * rem;
    this.bottom = this.top + MIN_PLOT_HEIGHT * rem;
  }

  scaleX = (coordinate) => this.left + coordinate * (this.right - this.left);
  scaleY = (coordinate) => this.bottom - coordinate * (this.bottom - this.top);

  buildLinePath({ x, y }) {
    const points = x.map((_, index) => `${this.scaleX(x[index]).toFixed(1)},${this.scaleY(y[index]).toFixed(1)}`);
    return `M${points.join("L")}`;
  }

  buildAreaPath(mark) {
    return `${this.buildLinePath(mark)}V${this.bottom}H${this.scaleX(mark.x[0])}Z`;
  }

  // Centers `text` at (x, y), or on the nearest line where it overlaps no other label.
  createLabel(text, x, y) {
    const fontSize = FONT_SIZES.label * this.rem;
    const lines = wrapText(text, this.chartWidth - 6, fontSize, BOLD);
    const halfWidth = Math.max(...lines.map((line) => measureText(line, fontSize, BOLD))) / 2 + 3;
    const center = Math.min(Math.max(x, this.left + halfWidth), this.chartWidth - halfWidth);
    const isAvailable = (baseline) =>
      baseline < this.bottom &&
      this.#labels.every(
        (other) => Math.abs(other.center - center) > other.halfWidth + halfWidth || Math.abs(other.baseline - baseline) > 1.15 * fontSize,
      );
    const baseline = LABEL_LINE_OFFSETS.map((offset) => y + LINE_HEIGHT * fontSize * offset).find(isAvailable) ?? y;
    this.#labels.push({ center, halfWidth, baseline });
    return createTextLines({ class: "label", x: center, y: baseline, "text-anchor": "middle" }, lines, LINE_HEIGHT * fontSize);
  }
}

// Returns the title and the legend, wrapped to `width`. A legend identifies curves even where they overlap.
function createHeader(chart, width, rem) {
  const [lineHeight, fontSize] = [LINE_HEIGHT * rem, FONT_SIZES.label * rem];
  const titleLines = wrapText(chart.title, width, FONT_SIZES.title * rem);
  const elements = [createTextLines({ class: "title", x: 0, y: rem }, titleLines, lineHeight)];
  let height = titleLines.length * lineHeight;
  let [x, y] = [width, 0];
  for (const { kind, label, color, style = "" } of chart.marks) {
    if (!label || !LEGEND_KINDS.includes(kind)) continue;
    const lines = wrapText(label, width - SWATCH_WIDTH * rem, fontSize, BOLD);
    const itemWidth = lines.length > 1 ? width : SWATCH_WIDTH * rem + measureText(label, fontSize, BOLD);
    if (x + itemWidth > width) {
      [x, y] = [0, height + 1.1 * rem];
      height += lines.length * lineHeight;
    }
    const swatch = { class: `swatch ${kind}-swatch ${style}`, d: `M${x},${y - 0.3 * rem}h${(SWATCH_WIDTH - 0.35) * rem}` };
    const text = createTextLines({ class: "label", x: x + SWATCH_WIDTH * rem, y }, lines, lineHeight);
    elements.push(createSvg("g", { class: "legend", "data-color": color ?? "text" }, createSvg("path", swatch), text));
    x += itemWidth + LEGEND_GAP * rem;
  }
  return { elements, height };
}

function createAxes(chart, { rem, chartWidth, left, right, top, bottom, scaleX, scaleY }) {
  const { ticks } = chart.x;
  const maxTickWidth = Math.max(...ticks.map(([, text]) => measureText(text, FONT_SIZES.tick * rem)));
  const tickSpacing = ticks.length > 1 ? scaleX(ticks.at(-1)[0]) - scaleX(ticks.at(-2)[0]) : Infinity;
  const edgeShift = Math.max(0, maxTickWidth / 2 - 1.3 * rem); // the outer labels move inward to stay visible
  const labelStride = Math.max(1, Math.ceil((maxTickWidth + edgeShift + 0.5 * rem) / tickSpacing));
  const yStride = (chart.y?.ticks.length ?? 0) * 1.1 * rem > bottom - top + rem ? 2 : 1;
  const yTicks = (chart.y?.ticks ?? []).flatMap(([coordinate, text], index) => {
    const y = scaleY(coordinate);
    return [
      createSvg("line", { class: "grid", x1: left, x2: right, y1: y, y2: y }),
      index % yStride ? "" : createSvg("text", { class: "y-tick", x: left - 0.5 * rem, y: y + 0.28 * rem, "text-anchor": "end" }, text),
    ];
  });
  const xTicks = ticks.flatMap(([coordinate, text], index) => {
    const x = scaleX(coordinate);
    const label = { class: "x-tick", x: clamp(x, maxTickWidth / 2, chartWidth - maxTickWidth / 2), y: bottom + 1.4 * rem };
    return [
      createSvg("line", { class: "axis", x1: x, x2: x, y1: bottom, y2: bottom + 5 }),
      index % labelStride ? "" : createSvg("text", { ...label, "text-anchor": "middle" }, text),
    ];
  });
  return [
    ...yTicks,
    ...xTicks,
    createSvg("line", { class: "axis", x1: left, x2: right, y1: bottom, y2: bottom }),
    createSvg("text", { x: (left + right) / 2, y: bottom + 2.45 * rem, "text-anchor": "middle" }, chart.x.title),
    chart.y ? createSvg("text", { x: 0, y: top - 1.25 * rem }, chart.y.title) : "",
  ];
}

// Returns the PlotArea, which converts coordinates to pixels. chart.css sets the height of a chart of curves.
export function drawChart(root, chart) {
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const width = Math.max(root.getBoundingClientRect().width, 15 * rem);
  const header = createHeader(chart, width, rem);
  const area = new PlotArea(chart, width, header.height, rem);
  const marks = chart.y ? chart.marks : layOutRows(chart.marks, area);
  root.classList.toggle("curves", Boolean(chart.y));
  root.style.minHeight = `${area.bottom + FOOTER_HEIGHT * rem}px`;
  if (chart.y) area.bottom = root.getBoundingClientRect().height - FOOTER_HEIGHT * rem;
  // Later marks are drawn on top, and are rendered first so that their labels have priority.
  const renderedMarks = marks
    .toReversed()
    .map((mark) => ({ color: mark.color, ...renderMark(mark, area) }))
    .reverse();
  const createLayer = (key) => renderedMarks.map((mark) => createSvg("g", mark.color ? { "data-color": mark.color } : {}, ...(mark[key] ?? [])));
  const clipBox = { x: area.left - 4, y: area.top, width: area.right - area.left + 8, height: area.bottom - area.top + 2 };
  const clippedShapes = createSvg("svg", { ...clipBox, viewBox: Object.values(clipBox).join(" ") }, ...createLayer("shapes"));
  patchChildren(root, [createSvg("g", {}, ...header.elements), createSvg("g", {}, ...createAxes(chart, area)), clippedShapes, ...createLayer("overlays")]);
  setAttributes(root, { role: "group", "aria-label": chart.title });
  return area;
}
