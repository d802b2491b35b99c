const { status: code } = require("@grpc/grpc-js");
const { OrchestrationStatus, PurgeInstanceCriteria, TaskHubGrpcClient, terminateOptions, whenAll } = require("@microsoft/durabletask-js");
const { connection } = require("connect");
const { assert, client, collect, ended, events, failure, gate, newWorker, output, range, reaches, says, start, status, suite, until } = require("./harness");

const runs = {};
const broken = new Set();
const suspended = gate();

const activities = {
  step(_, key) {
    runs[key] = (runs[key] ?? 0) + 1;
    if (broken.has(key)) throw new Error(`${key} is broken`);
    return key;
  },
  held: (ctx, key) => suspended.then(() => activities.step(ctx, key)),
};

const orchestrators = {
  async *steps(ctx, keys) {
    for (const key of keys) yield ctx.callActivity("step", key);
    return keys;
  },
  async *fan(ctx, { activity, keys }) { return yield whenAll(keys.map((key) => ctx.callActivity(activity, key))); },
  async *wait(ctx) {
    ctx.setCustomStatus("waiting");
    return yield ctx.waitForExternalEvent("go");
  },
  // Each generation has its parent's id and one more "+".
  async *line(ctx, { depth, name, input }) {
    const options = { instanceId: `${ctx.instanceId}+` };
    return yield depth > 1 ? ctx.callSubOrchestrator("line", { depth: depth - 1, name, input }, options) : ctx.callSubOrchestrator(name, input, options);
  },
  async *brood(ctx, keys) { return yield whenAll(keys.map((key) => ctx.callSubOrchestrator("steps", [key]))); },
};

const ids = (states) => states.map((state) => state.instanceId);
const purged = async (...args) => (await client.purgeOrchestration(...args)).deletedInstanceCount;

suite({ activities, orchestrators }, {
  async "reads an instance with its payloads or without"() {
    const id = await start("wait", { a: 1 }, { tags: { team: "red" } });
    await says(id, "waiting");
    const full = await client.getOrchestrationState(id, true);
    assert.deepEqual([full.name, full.serializedInput, full.tags], ["wait", '{"a":1}', { team: "red" }]);
    assert.ok(full.createdAt <= full.lastUpdatedAt && full.createdAt > 0);
    const bare = await client.getOrchestrationState(id, false);
    assert.ok(!bare.serializedInput && !bare.serializedCustomStatus);
  },
  async "knows no instance that was never started"() {
    assert.equal(await client.getOrchestrationState("never"), undefined);
    assert.equal(await client.waitForOrchestrationCompletion("never"), undefined);
    assert.deepEqual(await client.getOrchestrationHistory("never"), []);
    for (const call of ["raiseOrchestrationEvent", "terminateOrchestration", "suspendOrchestration", "resumeOrchestration"]) {
      await assert.rejects(client[call]("never", "x"), { code: code.NOT_FOUND });
    }
    await assert.rejects(client.restartOrchestration("never"), /not found/i);
    await assert.rejects(client.rewindInstance("never", "why"), /not found/i);
  },
  async "reuses an id only once its instance has ended"() {
    const instanceId = await start("wait");
    await assert.rejects(start("steps", [], { instanceId }), { code: code.ALREADY_EXISTS });
    await client.raiseOrchestrationEvent(instanceId, "go", 1);
    await output(instanceId);
    assert.deepEqual(await output(start("steps", [], { instanceId })), []);
    assert.deepEqual(await events(instanceId, "EventRaised"), []);
    assert.ok(!(await client.getOrchestrationState(instanceId)).serializedCustomStatus);
  },
  async "refuses a bad id"() {
    for (const instanceId of ["@mine", "x".repeat(257), "a\nb"]) await assert.rejects(start("wait", null, { instanceId }), { code: code.INVALID_ARGUMENT });
  },
  async "terminates a suspended instance"() {
    const id = await start("wait");
    await says(id, "waiting");
    await client.suspendOrchestration(id);
    assert.equal(await status(id), "SUSPENDED");
    const waiter = ended(id, "TERMINATED");
    await client.terminateOrchestration(id, "stop");
    assert.equal((await waiter).serializedOutput, '"stop"');
    await client.resumeOrchestration(id);
    assert.equal(await status(id), "TERMINATED");
  },
  async "runs each activity once though it is suspended during a fan-out"() {
    const keys = range(5).map((i) => `suspended-${i}`);
    const id = await start("fan", { activity: "held", keys });
    await client.waitForOrchestrationStart(id);
    await client.suspendOrchestration(id);
    await client.raiseOrchestrationEvent(id, "unrelated");
    suspended.open();
    await until(() => keys.every((key) => runs[key]));
    await output(start("steps", ["meanwhile"]));
    assert.equal(await status(id), "SUSPENDED");
    assert.deepEqual(await events(id, "TaskCompleted"), []);
    await client.resumeOrchestration(id);
    assert.deepEqual(await output(id), keys);
    assert.deepEqual(keys.map((key) => runs[key]), [1, 1, 1, 1, 1]);
    assert.equal((await events(id, "TaskScheduled")).length, 5);
  },
  async "runs each activity once though it is suspended as it starts"() {
    const keys = range(5).map((i) => `early-${i}`);
    const id = await start("fan", { activity: "step", keys });
    await client.suspendOrchestration(id);
    await client.raiseOrchestrationEvent(id, "unrelated");
    await client.resumeOrchestration(id);
    assert.deepEqual(await output(id), keys);
    assert.deepEqual(keys.map((key) => runs[key]), [1, 1, 1, 1, 1]);
  },
  async "terminates descendants only if asked"() {
    for (const [recursive, want] of [[true, "TERMINATED"], [false, "RUNNING"]]) {
      const id = await start("line", { depth: 2, name: "wait" });
      await says(`${id}++`, "waiting");
      await client.terminateOrchestration(id, terminateOptions({ output: 1, recursive }));
      assert.deepEqual([await status(id), await status(`${id}+`), await status(`${id}++`)], ["TERMINATED", want, want]);
    }
  },
  async "fails the parent of a terminated child"() {
    const id = await start("line", { depth: 1, name: "wait" });
    await reaches(`${id}+`, "RUNNING");
    await client.terminateOrchestration(`${id}+`);
    assert.match((await failure(id)).message, /was terminated/);
  },
  async "restarts under the same id or a new one"() {
    const id = await start("steps", ["restarted"]);
    await output(id);
    assert.equal(await client.restartOrchestration(id), id);
    await output(id);
    const other = await client.restartOrchestration(id, true);
    assert.notEqual(other, id);
    assert.deepEqual(await output(other), ["restarted"]);
    assert.equal(runs.restarted, 3);
    await assert.rejects(client.restartOrchestration(await start("wait")), /cannot be restarted/);
  },
  async "rewinds to the activity that failed, as often as it takes"() {
    const keys = ["rewind-a", "rewind-b", "rewind-c"];
    broken.add(keys[1]).add(keys[2]);
    const id = await start("steps", keys);
    for (const key of keys.slice(1)) {
      assert.match((await failure(id)).message, new RegExp(key));
      broken.delete(key);
      await client.rewindInstance(id, "mended");
    }
    assert.deepEqual(await output(id), keys);
    assert.deepEqual(keys.map((key) => runs[key]), [1, 2, 2]);
    await assert.rejects(client.rewindInstance(id, "again"), /Only one that has failed/);
  },
  async "rewinds a fan-out"() {
    const keys = range(6).map((i) => `spread-${i}`);
    broken.add(keys[1]).add(keys[4]);
    const id = await start("fan", { activity: "step", keys });
    await failure(id);
    broken.delete(keys[1]);
    broken.delete(keys[4]);
    await client.rewindInstance(id, "mended");
    assert.deepEqual(await output(id), keys);
  },
  async "rewinds failed descendants, and runs no other child again"() {
    const keys = ["brood-a", "brood-b"];
    broken.add(keys[1]);
    const id = await start("line", { depth: 2, name: "brood", input: keys });
    await failure(id);
    broken.delete(keys[1]);
    await client.rewindInstance(id, "mended");
    assert.deepEqual(await output(id), [[keys[0]], [keys[1]]]);
    assert.deepEqual(keys.map((key) => runs[key]), [1, 2]);
  },
  async "purges what has ended, with its descendants if asked"() {
    assert.deepEqual([await purged(await start("wait")), await purged("never")], [0, 0]);
    for (const [recursive, count, left] of [[true, 3, undefined], [false, 1, "COMPLETED"]]) {
      const id = await start("line", { depth: 2, name: "steps", input: [] });
      await output(id);
      assert.equal(await purged(id, { recursive }), count);
      assert.deepEqual([await status(id), await client.getOrchestrationHistory(id), await status(`${id}++`)], [undefined, [], left]);
    }
  },
  async "queries by prefix, status and time, a page at a time"() {
    const done = range(7).map((i) => `q_%${i}`);
    await Promise.all([...done, "qx%"].map((instanceId) => output(start("steps", [], { instanceId }))));
    await says(await start("wait", 5, { instanceId: "q_%live" }), "waiting");
    const query = (more) => collect(client.getAllInstances({ instanceIdPrefix: "q_%", pageSize: 3, ...more }));
    assert.deepEqual(ids(await query()), [...done, "q_%live"]);
    const pages = await collect(client.getAllInstances({ instanceIdPrefix: "q_%", pageSize: 3 }).asPages());
    assert.deepEqual(pages.map((page) => page.values.length), [3, 3, 2]);
    const [live, ...others] = await query({ statuses: [OrchestrationStatus.RUNNING], fetchInputsAndOutputs: true });
    assert.deepEqual([live.instanceId, live.serializedInput, others], ["q_%live", "5", []]);
    assert.deepEqual(await query({ createdFrom: new Date("2200-01-01") }), []);
    assert.deepEqual(await query({ createdTo: new Date("2000-01-01") }), []);
    // A time that the client has read is a bound that includes its instance, though it has only milliseconds.
    assert.ok(ids(await query({ createdFrom: live.createdAt, createdTo: live.createdAt })).includes("q_%live"));

    const listed = [];
    for (let page; !page || page.hasMoreResults; listed.push(...page.values)) {
      page = await client.listInstanceIds({ completedTimeFrom: new Date("2000-01-01"), pageSize: 4, lastInstanceKey: page?.continuationToken });
    }
    assert.deepEqual(listed.filter((id) => id.startsWith("q_%")), done);
  },
  async "gives the history in order"() {
    const id = await start("steps", ["told"]);
    await output(id);
    const history = await client.getOrchestrationHistory(id);
    assert.deepEqual(history.map((event) => event.type),
      ["OrchestratorStarted", "ExecutionStarted", "TaskScheduled", "OrchestratorStarted", "TaskCompleted", "ExecutionCompleted"]);
    assert.deepEqual([history[2].name, history[2].input, history[4].result], ["step", '"told"', '"told"']);
  },
  async "is refused with a wrong key, as a client and as a worker"() {
    for (const wrong of [{ key: "wrong" }, { key: "" }, { name: "other" }]) {
      const stranger = new TaskHubGrpcClient(connection(wrong));
      await assert.rejects(stranger.scheduleNewOrchestration("wait"), { code: code.UNAUTHENTICATED });
      await assert.rejects(stranger.getOrchestrationHistory("any"), /No task hub has that name and key/);
      await stranger.stop();
    }
    // The right key gets it past its greeting, so that it is the stream that is refused.
    const [right, wrong] = [connection(), connection({ key: "wrong" })];
    let calls = 0;
    let log = "";
    const write = (line) => (log += line);
    const worker = newWorker({}, {
      metadataGenerator: () => (calls++ ? wrong : right).metadataGenerator(), logger: { error: write, warn: write, info: write, debug: write },
    });
    await until(() => log.includes("UNAUTHENTICATED"));
    await worker.stop();
  },
  // This one is last, as it would take the others' instances.
  async "purges by filter"() {
    const criteria = new PurgeInstanceCriteria();
    criteria.setCreatedTimeFrom(new Date());
    criteria.setRuntimeStatusList([OrchestrationStatus.FAILED, OrchestrationStatus.RUNNING]);
    const [failed, completed, running] = await Promise.all([start("missing"), start("steps", []), start("wait")]);
    await Promise.all([failure(failed), output(completed), says(running, "waiting")]);
    assert.equal(await purged(criteria), 1);
    assert.deepEqual([await status(failed), await status(completed), await status(running)], [undefined, "COMPLETED", "RUNNING"]);
  },
}, false);
