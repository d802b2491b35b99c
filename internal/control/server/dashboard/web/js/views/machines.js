import { bytes, number } from "../format.js";
import { badge, card, pager, table } from "../parts.js";

/** @import {Machine, Page} from "../types.js" */

/** The joined machines, with what their nodes take of what they offer. @param {Page<Machine>} machines */
export function machineCard(machines) {
  return machines.total > 0 && card("Machines", false, table("Joined machines", machines.items, [
    ["Machine", (m) => m.name],
    ["State", (m) => [badge(m.state === "offline" ? "down" : m.state, m.state), m.drained && m.state === "offline" && badge("drained")]],
    ["Region", (m) => m.location],
    ["Zone", (m) => m.zone ?? ""],
    ["Nodes", (m) => number(m.nodes), "number"],
    ["Tasks", (m) => number(m.runningTasks), "number"],
    ["Cores", (m) => `${number(m.reserved.cores ?? 0)} of ${number(m.cores)}`, "number"],
    ["Memory", (m) => `${m.reserved.memory ? bytes(m.reserved.memory) : 0} of ${bytes(m.memory)}`, "number"],
    ["GPUs", (m) => m.gpus ? `${number(m.reserved.gpus ?? 0)} of ${number(m.gpus)}` : "", "number"],
    ["Address", (m) => m.address ?? ""],
    ["Version", (m) => m.version],
  ]), pager(machines, "machines", "machines"));
}
