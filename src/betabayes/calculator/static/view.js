// A view: its form, its requests, and whether its last result matches the form.

import { buildLink, fetchJson, RequestScheduler } from "./api.js";
import { fillForm, setDerivedFields, setSliders, showFieldError } from "./forms.js";
import { loadValue, saveValue } from "./storage.js";

const COUNT_FIELDS = ["successes", "failures", "trials"];

// Dispatches "result" when `response` changes, and "status" when `status`, `error` or `banner` may have.
export class View extends EventTarget {
  response; // the last successful response
  context = []; // the [name, text] pairs that describe the file behind the counts, until these are edited
  upload; // for the view of a whole file: the `file`, and the picker's `fields`
  status = ""; // explains why the results are stale, if they are
  hasError = false;
  banner = ""; // an error that belongs to no field
  #pendingResult; // resolvers, while the form has changes without a response
  #scheduler;

  constructor(form) {
    super();
    this.form = form;
    this.name = form.dataset.name ?? form.id;
    this.#scheduler = new RequestScheduler({
      fetchResponse: () => this.fetchEndpoint("view"),
      onResponse: (response, isCurrent) => this.#handleResponse(response, isCurrent),
      onTimeout: () => this.#setStatus("Computing…"),
    });
    let lastCounts;
    const getCounts = () => String(COUNT_FIELDS.map((name) => new FormData(form).getAll(name)));
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("afterfill", () => (lastCounts = getCounts()));
    form.addEventListener("input", () => {
      if (this.context.length && getCounts() !== lastCounts) this.context = [];
      this.requestUpdate();
    });
  }

  fetchEndpoint(endpoint, fields = [...new FormData(this.form), ...this.context], upload = this.upload) {
    if (!upload) return fetchJson(endpoint, buildLink(this.name, fields));
    return fetchJson(`file/${endpoint}?${buildLink(this.name, [...upload.fields, ...fields])}`, upload.file);
  }

  // Returns the response for `link`, or for the link that this tab last stored, or for the defaults.
  async fetchSavedState(link) {
    const saved = loadValue("sessionStorage", this.name);
    const context = saved && (!link || link === saved.link) ? saved.context : [];
    const query = [link ?? saved?.link ?? buildLink(this.name), new URLSearchParams(context)].join("&");
    const response = await fetchJson("view", query);
    if (response.message && !link && saved) return { response: await fetchJson("view", buildLink(this.name)), context: [] };
    return { response, context };
  }

  requestUpdate() {
    this.#pendingResult ??= Promise.withResolvers();
    this.#scheduler.scheduleRequest();
  }

  // Resolves to the response for the form's current values, or to undefined if they have an error.
  async waitForResult() {
    await this.#pendingResult?.promise;
    return this.hasError ? undefined : this.response;
  }

  restoreState({ response, context = [] }) {
    this.#scheduler.discardPendingRequests();
    this.context = context;
    fillForm(this.form, response.fields);
    this.#handleResponse(response, true);
  }

  #setStatus(text) {
    this.status = text;
    this.dispatchEvent(new Event("status"));
  }

  // `isCurrent` is true if the form has not changed since the request was sent.
  #handleResponse(response, isCurrent) {
    if (!response.message) {
      this.response = response;
      setDerivedFields(this.form, response);
      if (isCurrent) setSliders(this.form, response.sliderIndices);
      if (!this.upload) saveValue("sessionStorage", this.name, { link: response.link, context: this.context });
      this.dispatchEvent(new Event("result"));
    }
    if (!isCurrent) return;
    this.hasError = Boolean(response.message);
    this.banner = showFieldError(this.form, response) ? "" : (response.message ?? "");
    this.#setStatus(this.hasError ? "Showing the last valid input." : "");
    this.#pendingResult?.resolve();
    this.#pendingResult = undefined;
  }
}
