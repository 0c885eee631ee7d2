// The active view, and its synchronization with the tabs and the URL.

import { buildLink, fetchJson } from "./api.js";
import { $, $$, setText } from "./dom.js";
import { fillForm } from "./forms.js";
import { renderResults } from "./results.js";
import { View } from "./view.js";

const URL_DEBOUNCE_MS = 150; // browsers rate-limit the History API

export const views = Object.create(null); // by name
export let activeView;
let lastNavigationId = 0; // lets a slow navigation detect that a later one has superseded it
let urlTimer;
let lastHash; // if `location.hash` differs, the user changed it and a hashchange event is pending

export function setBanner(message = "") {
  setText($("#banner"), message);
  $("#banner").hidden = !message;
}

export function updateUrl() {
  clearTimeout(urlTimer);
  if (!activeView || location.hash !== lastHash) return;
  history.replaceState(null, "", `#${activeView.response.link}`);
  lastHash = location.hash;
}

function renderStatus() {
  const { status, banner, hasError, upload } = activeView;
  setText($("#status"), status);
  setBanner(banner);
  $("main").classList.toggle("stale", hasError);
  for (const button of $$("[data-needs-result]")) button.disabled = hasError;
  $("#copy-link").disabled = hasError || Boolean(upload);
}

function renderResult() {
  renderResults(activeView.response);
  clearTimeout(urlTimer);
  urlTimer = setTimeout(updateUrl, URL_DEBOUNCE_MS);
}

function activateView(view) {
  activeView = view;
  for (const { form } of Object.values(views)) form.hidden = form !== view.form;
  for (const tab of $$("[data-view]")) tab.setAttribute("aria-current", tab.dataset.view === view.name ? "page" : "false");
  $("main").classList.toggle("file", view === views.file);
  document.title = `${$(`[data-view=${view.name}]`).textContent} · betabayes`;
  renderStatus();
  renderResult();
}

function pushView(view) {
  if (activeView) {
    history.pushState(null, "", `#${view.response.link}`);
    lastHash = location.hash;
    scrollTo(0, 0);
  }
  activateView(view);
}

// Opens a view in its previous state, with `fields` overwritten if they are given.
export async function navigateToView(viewName, fields) {
  const view = views[viewName];
  const navigationId = ++lastNavigationId;
  if (!view.response) {
    const state = await view.fetchSavedState();
    if (navigationId !== lastNavigationId) return;
    if (state.response.message) return setBanner(state.response.message);
    view.restoreState(state);
  }
  if (view === activeView && !fields) return;
  updateUrl();
  if (fields) {
    fillForm(view.form, fields);
    view.requestUpdate();
  }
  pushView(view);
}

// Opens a file in a view with default settings. Returns the response, which may be an error.
export async function navigateToFile(upload, isCancelled) {
  const analysis = new Map(upload.fields).get("analysis");
  let view = views.file;
  let state;
  if (analysis === "rate" || analysis === "compare") {
    const counts = await fetchJson(`file/counts?${new URLSearchParams(upload.fields)}`, upload.file);
    if (counts.message) return counts;
    view = views[counts.view];
    const defaults = await fetchJson("view", buildLink(view.name));
    const fields = Object.entries({ ...defaults.fields, ...counts.fields }).flatMap(([name, texts]) => texts.map((text) => [name, text]));
    state = { response: await view.fetchEndpoint("view", [...fields, ...counts.context]), context: counts.context };
  } else {
    const defaults = $$("input:not([type])", view.form).map(({ name, defaultValue }) => [name, defaultValue]);
    state = { response: await view.fetchEndpoint("view", defaults, upload) };
  }
  if (state.response.message || isCancelled()) return state.response;
  if (view === views.file) {
    view.upload = upload;
    view.form.reset();
    view.form.elements.shown.value = analysis;
    const textContent = $(`#picker [name=analysis] [value=${analysis}]`).dataset.tab;
    Object.assign($("[data-view=file]"), { hidden: false, textContent });
  }
  lastNavigationId++;
  updateUrl();
  view.restoreState(state);
  pushView(view);
  return state.response;
}

export async function navigateToUrl() {
  clearTimeout(urlTimer);
  lastHash = location.hash;
  const navigationId = ++lastNavigationId;
  const link = location.hash.slice(1) || undefined;
  if (link && link === views.file.response?.link) return activateView(views.file);
  const state = await (views[new URLSearchParams(link).get("view")] ?? views.explore).fetchSavedState(link);
  if (navigationId !== lastNavigationId) return;
  const { message, field, view: viewName } = state.response;
  if (message) {
    if (!activeView) await navigateToView("explore");
    clearTimeout(urlTimer); // keeps the invalid link in the address bar, so that the user can correct it
    return setBanner(field ? `This link has an invalid ${field}: ${message}` : message);
  }
  views[viewName].restoreState(state);
  activateView(views[viewName]);
}

export function initNavigation() {
  for (const view of $$("#controls form").map((form) => new View(form))) {
    views[view.name] = view;
    view.addEventListener("status", () => view === activeView && renderStatus());
    view.addEventListener("result", () => view === activeView && renderResult());
  }
  addEventListener("hashchange", navigateToUrl);
}
