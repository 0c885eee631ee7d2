// The marks of a chart. Each renderer returns `shapes`, which are clipped to the plot area, and `overlays`.

import { $, clamp, createSvg, createTextLines } from "./dom.js";
import { BOLD, FONT_SIZES, LINE_HEIGHT, measureText, wrapText } from "./text.js";

const MIN_WIDTH_FOR_COLUMNS = 42; // in rem
const TRANSITION = { duration: 250, easing: "ease-out" };
const reducedMotionQuery = matchMedia("(prefers-reduced-motion: reduce)");

const createPath = (className, d) => createSvg("path", { class: className, d });

function renderArea(mark, area) {
  return { shapes: [createPath("area", area.buildAreaPath(mark))] };
}

function renderLine(mark, area) {
  const fill = mark.style === "filled" ? createPath("fill", area.buildAreaPath(mark)) : "";
  return { shapes: [fill, createPath(`line ${mark.style}`, area.buildLinePath(mark))] };
}

function renderBand({ x, y: [low, high] }, area) {
  const outline = area.buildLinePath({ x: [...x, ...x.toReversed()], y: [...low, ...high.toReversed()] });
  return { shapes: [createPath("band", `${outline}Z`), ...[low, high].map((y) => createPath("line", area.buildLinePath({ x, y })))] };
}

// A vertical line at `x`, or a horizontal one at `y`.
function renderRule({ x, y, label }, area) {
  const path = area.buildLinePath(x === undefined ? { x: [0, 1], y: [y, y] } : { x: [x, x], y: [0, 1] });
  return {
    shapes: [createPath(label ? "guide labeled" : "guide", path)],
    overlays: label ? [area.createLabel(label, area.scaleX(x), area.top - 0.2 * area.rem)] : [],
  };
}

function renderStatistic({ x, y, style }, area) {
  return { shapes: [createPath(`statistic ${style}`, area.buildLinePath({ x: [x, x], y: [0, y] }))] };
}

function renderPoint({ x, y, label }, area) {
  const [cx, cy] = [area.scaleX(x), area.scaleY(y)];
  const marker = x < 0 || x > 1 ? "" : createSvg("circle", { class: "marker", cx, cy, r: 7 });
  return {
    shapes: [createPath("guide", area.buildLinePath({ x: [0, x, x], y: [y, y, 0] }))],
    overlays: [marker, label ? area.createLabel(label, cx + measureText(label, area.rem, BOLD) / 2, cy + 1.5 * area.rem) : ""],
  };
}

// Gives each interval its `y` and `texts`, and resizes `area`. A wide chart has its labels beside the plot area.
export function layOutRows(marks, area) {
  const { rem, chartWidth } = area;
  const [labelSize, detailSize, lineHeight] = [FONT_SIZES.label * rem, FONT_SIZES.detail * rem, LINE_HEIGHT * rem];
  const intervals = marks.filter(({ kind }) => kind === "interval");
  const detailWidth = Math.max(...intervals.map(({ detail }) => measureText(detail, detailSize)));
  const hasColumns = chartWidth >= MIN_WIDTH_FOR_COLUMNS * rem && detailWidth < 0.4 * chartWidth;
  const labelWidth = Math.min(0.25 * chartWidth, Math.max(...intervals.map(({ label }) => measureText(label, labelSize, BOLD))) + 1);
  if (hasColumns) [area.left, area.right] = [labelWidth + 1.4 * rem, chartWidth - detailWidth - 1.4 * rem];
  area.bottom = area.top;
  return marks.map((mark) => {
    if (mark.kind !== "interval") return mark;
    const labelLines = wrapText(mark.label, hasColumns ? labelWidth : chartWidth, labelSize, BOLD);
    const detailLines = wrapText(mark.detail, chartWidth, detailSize);
    const isOneLine = measureText(mark.label, labelSize, BOLD) + measureText(mark.detail, detailSize) + rem < chartWidth;
    const detailOffset = hasColumns || isOneLine ? 0 : labelLines.length;
    const textHeight = Math.max(labelLines.length, detailOffset + detailLines.length) * lineHeight;
    const baseline = area.bottom + 1.1 * rem;
    const texts = [
      createTextLines({ class: "label", x: 0, y: baseline }, labelLines, lineHeight),
      createTextLines({ class: "detail", x: chartWidth, y: baseline + detailOffset * lineHeight, "text-anchor": "end" }, detailLines, lineHeight),
    ];
    const y = hasColumns ? baseline - 0.3 * rem : area.bottom + textHeight + 0.7 * rem;
    area.bottom += textHeight + (hasColumns ? 0.45 : 1.4) * rem;
    return { ...mark, y, texts };
  });
}

function renderInterval({ x, y, texts }, area) {
  const [low, center, high] = x.map(area.scaleX);
  return {
    shapes: [createSvg("line", { class: "interval", x1: low, x2: high, y1: y, y2: y })],
    overlays: [createSvg("circle", { class: "marker", cx: center, cy: y, r: 6.5 }), ...texts],
  };
}

function renderHandle(mark, area) {
  const boundaryX = area.scaleX(mark.x);
  const handleX = clamp(boundaryX, area.left, area.right); // stays visible when the boundary is outside the axis
  const attributes = {
    class: "handle", role: "slider", tabindex: 0, "data-handle": mark.field, "aria-valuetext": mark.label,
    "aria-label": mark.field === "upper" ? "Upper boundary" : "Boundary",
    "aria-valuemin": 0, "aria-valuemax": mark.stops.length - 1, "aria-valuenow": mark.stopIndex,
  };
  return {
    shapes: [createSvg("line", { class: "boundary", x1: boundaryX, x2: boundaryX, y1: area.top + 0.1 * area.rem, y2: area.bottom })],
    overlays: [
      createSvg("circle", { ...attributes, cx: handleX, cy: area.bottom, r: 0.45 * area.rem }),
      area.createLabel(mark.label, handleX, area.top - 0.2 * area.rem),
    ],
  };
}

const RENDERERS = {
  area: renderArea, band: renderBand, handle: renderHandle, interval: renderInterval,
  line: renderLine, point: renderPoint, rule: renderRule, statistic: renderStatistic,
};

export const renderMark = (mark, area) => RENDERERS[mark.kind](mark, area);

// Morphs the line that has `startY` from that shape to its own.
export function animateChart(root, chart, area) {
  for (const animation of root.getAnimations({ subtree: true })) animation.cancel();
  const mark = chart.marks.find(({ startY }) => startY);
  if (!mark || reducedMotionQuery.matches) return;
  const shapes = [{ x: mark.x, y: mark.startY }, mark];
  $(".line.filled", root).animate({ d: shapes.map((shape) => `path("${area.buildLinePath(shape)}")`) }, TRANSITION);
  $(".fill", root).animate({ d: shapes.map((shape) => `path("${area.buildAreaPath(shape)}")`) }, TRANSITION);
  $(".area", root).animate({ opacity: [0, 0, 1] }, TRANSITION);
}
