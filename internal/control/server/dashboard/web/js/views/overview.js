import { h } from "../dom.js";
import { count, number, tally, toneOf, wordsFor } from "../format.js";
import { badge, card, empty, heading, legend, link, notice, pager, problem, scroller, stats } from "../parts.js";
import { to } from "../route.js";
import { jobTable, taskFigures } from "./jobs.js";
import { machineCard } from "./machines.js";

/** @import {NodeAbilities, Overview, Pool, Region, Zone} from "../types.js" */

/** A zone with more nodes than this has them drawn small. */
const few = 24;

/** @param {Overview} view */
export function overview({ regions, nodes, usable, tasks, jobs, machines, limited }) {
  if (regions.length === 0) {
    return [heading("Overview"), h("div", { class: "card" }, empty(limited ? "None of your accounts exists yet." : "This engine has no accounts yet.",
      ["Declare a ", h("code", {}, "batchhub_account"), " with a pool and a job, and run ", h("code", {}, "terraform apply"), "."])),
    machineCard(machines)];
  }
  return [
    heading("Overview", {
      aside: legend("Nodes", [["node good", "idle"], ["node busy", "running"], ["node changing", "starting"], ["node warn", "leaving"], ["node bad", "unusable"], ["node quiet", "offline"]]),
    }),
    stats([{ label: "Usable nodes", value: number(usable), note: `of ${number(nodes)}` }, ...taskFigures(tasks)]),
    regions.map(({ outage }) => outage && notice("bad", "Outage", outage)),
    regions.map(regionCard),
    machineCard(machines),
    card("Jobs", jobs.total > jobs.size && link(to("jobs"), `All ${count(jobs.total, "job")}`), jobTable(jobs.items)),
  ];
}

/** @param {Region} region */
function regionCard({ name, displayName, zones, downZones, outage, pools }) {
  // Nodes may be in no zone, or in one that the region has since lost.
  const columns = [...new Set([...zones, ...pools.items.flatMap((pool) => Object.keys(pool.zones))])];
  const down = (/** @type {string} */ zone) => downZones.includes(zone);
  const state = outage ? badge("down", "takes no calls") : downZones.length > 0 && badge("down", `${count(downZones.length, "zone")} down`);
  const grid = scroller(`Pools of ${displayName}`, h("table", {},
    h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Pool"),
      columns.map((zone) => h("th", { scope: "col", class: down(zone) && "down" }, zone ? `Zone ${zone}` : "No zone", down(zone) && badge("down"))))),
    h("tbody", {}, pools.items.map((pool) => h("tr", {}, poolCell(pool),
      columns.map((zone) => h("td", { class: down(zone) && "down" }, Object.hasOwn(pool.zones, zone) && zoneCell(pool.zones[zone], pool.slots))))))));
  const section = card([displayName, " ", displayName !== name && h("small", {}, name)],
    h("div", { class: "controls" }, state, pools.total > 0 && link(to("timeline", { scope: name }), "Timeline of this region")),
    pools.total ? grid : empty("No pools in this region."), pager(pools, "pools", `pools-${name}`));
  section.classList.add("region");
  return section;
}

/** @param {Pool} pool */
function poolCell(pool) {
  return h("th", { scope: "row" },
    link(to("timeline", { scope: pool.id }), pool.name), pool.state !== "steady" && badge(pool.state),
    h("small", {}, `${pool.account} · ${pool.vmSize} · ${count(pool.slots, "slot")} a node`),
    pool.state !== "deleting" && h("small", {}, `${number(pool.usable)} of ${count(pool.target, "node")} usable`),
    pool.problems.map((text) => problem(text)));
}

/** @param {Zone} zone @param {number} slots */
function zoneCell({ nodes, counts }, slots) {
  const hidden = Object.values(counts).reduce((a, b) => a + b) - nodes.length;
  return [
    h("div", { class: nodes.length > few ? "nodes many" : "nodes", "aria-hidden": "true" }, nodes.map(({ id, state, tasks, ...abilities }) =>
      h("span", { class: `node ${toneOf(state)}`, "data-tip": `${id}\n${wordsFor(state)}${tasks ? `, ${count(tasks, "task")}` : ""}${describeAbilities(abilities)}` },
        state === "running" && slots > 1 && nodes.length <= few && tasks))),
    h("p", {}, tally(Object.entries(counts)), hidden > 0 && ` (${number(hidden)} not drawn)`),
  ];
}

/** Gives a line for each that the node has reported. @param {NodeAbilities} abilities */
function describeAbilities({ machine, enforcement, sandbox, containerRuntime }) {
  return [["Machine", machine], ["Limits", enforcement], ["Sandbox", sandbox], ["Containers", containerRuntime]]
    .map(([label, value]) => value ? `\n${label}: ${value}` : "").join("");
}
