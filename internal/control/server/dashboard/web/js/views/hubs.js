import { h } from "../dom.js";
import { accountOf, duration, nameOf, number, tally } from "../format.js";
import { empty, heading, link, pager, problem, table } from "../parts.js";
import { to } from "../route.js";

/** @import {Hub, Page, Queue} from "../types.js" */

export const statuses = ["pending", "running", "suspended", "completed", "failed", "terminated"];

/** @param {Page<Hub>} list */
export function hubs(list) {
  /** @param {Queue} queue */
  const queued = ({ length, wait }) => (length ? `${number(length)}, the oldest for ${duration(wait)}` : h("span", { class: "muted" }, "empty"));
  return [
    heading("Task hubs"),
    h("div", { class: "card" },
      list.total === 0 ? empty("No task hubs yet.", ["A ", h("code", {}, "batchhub_task_hub"), " runs durable orchestrations."]) : table("Task hubs", list.items, [
        ["Hub", (hub) => [link(to("hub", { id: hub.id }), nameOf(hub.id)), h("small", {}, `${accountOf(hub.id)} · ${hub.profile}`), hub.problems.map((text) => problem(text))]],
        ["Workers", (hub) => [hub.workers.length, hub.managed && `, of a target of ${hub.target}`]],
        ["Instance queue", (hub) => queued(hub.instanceQueue)],
        ["Activity queue", (hub) => queued(hub.activityQueue)],
        ["Orchestrations", (hub) => tally(statuses.map((status) => [status, hub.counts[status]])) || h("span", { class: "muted" }, "none"), "prose"],
      ]),
      pager(list, "hubs")),
  ];
}
