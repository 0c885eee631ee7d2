// Exports the charts as one PNG, or as one SVG with inline styles.

import { $, $$, createHtml, createSvg, setAttributes } from "./dom.js";

const STYLE_PROPERTIES = [
  "fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "stroke-linecap",
  "stroke-linejoin", "paint-order", "font-family", "font-size", "font-weight",
];
const MARGIN = 20;
const PNG_SCALE = 2;
const OBJECT_URL_LIFETIME_MS = 60_000;

function cloneWithInlineStyles(chart) {
  const clone = chart.cloneNode(true);
  clone.removeAttribute("style");
  const originals = $$("*", chart);
  $$("*", clone).forEach((element, index) => {
    const style = getComputedStyle(originals[index]);
    for (const name of STYLE_PROPERTIES) element.setAttribute(name, style.getPropertyValue(name));
  });
  return clone;
}

function createSvgBlob() {
  const size = { width: 0, height: MARGIN };
  const charts = $$("svg.chart").map((chart) => {
    const { width, height } = chart.getBoundingClientRect();
    const clone = setAttributes(cloneWithInlineStyles(chart), { x: MARGIN, y: size.height, width, height });
    size.width = Math.max(size.width, Math.ceil(width) + 2 * MARGIN);
    size.height += Math.ceil(height) + MARGIN;
    return clone;
  });
  const background = createSvg("rect", { ...size, fill: getComputedStyle($("#figure")).backgroundColor });
  const title = createSvg("title", {}, $("#headline").textContent);
  const root = createSvg("svg", { ...size, viewBox: `0 0 ${size.width} ${size.height}` }, title, background, ...charts);
  return new Blob([new XMLSerializer().serializeToString(root)], { type: "image/svg+xml" });
}

async function convertToPng(svgBlob) {
  const image = createHtml("img", { src: URL.createObjectURL(svgBlob) });
  await image.decode();
  const canvas = createHtml("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

export function downloadBlob(blob, fileName) {
  const link = createHtml("a", { href: URL.createObjectURL(blob), download: fileName });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), OBJECT_URL_LIFETIME_MS);
}

export async function downloadCharts(viewName, extension) {
  downloadBlob(extension === "png" ? await convertToPng(createSvgBlob()) : createSvgBlob(), `betabayes-${viewName}.${extension}`);
}
