// Polls the engine for the view that the address names, and shows it.

import { offerArrowKeys } from "./chart/keys.js";
import { find, h, update } from "./dom.js";
import { adoptPass, read, Refusal, signedIn, signOut } from "./engine.js";
import { markSection, showConnection, showEngine } from "./frame.js";
import { empty, heading, link } from "./parts.js";
import { recordSearch, restorePlace, trackPlace } from "./place.js";
import { here, parameter, route } from "./route.js";
import { offerThemes } from "./theme.js";
import { offerTips } from "./tooltip.js";
import { attempt } from "./views/attempt.js";
import { faults } from "./views/faults.js";
import { hub } from "./views/hub.js";
import { hubs } from "./views/hubs.js";
import { instance } from "./views/instance.js";
import { job } from "./views/job.js";
import { jobs } from "./views/jobs.js";
import { overview } from "./views/overview.js";
import { payload } from "./views/payload.js";
import { report } from "./views/report.js";
import { signInForm } from "./views/sign-in.js";
import { task } from "./views/task.js";
import { timeline } from "./views/timeline.js";
import { offerZoom } from "./zoom.js";

/** @import {Child} from "./dom.js" */

/** Each view, with the section that it belongs to. @type {Map<string, [(view: any, now: number) => Child, string]>} */
const views = new Map(Object.entries({
  overview: [overview, "overview"], timeline: [timeline, "timeline"], faults: [faults, "faults"],
  jobs: [jobs, "jobs"], job: [job, "jobs"], task: [task, "jobs"], attempt: [attempt, "jobs"], report: [report, "report"],
  hubs: [hubs, "hubs"], hub: [hub, "hubs"], instance: [instance, "hubs"], payload: [payload, "hubs"],
}));

const interval = 1000;
/** The pause after a refresh, as a multiple of the time that it took, so that a slow view loads neither the engine nor the browser. */
const restPerWork = 9;
const typingPause = 200;
/** How long an answer may take before the page stops calling itself live. It allows for a node that does not answer. */
const overdue = 3000;

const main = find("main");
let timer = 0;
let overdueTimer = 0;
/** Numbers the requests, so that a late answer never replaces a later one. */
let latest = 0;
let paused = false;
/** The subject of the view that main is showing. */
let shown = "";

/** @param {string} subject @param {Child} content */
function show(subject, content) {
  const [first, arrived] = [shown === "", subject !== shown];
  shown = subject;
  if (arrived) main.replaceChildren();
  update(main, content);
  document.title = `${find("h1").textContent} · batchhub`;
  if (arrived && !first) find("h1").focus({ preventScroll: true });
  restorePlace(arrived);
}

/** @param {string} title @param {string} what @param {Child} hint */
const showFault = (title, what, hint) => show(title, [heading(title), h("div", { class: "card" }, empty(what, hint))]);

/** @param {string} complaint */
function askToSignIn(complaint) {
  document.body.classList.add("signed-out");
  showConnection("Live");
  if (shown === "sign-in" && !complaint) return;
  shown = "";
  show("sign-in", signInForm(complaint, refresh));
  find("input").focus();
}

async function refresh() {
  clearTimeout(timer);
  clearTimeout(overdueTimer);
  adoptPass();
  const [request, began, { name, query }] = [++latest, performance.now(), route()];
  const [view, section = ""] = views.get(name) ?? [];
  const subject = `${name} ${query.get("id") ?? query.get("job")}`;
  const home = link("#/", "Go to the overview.");
  if (!signedIn()) return askToSignIn("");
  document.body.classList.remove("signed-out");
  markSection(section);
  if (!view) return showFault("Not found", "The dashboard has no such page.", home);

  if (!main.classList.contains("stale") && !paused) {
    overdueTimer = setTimeout(() => showConnection("Waiting", "The engine is slow to answer. What you see may be out of date."), overdue);
  }
  const reply = await read(name, query).catch((/** @type {Refusal} */ refusal) => refusal);
  if (request !== latest) return;
  clearTimeout(overdueTimer);
  const state = paused ? "Paused" : "Live";
  if (!(reply instanceof Refusal)) {
    showEngine(reply);
    showConnection(state, reply.trouble);
    show(subject, view(reply.view, reply.now));
  } else if (reply.signsOut) {
    signOut();
    return askToSignIn(reply.message);
  } else if (reply.status >= 400 && reply.status < 500) {
    showConnection(state);
    showFault({ 403: "Not allowed", 404: "Not found" }[reply.status] ?? "Bad link", reply.message, home);
  } else {
    paused = false;
    showConnection("Offline", `${reply.message} Trying again${shown === subject ? "; what you see is out of date" : ""}.`);
    if (shown !== subject) showFault("No connection", "This page needs the engine.", ["If it has stopped, run ", h("code", {}, "batchhub start"), "."]);
  }
  if (!paused && !document.hidden) timer = setTimeout(refresh, Math.min(10 * interval, Math.max(interval, restPerWork * (performance.now() - began))));
}

main.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.type === "search") {
    recordSearch(here({ search: target.value, after: null, page: null, schedules: null }));
    clearTimeout(timer);
    timer = setTimeout(refresh, typingPause);
  }
});
find("#pause").addEventListener("click", () => {
  paused = !paused;
  refresh();
});
find("#sign-out").addEventListener("click", () => {
  signOut();
  refresh();
});
find("#skip").addEventListener("click", () => main.focus());
addEventListener("hashchange", () => {
  // An update leaves a focused box alone, since someone may be typing in it.
  const box = main.querySelector("input[type=search]");
  if (box instanceof HTMLInputElement) box.value = parameter("search");
  refresh();
});
addEventListener("storage", refresh); // Another tab has signed in or out.
document.addEventListener("visibilitychange", () => paused || document.hidden || refresh());
offerThemes();
offerTips();
offerZoom();
offerArrowKeys();
trackPlace();
refresh();
