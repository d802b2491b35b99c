// Follows the system's colours until the reader chooses.

import { find } from "./dom.js";

const key = "batchhub-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

const other = () => ((localStorage.getItem(key) ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(key) ?? "";
  find("#theme").textContent = other() === "dark" ? "Dark theme" : "Light theme";
}

export function offerThemes() {
  system.addEventListener("change", apply);
  find("#theme").addEventListener("click", () => {
    localStorage.setItem(key, other());
    apply();
  });
  apply();
}
