// Pointer and keyboard input on the first chart: the handles of the shaded region, and the hover readout.

import { $, clamp } from "./dom.js";
import { getFirstChart } from "./results.js";

const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity };
const HIT_MARGIN = 14; // pixels around the plot area, which cover a handle
const READOUT_OFFSET = 14;

const container = $("#charts");
const getHandles = () => getFirstChart().chart.marks.filter((mark) => mark.kind === "handle");

// Returns the pointer's x in the chart's pixels, and whether it is over the plot area.
function locatePointer({ clientX, clientY }) {
  const { area, root } = getFirstChart();
  const bounds = root.getBoundingClientRect();
  const [x, y] = [clientX - bounds.left, clientY - bounds.top];
  return { x, isInside: x >= area.left - HIT_MARGIN && x <= area.right + HIT_MARGIN && y >= area.top && y <= area.bottom + HIT_MARGIN };
}

function findNearest(items, getCoordinate, x) {
  const getDistance = (item) => Math.abs(getFirstChart().area.scaleX(getCoordinate(item)) - x);
  return items.reduce((nearest, item) => (getDistance(item) < getDistance(nearest) ? item : nearest));
}

// `onMove` receives a handle's field and the text of its new stop. Each stop is [coordinate, text].
export function initHandles(onMove) {
  let draggedField;

  // Two handles cannot meet or cross.
  function moveHandle(field, getIndex) {
    const handles = getHandles();
    const handle = handles.find((mark) => mark.field === field);
    if (!handle) return;
    const minIndex = handle === handles[1] ? handles[0].stopIndex + 1 : 0;
    const maxIndex = handle === handles[0] && handles[1] ? handles[1].stopIndex - 1 : Infinity;
    handle.stopIndex = clamp(clamp(getIndex(handle), minIndex, maxIndex), 0, handle.stops.length - 1);
    onMove(field, handle.stops[handle.stopIndex][1]);
  }

  function dragHandle(event) {
    moveHandle(draggedField, ({ stops }) => stops.indexOf(findNearest(stops, ([coordinate]) => coordinate, locatePointer(event).x)));
  }

  container.addEventListener("pointerdown", (event) => {
    const { x, isInside } = locatePointer(event);
    if (!getHandles().length || event.button || !isInside) return;
    draggedField = findNearest(getHandles(), (mark) => clamp(mark.x, 0, 1), x).field;
    container.setPointerCapture(event.pointerId);
    if (event.pointerType !== "touch") dragHandle(event); // a touch may start a scroll
  });
  container.addEventListener("pointermove", (event) => {
    container.classList.toggle("draggable", getHandles().length > 0 && locatePointer(event).isInside);
    if (draggedField && container.hasPointerCapture(event.pointerId)) dragHandle(event);
  });
  container.addEventListener("lostpointercapture", () => (draggedField = undefined));
  container.addEventListener("keydown", (event) => {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    moveHandle(event.target.dataset.handle, ({ stopIndex }) => stopIndex + KEY_STEPS[event.key]);
  });
}

// `fetchReadout` resolves to the stops of the current chart. Each is [x coordinate, y coordinate, text].
export function initReadout(fetchReadout) {
  const [box, marker] = [$("#readout"), $("#readout-marker")];
  const readoutsByChart = new WeakMap();
  let lastEvent;

  function hideReadout() {
    lastEvent = undefined;
    box.hidden = marker.hidden = true;
  }

  async function showReadout(event) {
    const { chart, area, root } = getFirstChart();
    const { x: pointerX, isInside } = locatePointer(event);
    if (!isInside || event.buttons || !chart.hasReadout) return hideReadout();
    lastEvent = event;
    if (!readoutsByChart.has(chart)) readoutsByChart.set(chart, fetchReadout());
    const stops = await readoutsByChart.get(chart);
    if (event !== lastEvent || !stops?.length) return;
    const [x, y, text] = findNearest(stops, ([coordinate]) => coordinate, pointerX);
    const bounds = root.getBoundingClientRect();
    const [left, top] = [bounds.left + area.scaleX(x), bounds.top + area.scaleY(Math.min(y, 1))];
    box.textContent = text;
    box.hidden = marker.hidden = false;
    marker.style.translate = `${left}px ${top}px`;
    const boxLeft = x > 0.5 ? left - READOUT_OFFSET - box.offsetWidth : left + READOUT_OFFSET;
    box.style.translate = `${boxLeft}px ${Math.max(bounds.top + area.top, top - box.offsetHeight - READOUT_OFFSET)}px`;
  }

  container.addEventListener("pointermove", showReadout);
  container.addEventListener("click", showReadout); // a tap
  container.addEventListener("pointerleave", hideReadout);
  container.addEventListener("redraw", hideReadout);
  addEventListener("scroll", hideReadout);
}
