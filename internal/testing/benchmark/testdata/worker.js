// The worker of hubs.js, which calls the functions of "remote" by message.
const { setTimeout: sleep } = require("node:timers/promises");
const { EntityInstanceId, TaskEntity, TaskHubGrpcWorker, whenAll } = require("@microsoft/durabletask-js");
const { connection } = require("connect");

const worker = new TaskHubGrpcWorker(connection());
let onActivity = () => {};
let release, cpuAtStart;

worker.addNamedActivity("one", async () => (await onActivity(), 1));
worker.addNamedOrchestrator("sequence", async function* (ctx, count) {
  let sum = 0;
  while (sum < count) sum += yield ctx.callActivity("one");
  return sum;
});
worker.addNamedOrchestrator("fan", async function* (ctx, count) {
  return (yield whenAll(Array.from({ length: count }, () => ctx.callActivity("one")))).reduce((a, b) => a + b);
});
worker.addNamedOrchestrator("listen", async function* (ctx, count) {
  let sum = 0;
  while (sum < count) sum += yield ctx.waitForExternalEvent("tick");
  return sum;
});
worker.addNamedOrchestrator("read", async function* (ctx, key) {
  return yield ctx.entities.callEntity(new EntityInstanceId("counter", key), "get");
});
worker.addNamedEntity("counter", () => new (class extends TaskEntity {
  initializeState() { return 0; }
  add(n) { this.state += n; }
  get() { return this.state; }
})());

const remote = {
  async start() {
    await worker.start();
    cpuAtStart = process.cpuUsage();
  },
  slowDown(milliseconds) {
    onActivity = () => sleep(milliseconds);
  },
  // It answers once so many activities have begun. If asked, each then waits for release.
  begun({ count, hold }) {
    const held = hold && new Promise((resolve) => (release = resolve));
    return new Promise((resolve) => (onActivity = () => (--count || resolve(), held)));
  },
  release: () => release(),
  cpuSeconds() {
    const { user, system } = process.cpuUsage(cpuAtStart);
    return (user + system) / 1e6;
  },
};

process.on("message", async ([name, argument]) => process.send([await remote[name](argument)]));
process.on("disconnect", () => process.exit(0));
