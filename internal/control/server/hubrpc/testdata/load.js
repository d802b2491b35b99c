// Starts orchestrations and signals a counter through an engine that keeps dying, and then checks each orchestration.
const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { callbackify, promisify } = require("node:util");
const { status } = require("@grpc/grpc-js");
const { EntityInstanceId, OrchestrationStatus, TaskHubGrpcClient } = require("@microsoft/durabletask-js");
const { connection, inParallel } = require("connect");

const [orchestrations, signals] = process.argv.slice(2).map(Number);

// The SDK makes a new request id for each call, so it is the channel that must send a signal again.
const retryPolicy = { maxAttempts: 5, initialBackoff: "0.1s", maxBackoff: "1s", backoffMultiplier: 2, retryableStatusCodes: ["UNAVAILABLE"] };
const config = { methodConfig: [{ name: [{ service: "TaskHubSidecarService", method: "SignalEntity" }], retryPolicy }] };
const client = new TaskHubGrpcClient(connection({ options: { "grpc.service_config": JSON.stringify(config) } }));

let broken = 0;
async function persist(call) {
  for (let again = false; ; again = true) {
    try {
      return await call(again);
    } catch (error) {
      if (!/UNAVAILABLE/.test(error.message) && error.code !== status.UNAVAILABLE) throw error;
      broken++;
      await sleep(50);
    }
  }
}

// The channel gives up after five tries, or if the engine dies in the middle of its answer. The same request then goes again from here.
const sendSignal = promisify(client._stub.signalEntity).bind(client._stub);
client._stub.signalEntity = callbackify((request, metadata) => persist(() => sendSignal(request, metadata)));

async function run(n) {
  const instanceId = `medley-${n}`;
  // A second start would replace an instance that has ended meanwhile.
  await persist(async (again) => (again && (await client.getOrchestrationState(instanceId))) || client.scheduleNewOrchestration("medley", n, { instanceId }));
  const state = await persist(() => client.waitForOrchestrationCompletion(instanceId, true, 600));
  assert.deepEqual([state.runtimeStatus, state.serializedOutput], [OrchestrationStatus.COMPLETED, `${2 * n + 3}`], `${instanceId}: ${state.failureDetails?.message}`);
}

let ended = 0;
async function signal(i) {
  // They keep step with the orchestrations, so that every kill meets some.
  while (i / signals > (ended + 100) / orchestrations) await sleep(5);
  await client.signalEntity(new EntityInstanceId("counter", "sum"), "add", i + 1);
}

async function main() {
  await Promise.all([inParallel(orchestrations, 60, (n) => run(n).then(() => ended++)), inParallel(signals, 4, signal)]);
  const listed = await persist(async () => {
    const states = [];
    for await (const state of client.getAllInstances({ instanceIdPrefix: "medley-", statuses: [OrchestrationStatus.COMPLETED] })) states.push(state);
    return states;
  });
  assert.equal(listed.length, orchestrations);
  await inParallel(orchestrations, 8, async (n) => {
    const history = await persist(() => client.getOrchestrationHistory(`medley-${n}`));
    const count = (type) => history.filter((event) => event.type === type).length;
    assert.deepEqual(["TaskScheduled", "TaskCompleted", "SubOrchestrationInstanceCompleted", "TimerFired", "ExecutionCompleted"].map(count), [1, 1, 1, 1, 1]);
    assert.equal(history.at(-1).result, `${2 * n + 3}`);
  });
  console.log(`${broken} calls were cut off and made again`);
  await client.stop();
}

main();
