// Requests to the server. A response has either results or an error `message`.

export async function fetchJson(path, body) {
  try {
    const response = await fetch(`api/${path}`, body === undefined ? {} : { method: "POST", body });
    return await response.json();
  } catch {
    return { message: "The server does not respond. Restart it with: betabayes calculator", isOffline: true };
  }
}

export const config = await fetchJson("config");

// `fields` is a list of [name, text] pairs.
export const buildLink = (viewName, fields = []) => String(new URLSearchParams([["format", config.linkFormat], ...fields, ["view", viewName]]));

const SLOW_REQUEST_TIMEOUT_MS = 250;
const RETRY_INTERVAL_MS = 1000;
const MAX_PENDING_REQUESTS = 2; // all views share the browser's six connections

// Sends one view's requests. Changes made during a request are coalesced into the next one, which is sent
// when the response arrives or the timeout expires. Responses that arrive out of order are discarded.
// While the server is offline, the latest request is repeated.
export class RequestScheduler {
  #lastSentId = 0;
  #lastReceivedId = 0;
  #pendingCount = 0;
  #isDirty = false;
  #isWaiting = false;
  #timer;

  constructor({ fetchResponse, onResponse, onTimeout }) {
    Object.assign(this, { fetchResponse, onResponse, onTimeout });
  }

  scheduleRequest() {
    this.#isDirty = true;
    this.#sendRequest();
  }

  discardPendingRequests() {
    clearTimeout(this.#timer);
    this.#lastReceivedId = ++this.#lastSentId;
    this.#isWaiting = this.#isDirty = false;
  }

  async #sendRequest() {
    if (!this.#isDirty || this.#isWaiting || this.#pendingCount >= MAX_PENDING_REQUESTS) return;
    const requestId = ++this.#lastSentId;
    this.#isDirty = false;
    this.#isWaiting = true;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#isWaiting = false;
      this.onTimeout();
      this.#sendRequest();
    }, SLOW_REQUEST_TIMEOUT_MS);

    this.#pendingCount++;
    const response = await this.fetchResponse();
    this.#pendingCount--;
    const isLatest = requestId === this.#lastSentId;
    if (isLatest) {
      clearTimeout(this.#timer);
      this.#isWaiting = false;
      if (response.isOffline) this.#timer = setTimeout(() => this.scheduleRequest(), RETRY_INTERVAL_MS);
    }
    if (requestId > this.#lastReceivedId) {
      this.#lastReceivedId = requestId;
      this.onResponse(response, isLatest && !this.#isDirty);
    }
    this.#sendRequest();
  }
}
