// The tosses of the Update view: by hand, or of the simulated coin, with undo.

import { buildLink, fetchJson } from "./api.js";
import { $, $$, createHtml } from "./dom.js";
import { notifyChange } from "./forms.js";

const MAX_VISIBLE_TOSSES = 11;
const COUNT_PATTERN = /^(\d*|[1-9]\d{0,2}(,\d{3})+)$/;
const NO_DATA = { successes: "0", failures: "0" };

const form = $("#update");
const { elements } = form;
const undoStack = []; // each entry has a `state`, and the latest `tosses` that produced it, as H and T
let getAxisLimits;
let pendingAction = Promise.resolve(); // actions run in order, since a simulated toss waits for the server

// `coin` is the seed of the simulated coin, and is empty unless all the counts are its tosses.
const getState = () => Object.fromEntries(["successes", "failures", "coin"].map((name) => [name, elements[name].value]));
const incrementCount = (text) => (COUNT_PATTERN.test(text.trim()) ? String(Number(text.replaceAll(",", "")) + 1) : text);
const createSeed = () => String(crypto.getRandomValues(new Uint32Array(1))[0]);

function recordState(newTosses) {
  const state = getState();
  const last = undoStack.at(-1);
  if (JSON.stringify(state) !== JSON.stringify(last?.state)) {
    undoStack.push({ state, tosses: newTosses ? ((last?.tosses ?? "") + newTosses).slice(-MAX_VISIBLE_TOSSES) : "" });
  }
  $("#coins").replaceChildren(...[...undoStack.at(-1).tosses].map((toss) => createHtml("span", { "data-outcome": toss }, toss)));
  $("#undo").disabled = undoStack.length < 2;
  elements.reveal.disabled = !state.coin;
  elements.reveal.checked &&= Boolean(state.coin);
}

// After a toss, the server draws the `previous` posterior too, and keeps the `axes` if it can.
function setState(changes, newTosses) {
  const previous = getState();
  for (const [name, text] of Object.entries(changes)) elements[name].value = text;
  elements.reveal.checked &&= previous.coin === elements.coin.value;
  recordState(newTosses);
  elements.previous.value = newTosses ? `${previous.successes} ${previous.failures}` : "";
  elements.axes.value = newTosses ? getAxisLimits() : "";
  notifyChange(form);
}

function tossByHand(name) {
  setState({ [name]: incrementCount(elements[name].value), coin: "" }, name === "successes" ? "H" : "T");
}

const createCoin = () => setState({ ...NO_DATA, coin: createSeed() });

async function tossCoin(count) {
  const isNewCoin = !elements.coin.value;
  if (isNewCoin) createCoin();
  const state = getState();
  const { tosses, successes, failures } = await fetchJson("toss", buildLink("update", Object.entries({ ...state, count })));
  if (!tosses) return notifyChange(form); // the view's own request shows the error
  if (JSON.stringify(state) === JSON.stringify(getState())) setState({ successes, failures }, tosses);
}

function undoChange() {
  if (undoStack.length > 1) undoStack.pop();
  setState(undoStack.at(-1).state);
}

function addAction(selector, action) {
  for (const button of $$(selector)) {
    button.addEventListener("click", () => {
      pendingAction = pendingAction.then(() => {
        recordState();
        return action(button.dataset);
      });
    });
  }
}

// `getLimits` returns the `axisLimits` of the view's last response.
export function initTosses(getLimits) {
  getAxisLimits = getLimits;
  addAction("[data-toss]", ({ toss }) => tossByHand(toss));
  addAction("[data-toss-count]", ({ tossCount }) => tossCoin(tossCount));
  addAction("#new-coin", createCoin);
  addAction("#clear", () => setState(NO_DATA));
  addAction("#undo", undoChange);
  form.addEventListener("afterfill", () => {
    elements.previous.value = elements.axes.value = "";
    recordState();
  });
  const handleEdit = ({ target }) => {
    if (target === form || target === elements.reveal) return;
    elements.previous.value = elements.axes.value = "";
    if (target.name in NO_DATA) elements.coin.value = "";
  };
  form.addEventListener("input", handleEdit, { capture: true });
  for (const name in NO_DATA) elements[name].addEventListener("change", () => recordState());
  // The shortcuts apply regardless of focus, since no input in this view accepts their letters.
  document.addEventListener("keydown", (event) => {
    if (form.hidden || $("#picker").open || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toUpperCase();
    const button = $$("[aria-keyshortcuts]", form).find((element) => element.getAttribute("aria-keyshortcuts") === key);
    if (!button) return;
    event.preventDefault();
    button.click();
  });
}
