// Draws one node: its life, its states, the faults that struck it and its attempts.

import { svg } from "../dom.js";
import { accountOf, count, duration, moment, outcomes, tally, toneOf, wordsFor } from "../format.js";
import { to } from "../route.js";

/** @import {Lane, Span} from "../types.js" */
/** @import {Scale} from "./scale.js" */

/** A node with more slots draws some of its attempts over others. */
const mostTracks = 4;
/** The share of a lane's height, in percent, that is left above and below its attempts. */
const inset = 14;

/** @param {Lane} lane @param {Scale} scale @param {{start: number, end: number, text: string}[]} faults */
export function lanePlot(lane, scale, faults) {
  const end = lane.gone || scale.to;
  const band = { y: "6%", height: "88%" };
  const phases = lane.phases
    .map(({ at, state }, i) => ({ start: at, end: lane.phases[i + 1]?.at ?? end, state }))
    .filter((phase) => phase.state !== "idle" && scale.shows(phase.start, phase.end));
  const totals = outcomes.map((_, i) => lane.spans.reduce((sum, span) => sum + span.counts[i], 0));
  return {
    summary: [
      lane.zone && `Zone ${lane.zone}`, describe(totals) || "No attempts", ...phases.map((phase) => `${wordsFor(phase.state)} at ${moment(phase.start)}`),
      ...faults.map((fault) => fault.text), lane.gone && `left at ${moment(lane.gone)}`,
    ].filter(Boolean).join("; "),
    marks: [
      svg("rect", { class: "life", ...scale.box(lane.born, end), ...band, rx: 3 }),
      phases.map(({ start, end, state }) => svg("rect", {
        class: `phase ${toneOf(state)}`, ...scale.box(start, end), ...band, "data-tip": `Node ${wordsFor(state)}\n${moment(start)}, for ${duration(end - start)}`,
      })),
      attempts(lane, scale),
      faults.map((fault) => scale.shows(fault.start, Math.min(end, fault.end)) && svg("rect", { class: "struck", ...scale.box(fault.start, Math.min(end, fault.end)), ...band })),
    ],
  };
}

/** @param {number[]} counts */
const describe = (counts) => tally(outcomes.map((outcome, i) => [outcome, counts[i]]));

/** Attempts that ran side by side get a track each. Those that went wrong are drawn last, so that none hides them. @param {Lane} lane @param {Scale} scale */
function attempts({ spans, pool }, scale) {
  const busyUntil = Array(Math.min(pool.slots, mostTracks)).fill(0);
  const whole = 100 - 2 * inset;
  const height = whole / busyUntil.length;
  const placed = spans.toSorted((a, b) => a.start - b.start).map((span) => {
    const wrong = span.counts[outcomes.indexOf("failed")] + span.counts[outcomes.indexOf("requeued")] > 0;
    if (!span.task) return { wrong, mark: merged(span, scale, whole) };
    const free = busyUntil.findIndex((until) => until <= span.start);
    const track = free >= 0 ? free : busyUntil.indexOf(Math.min(...busyUntil));
    busyUntil[track] = span.end;
    const outcome = outcomes[span.counts.indexOf(1)];
    const wide = scale.width(span.start, span.end) > 5;
    const mark = svg("a", {
      class: `span ${toneOf(outcome)}${wide ? " apart" : ""}`, href: to("task", { id: `${accountOf(pool.id)}/jobs/${span.job}/tasks/${span.task}` }), tabindex: -1,
      "data-tip": `${span.job} / ${span.task}\n${outcome}; ${duration(span.end - span.start)} from ${moment(span.start)}`,
    }, svg("rect", { ...scale.box(span.start, span.end, wrong ? 2.5 : 1), y: `${inset + track * height}%`, height: `${height}%`, rx: wide && 2.5 }));
    return { wrong, mark };
  });
  return placed.sort((a, b) => Number(a.wrong) - Number(b.wrong)).map(({ mark }) => mark);
}

/** Several attempts as one bar, split by outcome. One failure in a thousand still gets a stripe. @param {Span} span @param {Scale} scale @param {number} height */
function merged({ start, end, counts, job }, scale, height) {
  const total = counts.reduce((a, b) => a + b);
  const weights = counts.map((n) => n && Math.max(n, total / 3));
  const unit = height / weights.reduce((a, b) => a + b);
  let y = inset;
  return svg("g", { class: "span", "data-tip": `${count(total, "attempt")}${job ? ` of ${job}` : ""}\n${describe(counts)}\n${duration(end - start)} from ${moment(start)}` },
    weights.map((weight, i) => {
      y += weight * unit;
      return weight > 0 && svg("rect", { class: toneOf(outcomes[i]), ...scale.box(start, end), y: `${y - weight * unit}%`, height: `${weight * unit}%` });
    }));
}
