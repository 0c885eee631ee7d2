// Entry point: connects the buttons to the active view.

import { initArms } from "./arms.js";
import { $$ } from "./dom.js";
import { downloadBlob, downloadCharts } from "./export.js";
import { initForms, setInputValue } from "./forms.js";
import { activeView, initNavigation, navigateToFile, navigateToUrl, navigateToView, setBanner, updateUrl, views } from "./navigation.js";
import { initPicker, reopenPicker } from "./picker.js";
import { initPins, pinCurve } from "./pins.js";
import { initHandles, initReadout } from "./pointer.js";
import { initTosses } from "./tosses.js";

const COPY_FEEDBACK_MS = 1200;

const wrapFields = (fields) => Object.fromEntries(Object.entries(fields).map(([name, text]) => [name, [text]]));

function addClickHandler(selector, handler) {
  for (const button of $$(selector)) button.addEventListener("click", () => handler(button));
}

// `handler` gets the response for the form's current values, and does not run if these have an error.
function addResultHandler(selector, handler) {
  addClickHandler(selector, async (button) => {
    const view = activeView;
    const response = await view.waitForResult();
    if (response && view === activeView) handler(response, button);
  });
}

async function copyToClipboard(button, text) {
  button.dataset.label ??= button.textContent;
  button.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Not allowed");
  setTimeout(() => (button.textContent = button.dataset.label), COPY_FEEDBACK_MS);
}

async function downloadReport({ view }, button) {
  button.setAttribute("aria-busy", "true");
  const { html, message } = await activeView.fetchEndpoint("report");
  button.removeAttribute("aria-busy");
  if (message) setBanner(message);
  else downloadBlob(new Blob([html], { type: "text/html" }), `betabayes-${view === "file" ? "report" : view}.html`);
}

initForms();
initPins();
initArms();
initTosses(() => views.update.response.axisLimits);
initNavigation();
initPicker(navigateToFile);
addClickHandler("[data-view]", ({ dataset }) => navigateToView(dataset.view));
addClickHandler("#change-columns", () => reopenPicker(views.file.upload));
await navigateToUrl();

initHandles((field, text) => setInputValue(views.explore.form.elements[field], text));
initReadout(async () => (await activeView.fetchEndpoint("readout")).readout);
addResultHandler("[data-target-view]", ({ shapeFields }, { dataset }) =>
  navigateToView(dataset.targetView, wrapFields({ ...shapeFields, ...(dataset.targetView === "explore" && { given: "shapes" }) })),
);
addResultHandler("#how-much-longer", ({ planFields }) => navigateToView("plan", wrapFields(planFields)));
addResultHandler("[data-save]", ({ view }, { dataset }) => downloadCharts(view, dataset.save));
addResultHandler("#save-report", downloadReport);
addResultHandler("[data-copy]", (response, button) => copyToClipboard(button, response[button.dataset.copy]));
addResultHandler("#pin", ({ shapeFields }) => pinCurve(shapeFields));
addResultHandler("#copy-link", (_, button) => {
  updateUrl();
  copyToClipboard(button, location.href);
});
