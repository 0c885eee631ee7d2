// The light or dark theme, which follows the system's until the user switches it.

import { $ } from "./dom.js";
import { loadValue, saveValue } from "./storage.js";

const { dataset } = document.documentElement;
dataset.theme = loadValue("localStorage", "theme") ?? "";

$("#theme").addEventListener("click", () => {
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  saveValue("localStorage", "theme", dataset.theme);
});
