// Azure's client as it is published, watched: each call is noted, and each reply is held against the client's own models.
const assert = require("node:assert/strict");
const { setTimeout: pause } = require("node:timers/promises");
const { BatchServiceClient, BatchServiceMappers, BatchSharedKeyCredentials } = require("@azure/batch");

const { AZURE_BATCH_ACCOUNT, AZURE_BATCH_ACCESS_KEY, AZURE_BATCH_ENDPOINT } = process.env;
const client = new BatchServiceClient(new BatchSharedKeyCredentials(AZURE_BATCH_ACCOUNT, AZURE_BATCH_ACCESS_KEY), AZURE_BATCH_ENDPOINT, {
  noRetryPolicy: true,
});

const scalars = {
  String: (value) => typeof value === "string",
  Number: (value) => typeof value === "number",
  Boolean: (value) => typeof value === "boolean",
  DateTime: (value) => /^20\d\d-.*Z$|^2200-/.test(value),
  TimeSpan: (value) => /^P(\d+D)?(T(\d+H)?(\d+M)?([\d.]+S)?)?$/.test(value) && /\d/.test(value),
};

// What the engine adds. Batch has no retry count for a release task or a subtask, where it is always 0.
const additions = ["batchhub", "retryCount"];

// The client itself hands on a missing property, a misspelt one or an unknown state without a word.
function checkShape(value, type, path) {
  if (type.name === "Sequence") {
    assert.ok(Array.isArray(value), `${path} is not a list`);
    value.forEach((item, i) => checkShape(item, type.element.type, `${path}[${i}]`));
  } else if (type.name === "Enum") {
    assert.ok(type.allowedValues.includes(value), `${path} is ${value}`);
  } else if (type.name === "Composite") {
    const models = Object.values(type.modelProperties ?? BatchServiceMappers[type.className].type.modelProperties);
    const byName = new Map(models.map((model) => [model.serializedName.replace("\\", "") || "value", model]));
    for (const [name, model] of byName) assert.ok(!model.required || name in value, `${path} lacks ${name}`);
    for (const name of Object.keys(value).filter((name) => byName.has(name) || !additions.includes(name))) {
      assert.ok(byName.has(name), `${path}.${name} is not in the client's model`);
      checkShape(value[name], byName.get(name).type, `${path}.${name}`);
    }
  } else {
    assert.ok(scalars[type.name](value), `${path} is ${value}, which is no ${type.name}`);
  }
}

const operations = [];
const succeeded = new Set();
const batch = {};
for (const [group, methods] of Object.entries(client).filter(([, value]) => value?.client === client)) {
  batch[group] = {};
  for (const method of Object.getOwnPropertyNames(Object.getPrototypeOf(methods)).filter((name) => name !== "constructor")) {
    const operation = `${group}.${method}`;
    operations.push(operation);
    batch[group][method] = async (...args) => {
      const result = await methods[method](...args);
      const { request, status, bodyAsText } = result._response;
      const type = request.operationSpec.responses[status].bodyMapper?.type;
      if (type && type.name !== "Stream") checkShape(JSON.parse(bodyAsText), type, operation);
      succeeded.add(operation);
      return result;
    };
  }
}

// all follows a list to its end.
async function all(group, method, ...args) {
  const items = [];
  for (let page = await group[method](...args); ; page = await group[`${method}Next`](page.odatanextLink)) {
    items.push(...page);
    if (!page.odatanextLink) return items;
  }
}

// until reads until the value meets a condition, and gives it.
async function until(read, holds) {
  for (const deadline = Date.now() + 30_000; ; await pause(20)) {
    const value = await read();
    if (holds(value)) return value;
    assert.ok(Date.now() < deadline, `gave up waiting for ${holds}: ${JSON.stringify(value)}`);
  }
}

const refused = (call, statusCode, code) =>
  assert.rejects(call, (error) => {
    assert.deepEqual([error.statusCode, error.body?.code], [statusCode, code], error.message);
    return true;
  });

async function text(download) {
  return Buffer.concat(await (await download).readableStreamBody.toArray()).toString();
}

const poolSpec = (more) => ({
  vmSize: "STANDARD_D2S_V3",
  virtualMachineConfiguration: {
    imageReference: { publisher: "Canonical", offer: "0001-com-ubuntu-server-jammy", sku: "22_04-lts" },
    nodeAgentSKUId: "batch.node.ubuntu 22.04",
  },
  ...more,
});

const nodesOf = (pool, count, state = "idle") =>
  until(() => batch.computeNode.list(pool), (nodes) => nodes.length === count && nodes.every((node) => node.state === state));

// withJob makes a pool and a job of one name, and gives the nodes.
async function withJob(id, nodes, job = {}, pool = {}) {
  await batch.pool.add(poolSpec({ id, targetDedicatedNodes: nodes, ...pool }));
  await batch.job.add({ id, poolInfo: { poolId: id }, ...job });
  return nodesOf(id, nodes);
}

const taskIn = (job, task, state) => until(() => batch.task.get(job, task), (read) => read.state === state);
const jobIn = (job, state) => until(() => batch.job.get(job), (read) => read.state === state);
const stdout = (job, task) => text(batch.file.getFromTask(job, task, "stdout.txt"));
const ids = (items) => items.map((item) => item.id);
const forever = "tail -f /dev/null";

module.exports = { assert, batch, operations, succeeded, all, until, refused, text, poolSpec, nodesOf, withJob, taskIn, jobIn, stdout, ids, forever };
