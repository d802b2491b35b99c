// Numbers, times and states as words.

const numbers = new Intl.NumberFormat("en");
const clocks = new Intl.DateTimeFormat("en", { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const days = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });
const daysOfYears = new Intl.DateTimeFormat("en", { year: "numeric", month: "short", day: "numeric" });
const amounts = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const smallAmounts = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

/** @param {number} n */
export const number = (n) => numbers.format(n);

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number | string} at */
export const clock = (at) => clocks.format(new Date(at));

/** A local day, with its year unless that is this one. @param {number | string} at */
export function day(at) {
  const date = new Date(at);
  return (date.getFullYear() === new Date().getFullYear() ? days : daysOfYears).format(date);
}

/** A local time, with its day unless that is today. @param {number | string} at */
export function moment(at) {
  return new Date(at).toDateString() === new Date().toDateString() ? clock(at) : `${day(at)}, ${clock(at)}`;
}

/** @param {number} ms */
export function duration(ms) {
  const whole = Math.round(ms / 1000);
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (whole < 10) return `${(ms / 1000).toFixed(1)} s`;
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  const hours = Math.floor(whole / 3600);
  return hours < 48 ? `${hours} h ${Math.floor(whole / 60) % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** A duration of the history, which counts in seconds. @param {number} n */
export const seconds = (n) => duration(1000 * n);

/** Two decimals, or two figures of a small amount. @param {number} n */
export const amount = (n) => (n > 0 && n < 0.1 ? smallAmounts : amounts).format(n);

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, n)) / 10));
  return power === 0 ? count(n, "byte") : `${(n / 1024 ** power).toFixed(1)} ${["KiB", "MiB", "GiB"][power - 1]}`;
}

/** The last part of an id. @param {string} id */
export const nameOf = (id) => id.slice(id.lastIndexOf("/") + 1);

/** LOCATION/ACCOUNT. @param {string} id */
export const accountOf = (id) => id.split("/", 2).join("/");

/** Where an id belongs, in words. @param {string} id */
export function describeAccount(id) {
  const [region, account] = id.split("/");
  return `Account ${account} in ${region}`;
}

/** The order of a span's counts. */
export const outcomes = ["succeeded", "failed", "requeued", "terminated", "running", "stopped"];

const tones = Object.entries({
  good: "idle succeeded completed ready",
  busy: "running active",
  bad: "failed unusable starttaskfailed preempted blocked down",
  warn: "requeued leavingpool deleting terminating disabling disabled stalled suspended draining held tolerated",
  changing: "creating starting waitingforstarttask rebooting reimaging deallocating resizing preparing enabling moving",
});

/** The class that colours a state. @param {string} state */
export const toneOf = (state) => tones.find(([, states]) => states.split(" ").includes(state))?.[0] ?? "quiet";

const spellings = new Map([
  ["starttaskfailed", "start task failed"], ["waitingforstarttask", "in start task"], ["leavingpool", "leaving"],
  ["tolerated", "failed, tolerated"],
]);

/** @param {string} state */
export const wordsFor = (state) => spellings.get(state) ?? state;

/** "2 idle, 1 running". @param {[string, number][]} counts */
export const tally = (counts) => counts.filter(([, n]) => n > 0).map(([state, n]) => `${number(n)} ${wordsFor(state)}`).join(", ");

/** Describes a fault's target. @param {import("./types.js").Fault} fault */
export function describeFault({ kind, zone, location, poolId, accountId, nodes }) {
  const place = poolId ? nameOf(poolId) : accountId || location;
  if (kind === "zone") return `Zone ${zone} of ${location} down`;
  if (kind === "region") return `Region ${location} down`;
  if (kind === "throttle") return `${place} throttled`;
  return `${count(nodes.length, "node")} of ${place} ${kind === "preemption" ? "preempted" : kind === "maintenance" ? "rebooted" : "down"}`;
}
