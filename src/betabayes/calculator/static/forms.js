// The forms, which hold each view's state: their values, errors, linked inputs, sliders and presets.

import { config } from "./api.js";
import { $, $$, createHtml } from "./dom.js";

export const findInputs = (form, name) => $$(`[name="${name}"]`, form);
export const notifyChange = (form) => form.dispatchEvent(new Event("input"));

// Sets the value and dispatches the event that typing would.
export function setInputValue(input, text) {
  input.value = text;
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

// `data-when="name=a|b"` shows an element only while the field has one of these values.
export function showConditionalFields(form) {
  for (const element of $$("[data-when]", form)) {
    element.hidden = !element.dataset.when.split(" ").every((condition) => {
      const [name, values] = condition.split("=");
      return values.split("|").includes(form.elements[name].value);
    });
  }
}

// `fields` maps each name to a list of texts. Listeners of "beforefill" create the rows of repeated fields.
export function fillForm(form, fields) {
  form.dispatchEvent(new CustomEvent("beforefill", { detail: fields }));
  for (const [name, texts] of Object.entries(fields)) {
    findInputs(form, name).forEach((input, row) => {
      if (input.type === "radio" || input.type === "checkbox") input.checked = texts.includes(input.value);
      else input.value = texts[row] ?? "";
    });
  }
  form.dispatchEvent(new Event("afterfill"));
  showConditionalFields(form);
}

// Replaces the form's error message. Returns false if the error refers to no visible field.
export function showFieldError(form, { message, field, row } = {}) {
  for (const input of $$("[aria-invalid]", form)) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
  $(".error", form)?.remove();
  const input = field && findInputs(form, field)[row];
  const container = input?.closest(".field");
  if (!container) return false;
  const id = `${form.id}-error`;
  container.append(createHtml("p", { class: "error", role: "alert", id }, message));
  input.setAttribute("aria-invalid", "true");
  input.setAttribute("aria-describedby", id);
  return true;
}

// Linked inputs. `data-mode="name=value"` sets a hidden field that tells the server which inputs were edited
// last. The server derives the others, as rounded text and as exact text.

function isDerived(input) {
  const [name, value] = input.dataset.mode.split("=");
  return input.form.elements[name].value !== value;
}

// Skips inputs that the user has edited since the request was sent. An input without a mode only gets a default.
export function setDerivedFields(form, { derivedFields, exactFields }) {
  for (const [name, text] of Object.entries(derivedFields)) {
    const input = form.elements[name];
    if (input.dataset.mode ? !isDerived(input) : input.value || input === document.activeElement) continue;
    input.value = text;
    input.dataset.exact = exactFields[name] ?? "";
  }
}

function initLinkedInputs() {
  for (const input of $$("[data-mode]")) {
    const [name, value] = input.dataset.mode.split("=");
    input.addEventListener("input", () => {
      if (!isDerived(input)) return;
      input.form.elements[name].value = value;
      for (const other of $$(`[data-mode="${input.dataset.mode}"]`, input.form)) {
        if (other !== input && other.dataset.exact) other.value = other.dataset.exact;
      }
    });
  }
  // The probability between two values is always derived, and the server suggests the upper value.
  const { elements } = $("#explore");
  $("#tail").addEventListener("input", ({ target }) => {
    if (target.value === "between") [elements.cut.value, elements.upper.value] = ["value", ""];
  });
  for (const type of ["input", "afterfill"]) {
    $("#explore").addEventListener(type, () => (elements.probability.readOnly = elements.tail.value === "between"));
  }
}

export function setSliders(form, indices) {
  for (const slider of $$("[data-field]", form)) {
    slider.value = indices[slider.dataset.field];
    slider.setAttribute("aria-valuetext", form.elements[slider.dataset.field].value);
  }
}

function initSliders() {
  for (const slider of $$("[data-field]")) {
    const texts = config.sliderStops[slider.dataset.field];
    slider.max = texts.length - 1;
    slider.addEventListener("input", (event) => {
      event.stopPropagation();
      setInputValue(slider.form.elements[slider.dataset.field], texts[slider.value]);
    });
  }
}

// Each option's value is "alpha,beta".
function initPresets() {
  for (const select of $$(".presets")) {
    select.addEventListener("input", () => {
      const [alpha, beta] = select.value.split(",");
      fillForm(select.form, { alpha: [alpha], beta: [beta], ...(select.form.elements.given && { given: ["shapes"] }) });
      select.value = "";
    });
  }
}

export function initForms() {
  for (const slot of $$("[data-template]")) slot.replaceWith($(`#${slot.dataset.template}`).content.cloneNode(true));
  for (const form of document.forms) form.addEventListener("input", () => showConditionalFields(form));
  initSliders();
  initLinkedInputs();
  initPresets();
}
