// The pinned curves of the Explore view. Each is a `pin` field, "alpha,beta,color index".

import { config } from "./api.js";
import { $, createHtml, findUnusedColorIndex, getSeriesColor } from "./dom.js";
import { findInputs, notifyChange } from "./forms.js";

const form = $("#explore");
const getPins = () => findInputs(form, "pin").map((input) => input.value);

function setPins(texts) {
  const items = texts.map((text, index) => {
    const [alpha, beta, colorIndex] = text.split(",");
    const name = `Beta(${alpha}, ${beta})`;
    const button = createHtml("button", { type: "button", "aria-label": `Unpin ${name}` }, `${name} ×`);
    button.addEventListener("click", () => {
      setPins(texts.toSpliced(index, 1));
      $("#pin").focus();
      notifyChange(form);
    });
    const input = createHtml("input", { type: "hidden", name: "pin", value: text });
    return createHtml("li", { "data-color": getSeriesColor(colorIndex) }, button, input);
  });
  $("#pins").replaceChildren(...items);
  $("#pin-controls").disabled = texts.length >= config.limits.maxPins;
}

export function pinCurve({ alpha, beta }) {
  const pins = getPins();
  if (pins.some((text) => text.startsWith(`${alpha},${beta},`))) return;
  setPins([...pins, `${alpha},${beta},${findUnusedColorIndex(pins.map((text) => text.split(",")[2]), 1)}`]);
  notifyChange(form);
}

export function initPins() {
  form.addEventListener("beforefill", ({ detail }) => detail.pin && setPins(detail.pin));
}
