// A client and a worker in one process, for a suite whose tests run at the same time.
const assert = require("node:assert/strict");
const { after, describe, it } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { OrchestrationStatus, TaskHubGrpcClient, TaskHubGrpcWorker } = require("@microsoft/durabletask-js");
const { connection } = require("connect");

const patience = 100;
const client = new TaskHubGrpcClient(connection());

async function until(holds) {
  while (!(await holds())) await sleep(20);
}

const parse = (text) => (text ? JSON.parse(text) : undefined);
const status = async (id) => OrchestrationStatus[(await client.getOrchestrationState(id))?.runtimeStatus];
const start = (name, input, options) => client.scheduleNewOrchestration(name, input, options ?? {});

async function ended(id, want) {
  const state = await client.waitForOrchestrationCompletion(await id, true, patience);
  assert.equal(OrchestrationStatus[state.runtimeStatus], want, `${state.name}: ${state.failureDetails?.message}`);
  return state;
}

function newWorker({ orchestrators = {}, activities = {}, entities = {} }, options) {
  const worker = new TaskHubGrpcWorker(connection(options));
  for (const [name, code] of Object.entries(orchestrators)) worker.addNamedOrchestrator(name, code);
  for (const [name, code] of Object.entries(activities)) worker.addNamedActivity(name, code);
  for (const [name, factory] of Object.entries(entities)) worker.addNamedEntity(name, factory);
  worker.start();
  return worker;
}

// gate is a promise that its open method fulfils.
function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

module.exports = {
  assert, client, ended, gate, newWorker, parse, start, status, until,
  range: (count) => Array.from({ length: count }, (_, i) => i),
  output: async (id) => parse((await ended(id, "COMPLETED")).serializedOutput),
  failure: async (id) => (await ended(id, "FAILED")).failureDetails,
  reaches: (id, want) => until(async () => (await status(id)) === want),
  says: (id, want) => until(async () => parse((await client.getOrchestrationState(id))?.serializedCustomStatus) === want),
  events: async (id, type) => (await client.getOrchestrationHistory(id)).filter((event) => event.type === type),
  async collect(pages) {
    const all = [];
    for await (const item of pages) all.push(item);
    return all;
  },
  // suite runs its tests with a worker of the functions, if it is given any.
  suite(functions, tests, concurrency = true) {
    const worker = functions && newWorker(functions);
    describe("the SDK", { concurrency, timeout: 5 * patience * 1000 }, () => {
      for (const [name, test] of Object.entries(tests)) it(name, { timeout: patience * 1000 }, test);
      after(() => Promise.all([client.stop(), worker?.stop()]));
    });
  },
};
