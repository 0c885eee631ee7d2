// The rows of arms in the Compare view. Each keeps its color when another is removed.

import { config } from "./api.js";
import { $, $$, createHtml, findUnusedColorIndex, getSeriesColor } from "./dom.js";
import { findInputs, notifyChange } from "./forms.js";

const DEFAULT_NAMES = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];

const form = $("#compare");
const container = $("#arms");
const getValues = (name) => findInputs(form, name).map((input) => input.value);

function addArm(name) {
  const row = $("#arm").content.firstElementChild.cloneNode(true);
  $("[name=arm]", row).value = name;
  $("[name=color]", row).value = findUnusedColorIndex(getValues("color"), 0);
  $("button", row).addEventListener("click", () => {
    const controlRow = container.children[form.elements.control.value];
    row.remove();
    refreshArms(Math.max(0, [...container.children].indexOf(controlRow)));
    $("#add-arm").focus();
    notifyChange(form);
  });
  container.append(row);
  return row;
}

// Updates the colors, labels, buttons and control selector after the rows change.
function refreshArms(controlIndex = form.elements.control.value) {
  const rows = [...container.children];
  rows.forEach((row, index) => {
    row.dataset.color = getSeriesColor($("[name=color]", row).value);
    for (const element of $$("[data-label]", row)) element.setAttribute("aria-label", `${element.dataset.label} arm ${index + 1}`);
    $("button", row).disabled = rows.length <= 2;
  });
  form.elements.control.replaceChildren(...getValues("arm").map((name, value) => createHtml("option", { value }, name)));
  form.elements.control.value = controlIndex;
  $("#add-arm").disabled = rows.length >= config.limits.maxArms;
}

export function initArms() {
  form.addEventListener("beforefill", ({ detail }) => {
    if (!detail.arm) return;
    container.replaceChildren();
    detail.arm.forEach(addArm);
    refreshArms(0);
  });
  form.addEventListener("afterfill", () => refreshArms());
  container.addEventListener("input", () => refreshArms());
  // A name is a textarea so that it wraps, but it has no line breaks.
  container.addEventListener("keydown", (event) => event.key === "Enter" && event.target.name === "arm" && event.preventDefault());
  $("#add-arm").addEventListener("click", () => {
    const usedNames = getValues("arm");
    const row = addArm([...DEFAULT_NAMES.slice(usedNames.length), ...DEFAULT_NAMES].find((name) => !usedNames.includes(name)));
    refreshArms();
    $("[name=arm]", row).select();
    notifyChange(form);
  });
}
