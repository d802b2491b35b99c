// Small charts of what this page has seen lately. The engine keeps no such history; Prometheus does.

import { svg } from "./dom.js";

const span = 120_000;

/** @type {Map<string, {at: number, value: number}[]>} */
const seen = new Map();

/** Adds a reading, and draws those of the last two minutes. @param {string} name @param {number} now @param {number} value */
export function trend(name, now, value) {
  const readings = [...(seen.get(name) ?? []).filter(({ at }) => at > now - span), { at: now, value }];
  seen.set(name, readings);
  const [first, top] = [readings[0].at, Math.max(1, ...readings.map((reading) => reading.value))];
  const points = readings.map((reading) => `${(reading.at - first) / Math.max(1, now - first)},${1 - reading.value / top}`).join(" ");
  return svg("svg", { class: "spark", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("polygon", { points: `0,1 ${points} 1,1` }), svg("polyline", { points }));
}
