// Polls the engine for the view that the address names, and shows it.

import { find, h, update } from "./dom.js";
import { adoptPass, read, Refusal, signedIn, signOut } from "./engine.js";
import { markSection, showConnection, showEngine } from "./frame.js";
import { empty, heading, link } from "./parts.js";
import { here, route } from "./route.js";
import { offerThemes } from "./theme.js";
import { offerTips } from "./tooltip.js";
import { faults } from "./views/faults.js";
import { hub } from "./views/hub.js";
import { hubs } from "./views/hubs.js";
import { instance } from "./views/instance.js";
import { job } from "./views/job.js";
import { jobs } from "./views/jobs.js";
import { overview } from "./views/overview.js";
import { signInForm } from "./views/sign-in.js";
import { task } from "./views/task.js";
import { timeline } from "./views/timeline.js";
import { offerZoom } from "./zoom.js";

/** @import {Child} from "./dom.js" */

/** Each view, with the section that it belongs to. @type {Map<string, [(view: any, now: number) => Child, string]>} */
const views = new Map(Object.entries({
  overview: [overview, "overview"], timeline: [timeline, "timeline"], faults: [faults, "faults"],
  jobs: [jobs, "jobs"], job: [job, "jobs"], task: [task, "jobs"],
  hubs: [hubs, "hubs"], hub: [hub, "hubs"], instance: [instance, "hubs"],
}));

const interval = 1000;
/** The pause after a refresh, as a multiple of the time that it took, so that a slow view loads neither the engine nor the browser. */
const restPerWork = 9;
const typingPause = 200;

const main = find("main");
let timer = 0;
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
  if (arrived && !first) {
    find("h1").focus();
    scrollTo(0, 0);
  }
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
  adoptPass();
  const [request, began, { name, query }] = [++latest, performance.now(), route()];
  const [view, section = ""] = views.get(name) ?? [];
  const subject = `${name} ${query.get("id")}`;
  const home = link("#/", "Go to the overview.");
  if (!signedIn()) return askToSignIn("");
  document.body.classList.remove("signed-out");
  markSection(section);
  if (!view) return showFault("Not found", "The dashboard has no such page.", home);

  const reply = await read(name, query).catch((/** @type {Refusal} */ refusal) => refusal);
  if (request !== latest) return;
  const state = paused ? "Paused" : "Live";
  if (!(reply instanceof Refusal)) {
    showEngine(reply);
    showConnection(state, reply.trouble);
    show(subject, view(reply.view, reply.now));
  } else if (reply.status === 403) {
    signOut();
    return askToSignIn(reply.message);
  } else if (reply.status >= 400 && reply.status < 500) {
    showConnection(state);
    showFault(reply.status === 404 ? "Not found" : "Bad link", reply.message, home);
  } else {
    paused = false;
    showConnection("Offline", `${reply.message} Trying again${shown === subject ? "; what you see is out of date" : ""}.`);
    if (shown !== subject) showFault("No connection", "This page needs the engine.", ["If it has stopped, run ", h("code", {}, "batchhub start"), "."]);
  }
  if (!paused && !document.hidden) timer = setTimeout(refresh, Math.min(10 * interval, Math.max(interval, restPerWork * (performance.now() - began))));
}

main.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.type === "search") {
    history.replaceState(null, "", here({ search: target.value, after: null, page: null }));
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
addEventListener("hashchange", refresh);
addEventListener("storage", refresh); // Another tab has signed in or out.
document.addEventListener("visibilitychange", () => paused || document.hidden || refresh());
offerThemes();
offerTips();
offerZoom();
refresh();
