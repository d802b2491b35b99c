// The bar and the banner around every view.

import { find, h, update } from "./dom.js";
import { badge } from "./parts.js";

/** @param {string} section */
export function markSection(section) {
  for (const tab of document.querySelectorAll("[data-section]")) {
    tab.ariaCurrent = tab.getAttribute("data-section") === section ? "page" : null;
  }
}

/** @param {import("./types.js").Reply} reply */
export function showEngine({ version, faults, holder }) {
  update(find("#version"), `Engine ${version}`);
  const scope = holder.accounts.length ? holder.accounts.join(", ") : "every account";
  update(find("#holder"), h("span", { "data-tip": `Signed in as ${holder.name || "the engine's token"}\n${holder.role} in ${scope}`, tabindex: 0 },
    holder.name ? `${holder.name} · ${holder.role}` : holder.role));
  update(find("#faults"), faults);
  find("#faults").hidden = faults === 0;
}

/** Both are live regions, so they are left alone unless their words change. @param {"Live" | "Paused" | "Waiting" | "Offline"} state @param {string} trouble */
export function showConnection(state, trouble = "") {
  update(find("#connection"), badge({ Live: "idle", Paused: "paused", Waiting: "stalled", Offline: "down" }[state], state));
  update(find("#trouble"), trouble);
  update(find("#pause"), state === "Paused" ? "Resume" : "Pause");
  find("main").classList.toggle("stale", state === "Offline" || state === "Waiting");
}
