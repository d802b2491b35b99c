import { h } from "../dom.js";
import { accountOf, bytes, duration, moment, nameOf, outcomes } from "../format.js";
import { badge, card, empty, facts, heading, link, notice, table } from "../parts.js";
import { to } from "../route.js";
import { runTime } from "./job.js";

/** @import {Output, TaskDetail} from "../types.js" */

/** @param {TaskDetail} view @param {number} now */
export function task(view, now) {
  const account = accountOf(view.job);
  const tone = view.state === "failed" || view.outlook === "blocked" ? "bad" : view.outlook === "stalled" ? "warn" : "busy";
  return [
    heading(view.name, {
      crumbs: [link(to("jobs"), "Jobs"), link(to("job", { id: view.job }), nameOf(view.job))],
      badges: [badge(view.state), view.outlook && view.outlook !== "moving" && badge(view.outlook)], about: view.displayName,
    }),
    view.why && notice(tone, view.state === "failed" ? "Why it failed" : "Why it waits", view.why),
    h("div", { class: "card" }, facts([
      ["Command line", h("code", {}, view.commandLine), true],
      ["Created", moment(view.created)],
      ["Last started", view.started && moment(view.started)],
      ["Ran for", runTime(view, now)],
      ["Exit code", view.exitCode],
      ["Retries", view.retries || ""],
      ["Requeues", view.requeues || ""],
      ["Node", view.node && h("code", {}, view.node)],
      ["Depends on", view.dependsOn.join(", "), true],
    ])),
    view.node && h("div", { class: "halves" }, outputCard("Standard output", view.stdout), outputCard("Standard error", view.stderr)),
    view.attempts.length > 0 && card("Attempts", null, table("Attempts", view.attempts, [
      ["Started", ({ start, end }) => {
        const margin = Math.max(1000, end - start);
        return link(to("timeline", { scope: account, from: start - margin, to: end + margin }), moment(start));
      }],
      ["Outcome", (attempt) => badge(outcomes[attempt.counts.indexOf(1)])],
      ["Pool", (attempt) => attempt.pool],
      ["Zone", (attempt) => attempt.zone],
      ["Node", (attempt) => h("code", {}, attempt.node)],
      ["Ran for", (attempt) => duration(attempt.end - attempt.start), "number"],
    ])),
  ];
}

/** A terminal's colour codes, which would only be noise here. */
const colourCodes = /\x1b\[[\d;]*m/g;

/** @param {string} title @param {Output} output */
function outputCard(title, { text, size, omitted, problem }) {
  return card(title, size > 0 && h("span", { class: "muted" }, omitted ? `The last ${bytes(size - omitted)} of ${bytes(size)}` : bytes(size)),
    text
      ? h("div", { class: "output", role: "group", "aria-label": title, tabindex: 0 }, h("pre", {}, text.replace(colourCodes, "")))
      : problem ? empty("It cannot be read just now.", problem) : h("p", { class: "padded muted" }, "Nothing was printed."));
}
