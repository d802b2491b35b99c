const { RetryPolicy, whenAll, whenAny } = require("@microsoft/durabletask-js");
const { assert, client, events, failure, gate, output, parse, range, says, start, status, suite, until } = require("./harness");

const tries = {};
const attempt = (key) => (tries[key] = (tries[key] ?? 0) + 1);
const thrice = () => ({ retry: new RetryPolicy({ maxNumberOfAttempts: 3, firstRetryIntervalInMilliseconds: 10 }) });
const [oldActivity, oldChild] = [gate(), gate()];

const activities = {
  double: (_, n) => 2 * n,
  echo: (_, value) => value,
  flaky(_, { key, failures }) {
    if (attempt(key) <= failures) throw new RangeError(`try ${tries[key]}`);
    return tries[key];
  },
  old: () => oldActivity.then(() => attempt("old") && "old"),
  oldInChild: () => oldChild.then(() => "old"),
};

const orchestrators = {
  async *chain(ctx, n) { return yield ctx.callActivity("double", yield ctx.callActivity("double", n)); },
  async *fan(ctx, count) { return yield whenAll(range(count).map((i) => ctx.callActivity("double", i))); },
  async *echo(ctx, value) { return yield ctx.callActivity("echo", value); },
  async *call(ctx, name) { return yield ctx.callActivity(name); },
  async *retry(ctx, input) { return yield ctx.callActivity("flaky", input, thrice()); },
  async *nap(ctx, seconds) {
    const began = ctx.currentUtcDateTime;
    yield ctx.createTimer(seconds);
    return ctx.currentUtcDateTime - began;
  },
  async *approval(ctx, seconds) {
    const approved = ctx.waitForExternalEvent("approve");
    return (yield whenAny([approved, ctx.createTimer(seconds)])) === approved ? approved.getResult() : "expired";
  },
  async *gather(ctx, count) {
    const got = [];
    while (got.length < count) got.push(yield ctx.waitForExternalEvent("Item"));
    return got;
  },
  async *tell(ctx, target) {
    ctx.sendEvent("nobody", "item", 0);
    ctx.sendEvent(target, "item", "from afar");
  },
  async *guid(ctx) {
    const guid = ctx.newGuid();
    return (yield ctx.callActivity("echo", guid)) === guid;
  },
  async *parent(ctx, { name, input, instanceId }) { return yield ctx.callSubOrchestrator(name, input, { instanceId }); },
  async *tree(ctx, depth) {
    return depth ? (yield whenAll(range(3).map(() => ctx.callSubOrchestrator("tree", depth - 1)))).reduce((a, b) => a + b) : 1;
  },
  async *kin(ctx) { return [ctx.parent.name, ctx.parent.instanceId]; },
  async *retryChild(ctx) { return yield ctx.callSubOrchestrator("flakyChild", null, thrice()); },
  async *flakyChild(ctx) {
    yield ctx.callActivity("flaky", { key: ctx.instanceId, failures: 2 });
    return 7;
  },
  async *add(ctx, seen) {
    seen.push(yield ctx.waitForExternalEvent("Add"));
    if (seen.length === 50) return seen;
    ctx.continueAsNew(seen, true);
  },
  async *oldTimer(ctx, second) {
    if (!second) {
      ctx.createTimer(0.05);
      return ctx.continueAsNew(true, false);
    }
    return yield* orchestrators.nap(ctx, 1.5);
  },
  // Both executions use the action ids 1 and 2.
  async *oldResults(ctx, second) {
    if (!second) {
      ctx.callActivity("old");
      ctx.callSubOrchestrator("call", "oldInChild", { instanceId: "old-child" });
      yield ctx.waitForExternalEvent("go");
      return ctx.continueAsNew(true, false);
    }
    const timers = [ctx.createTimer(3600), ctx.createTimer(3600)];
    ctx.setCustomStatus("second");
    return timers.includes(yield whenAny([...timers, ctx.waitForExternalEvent("end")])) ? "woken by an old result" : "undisturbed";
  },
};

suite({ activities, orchestrators }, {
  async "runs activities in sequence"() { assert.equal(await output(start("chain", 3)), 12); },
  async "fans out and in"() { assert.deepEqual(await output(start("fan", 100)), range(100).map((i) => 2 * i)); },
  async "passes any JSON value on unchanged"() {
    for (const value of [0, false, "", "naïve 🦀\u0000", { a: [1, null] }]) assert.deepEqual(await output(start("echo", value)), value);
  },
  async "replays with the same clock"() { assert.equal(await output(start("guid")), true); },
  async "fails on a name that no worker knows"() {
    assert.match((await failure(start("missing"))).message, /missing/);
    assert.match((await failure(start("call", "absent"))).message, /absent/);
  },
  async "retries an activity as far as its policy allows"() {
    assert.equal(await output(start("retry", { key: "twice", failures: 2 })), 3);
    assert.match((await failure(start("retry", { key: "always", failures: 9 }))).message, /try 3/);
    assert.equal(tries.always, 3);
  },
  async "fires no timer early, and one of the past at once"() {
    assert.ok((await output(start("nap", 0.3))) >= 300);
    await output(start("approval", 0));
  },
  async "races an event with a timer"() {
    assert.equal(await output(start("approval", 0.05)), "expired");
    const id = await start("approval", 1e9);
    await client.raiseOrchestrationEvent(id, "APPROVE", "yes");
    assert.equal(await output(id), "yes");
  },
  async "starts no sooner than asked, and keeps the events that come before"() {
    const startAt = new Date(Date.now() + 1000);
    const id = await start("gather", 4, { startAt });
    for (const item of [1, 1, 2, 1]) await client.raiseOrchestrationEvent(id, "item", item);
    assert.deepEqual(await output(id), [1, 1, 2, 1]);
    assert.ok((await events(id, "OrchestratorStarted"))[0].timestamp >= startAt);
    assert.equal(await status(await start("chain", 1, { startAt: new Date("2200-01-01") })), "PENDING");
  },
  async "sends an event from one orchestration to another"() {
    const id = await start("gather", 1);
    await output(start("tell", id));
    assert.deepEqual(await output(id), ["from afar"]);
  },
  async "nests sub-orchestrations"() {
    assert.equal(await output(start("tree", 3)), 27);
    assert.deepEqual(await output(start("parent", { name: "kin" }, { instanceId: "mother" })), ["parent", "mother"]);
  },
  async "tells a parent that its child failed, or could not start"() {
    assert.match((await failure(start("parent", { name: "call", input: "absent" }))).message, /absent/);
    const instanceId = await start("gather", 1);
    assert.match((await failure(start("parent", { name: "kin", instanceId }))).message, /exists already/);
  },
  async "retries a sub-orchestration under one id"() {
    const id = await start("retryChild");
    assert.equal(await output(id), 7);
    const children = (await events(id, "SubOrchestrationInstanceCreated")).map((event) => event.instanceId);
    assert.deepEqual(children, [children[0], children[0], children[0]]);
  },
  async "sees each event once and in order across continue-as-new"() {
    const id = await start("add", []);
    await Promise.all(range(50).map((i) => client.raiseOrchestrationEvent(id, "Add", i)));
    assert.deepEqual((await output(id)).toSorted((a, b) => a - b), range(50));
    const ordered = await start("add", []);
    for (const i of range(50)) await client.raiseOrchestrationEvent(ordered, "Add", i);
    assert.deepEqual(await output(ordered), range(50));
    assert.equal(parse((await client.getOrchestrationState(ordered)).serializedInput).length, 49);
  },
  async "drops a timer of the execution before"() { assert.ok((await output(start("oldTimer", false))) >= 1500); },
  async "drops the results of the execution before"() {
    const id = await start("oldResults", false);
    await client.waitForOrchestrationStart(id);
    await client.raiseOrchestrationEvent(id, "go");
    await says(id, "second");
    oldActivity.open();
    await until(() => tries.old);
    oldChild.open();
    await output("old-child");
    await client.raiseOrchestrationEvent(id, "end");
    assert.equal(await output(id), "undisturbed");
  },
});
