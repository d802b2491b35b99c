// Runs a scenario so many times on so many workers, and prints its rate for each second and the workers' processor seconds.
const assert = require("node:assert/strict");
const { fork } = require("node:child_process");
const { once } = require("node:events");
const { EntityInstanceId, OrchestrationStatus, TaskHubGrpcClient } = require("@microsoft/durabletask-js");
const { connection, inParallel } = require("connect");

const [scenario, count, workerCount] = process.argv.slice(2);
const callers = 50;
const client = new TaskHubGrpcClient(connection());
const workers = Array.from({ length: Number(workerCount) }, () => fork(require.resolve("./worker.js")));

const ask = (...call) => Promise.all(workers.map(async (worker) => (worker.send(call), (await once(worker, "message"))[0][0])));

async function yields(id, want) {
  const state = await client.waitForOrchestrationCompletion(await id, true, 600);
  assert.deepEqual([state.runtimeStatus, state.serializedOutput], [OrchestrationStatus.COMPLETED, `${want}`]);
}

async function time(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

// Each gives the seconds that its count took.
const scenarios = {
  sequence: (count) => time(() => yields(client.scheduleNewOrchestration("sequence", count), count)),
  async "fan-out"(count) {
    let id;
    const seconds = await time(() => Promise.all([ask("begun", { count }), (id = client.scheduleNewOrchestration("fan", count))]));
    await yields(id, count);
    return seconds;
  },
  async "fan-in"(count) {
    const [, id] = await Promise.all([ask("begun", { count, hold: true }), client.scheduleNewOrchestration("fan", count)]);
    return time(() => Promise.all([ask("release"), yields(id, count)]));
  },
  async events(count) {
    const id = await client.scheduleNewOrchestration("listen", count);
    return time(() => Promise.all([inParallel(count, callers, () => client.raiseOrchestrationEvent(id, "tick", 1)), yields(id, count)]));
  },
  counter: (count) => time(async () => {
    await inParallel(count, callers, () => client.signalEntity(new EntityInstanceId("counter", `${count}`), "add", 1));
    await yields(client.scheduleNewOrchestration("read", `${count}`), count);
  }),
  orchestrations: (count) => time(() => inParallel(count, callers, () => yields(client.scheduleNewOrchestration("sequence", 5), 5))),
  async "slow-orchestrations"(count) {
    await ask("slowDown", 50);
    return scenarios.orchestrations(count);
  },
};

async function main(run, count) {
  await ask("start");
  await run(count / 10); // It connects, and Node compiles what is hot.
  console.log(count / (await run(count)), (await ask("cpuSeconds")).reduce((a, b) => a + b));
  process.exit(0);
}

main(scenarios[scenario], Number(count));
