// The dialog in which the user previews a file, and selects its analysis, its columns and the reader's options.

import { config, fetchJson } from "./api.js";
import { $, $$, createHtml } from "./dom.js";
import { fillForm } from "./forms.js";

const dialog = $("#picker");
const form = $("form", dialog);
const submitButton = $(".primary", form);
let selectedFile;
let lastRequestId = 0;

const getUpload = () => ({ file: selectedFile, fields: [...new FormData(form), ["file", selectedFile.name]] });
const createOption = (value, text = value) => createHtml("option", { value }, text);

function createReaderField({ name, label, placeholder, choices, is_checkbox: isCheckbox }) {
  if (isCheckbox) return createHtml("label", { class: "checkbox" }, createHtml("input", { type: "checkbox", name }), label);
  const options = Object.entries({ "": "automatic", ...choices }).map((pair) => createOption(...pair));
  const input = choices ? createHtml("select", { name }, ...options) : createHtml("input", { name, placeholder });
  return createHtml("label", {}, createHtml("span", {}, label), input);
}

// Keeps the first option if it stands for no selection.
function setOptions(select, values) {
  const emptyOptions = $$("[data-empty]", select);
  select.replaceChildren(...emptyOptions, ...values.map((value) => createOption(value)));
}

function renderTable(columns, rows) {
  const selectedColumns = $$("[data-columns]", form).filter((select) => !select.closest("[hidden]")).map(({ value }) => value);
  const createRow = (tag, cells) =>
    createHtml("tr", {}, ...cells.map((text, index) => createHtml(tag, selectedColumns.includes(columns[index]) ? { class: "selected" } : {}, text)));
  $("#preview").replaceChildren(createHtml("table", {}, createRow("th", columns), ...rows.map((cells) => createRow("td", cells))));
}

// Marks the fields that the message names, and opens "More options" if it holds one.
function renderMessage({ message = "", options = [], summary = "", notes = [] }) {
  $("#file-error").textContent = message;
  $("#file-summary").replaceChildren(summary, ...notes.map((text) => createHtml("p", { class: "note" }, `Note: ${text}`)));
  for (const input of $$("[name]", form)) {
    input.setAttribute("aria-invalid", options.includes(input.name));
    if (options.includes(input.name)) input.closest("details")?.setAttribute("open", "");
  }
  $("[aria-invalid=true]", form)?.scrollIntoView({ block: "center" });
  submitButton.disabled = Boolean(message);
}

function renderPreview({ columns, rows, sheets, fields, arms = [], control }) {
  const previousControl = form.elements.control.value;
  for (const select of $$("[data-columns]", form)) setOptions(select, columns);
  setOptions(form.elements.sheet, sheets);
  setOptions(form.elements.control, arms);
  form.elements.sheet.closest("label").hidden = sheets.length < 2;
  const texts = { ...fields, control: arms.includes(previousControl) ? previousControl : control };
  fillForm(form, Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, [text]])));
  renderTable(columns, rows);
}

// Returns undefined if a later request superseded this one, or if the dialog was closed.
async function sendRequest(fetchResponse) {
  const requestId = ++lastRequestId;
  const isCancelled = () => requestId !== lastRequestId || !dialog.open;
  form.setAttribute("aria-busy", "true");
  const response = await fetchResponse(isCancelled);
  if (isCancelled()) return;
  form.setAttribute("aria-busy", "false");
  return response;
}

// With `shouldSuggest`, the server replaces a selection that the table does not have.
async function loadPreview(shouldSuggest, fields = getUpload().fields) {
  const query = new URLSearchParams([...fields, ...(shouldSuggest ? [["suggest", "yes"]] : [])]);
  const isTooLarge = selectedFile.size > config.limits.maxFileBytes;
  const response = await sendRequest(() => (isTooLarge ? { message: config.limits.fileSizeMessage } : fetchJson(`file/preview?${query}`, selectedFile)));
  if (!response) return;
  if (response.columns) renderPreview(response);
  renderMessage(response);
}

function showDialog(file) {
  selectedFile = file;
  form.reset();
  $("details", form).open = false;
  renderPreview({ columns: [], rows: [], sheets: [], fields: {} });
  renderMessage({ summary: "Reading…" });
  $("#file-name").textContent = file.name;
  if (!dialog.open) dialog.showModal();
}

async function openPicker(file) {
  if (!file) return;
  // A browser refuses to send a file that has changed on disk, so the page keeps a copy.
  const canCopy = file.size <= config.limits.maxFileBytes;
  showDialog(canCopy ? await file.arrayBuffer().then((buffer) => new File([buffer], file.name), () => file) : file);
  loadPreview(true);
}

export function reopenPicker({ file, fields }) {
  showDialog(file);
  setOptions(form.elements.control, [new Map(fields).get("control") ?? ""]);
  fillForm(form, Object.fromEntries(fields.map(([name, text]) => [name, [text]])));
  loadPreview(false, fields);
}

// `openUpload` receives the file with the picker's fields, and resolves to a response.
export function initPicker(openUpload) {
  $("#reader-fields").append(...config.readerFields.map(createReaderField));
  $("#open-file").addEventListener("click", () => $("#file").click());
  $("#file").addEventListener("change", ({ target }) => {
    openPicker(target.files[0]);
    target.value = "";
  });
  for (const eventType of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(eventType, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("drag-over", eventType === "dragover");
      if (eventType === "drop") openPicker(event.dataTransfer.files[0]);
    });
  }
  form.addEventListener("input", () => (submitButton.disabled = false));
  form.addEventListener("change", ({ target }) => loadPreview(["sheet", "encoding", "quotes"].includes(target.name)));
  $("#cancel").addEventListener("click", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const response = await sendRequest((isCancelled) => openUpload(getUpload(), isCancelled));
    if (response?.message) renderMessage(response);
    else if (response) dialog.close();
  });
}
