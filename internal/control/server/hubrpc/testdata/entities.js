const { EntityInstanceId, TaskEntity, whenAll, whenAny } = require("@microsoft/durabletask-js");
const { assert, client, collect, ended, failure, gate, output, range, says, start, suite, until } = require("./harness");

const account = (key) => new EntityInstanceId("Account", key);
const balance = async (key) => (await client.getEntity(account(key)))?.state;
const holds = (key, want) => until(async () => (await balance(key)) === want);
const slowReply = gate();
let brittleTries = 0;

class Account extends TaskEntity {
  initializeState() { return 0; }
  add(n) { return (this.state += n); }
  set(n) { this.state = n; }
  get() { return this.state; }
  append(digit) { this.state = 10 * this.state + digit; }
  stamp() { this.state = Date.now(); }
  slow() { return slowReply; }
  spoil() {
    this.state = -1;
    throw new Error("spoilt");
  }
  forward(key) { this.context.signalEntity(account(key), "add", 5); }
  launch(instanceId) { this.context.scheduleNewOrchestration("call", { key: instanceId, operation: "add", input: 2 }, { instanceId }); }
}

const entities = {
  Account: () => new Account(),
  brittle() {
    if (++brittleTries === 2) throw new Error("cannot be made");
    return new Account();
  },
};

const orchestrators = {
  async *call(ctx, { name = "account", key, operation, input }) { return yield ctx.entities.callEntity(new EntityInstanceId(name, key), operation, input); },
  async *signalThenCall(ctx, key) {
    for (const digit of [1, 2, 3]) ctx.entities.signalEntity(account(key), "append", digit);
    return yield ctx.entities.callEntity(account(key), "get");
  },
  async *transfer(ctx, [from, to]) {
    const lock = yield ctx.entities.lockEntities(account(from), account(to));
    const [a, b] = yield whenAll([from, to].map((key) => ctx.entities.callEntity(account(key), "get")));
    yield whenAll([ctx.entities.callEntity(account(from), "set", a - 1), ctx.entities.callEntity(account(to), "set", b + 1)]);
    lock.release();
  },
  async *hold(ctx, key) {
    if (!key) return;
    yield ctx.entities.lockEntities(account(key));
    yield ctx.entities.callEntity(account(key), "add", 1);
    ctx.setCustomStatus("holding");
    const ending = yield ctx.waitForExternalEvent("end");
    if (ending === "throws") throw new Error("gave up");
    if (ending === "continues") ctx.continueAsNew(null, false);
  },
  async *lockAndGet(ctx, key) {
    const lock = yield ctx.entities.lockEntities(account(key));
    const value = yield ctx.entities.callEntity(account(key), "get");
    lock.release();
    return value;
  },
  async *oldReply(ctx, second) {
    const reply = ctx.entities.callEntity(account("slow"), second ? "get" : "slow");
    ctx.setCustomStatus(second ? "second" : "first");
    if (second) return yield reply;
    yield whenAny([reply, ctx.waitForExternalEvent("go")]);
    ctx.continueAsNew(true, false);
  },
};

const call = (key, operation, input, name) => start("call", { name, key, operation, input });

suite({ entities, orchestrators }, {
  async "signals an entity into being, and deletes it"() {
    assert.equal(await client.getEntity(account("Life@1")), undefined);
    for (const digit of [4, 5, 6]) await client.signalEntity(account("Life@1"), "append", digit);
    await holds("Life@1", 456);
    await client.signalEntity(account("Life@1"), "delete");
    await holds("Life@1", undefined);
  },
  async "keeps an orchestration's signals and calls in order"() { assert.equal(await output(start("signalThenCall", "order")), 123); },
  async "delivers a signal no sooner than asked"() {
    const signalTime = new Date(Date.now() + 700);
    await client.signalEntity(account("later"), "stamp", undefined, { signalTime });
    await until(() => balance("later"));
    assert.ok((await balance("later")) >= signalTime);
  },
  async "undoes an operation that throws, and tells its caller"() {
    await output(call("spoilt", "add", 3));
    assert.match((await failure(call("spoilt", "spoil"))).message, /spoilt/);
    assert.equal(await balance("spoilt"), 3);
    assert.match((await failure(call("x", "get", null, "unknown"))).message, /unknown/);
  },
  async "keeps the state of an entity that could not be made, and tries again"() {
    assert.equal(await output(call("x", "add", 1, "brittle")), 1);
    assert.equal(await output(call("x", "add", 1, "brittle")), 2);
    assert.equal(brittleTries, 3);
  },
  async "lets an entity signal another and start an orchestration"() {
    await output(call("source", "forward", "sink"));
    await holds("sink", 5);
    await output(call("source", "launch", "launched"));
    assert.equal(await output("launched"), 2);
  },
  async "loses no update and meets no deadlock under crossing locks"() {
    const pairs = range(30).map((i) => [["a", "b"], ["b", "c"], ["c", "a"], ["b", "a"], ["a", "c"]][i % 5]);
    await Promise.all(pairs.map((pair) => output(start("transfer", pair))));
    assert.deepEqual(await Promise.all(["a", "b", "c"].map(balance)), [0, -6, 6]);
  },
  async "frees a lock however its holder ends, and holds others back until then"() {
    for (const [ending, status] of Object.entries({ throws: "FAILED", returns: "COMPLETED", continues: "COMPLETED", terminated: "TERMINATED" })) {
      const holder = await start("hold", ending);
      await says(holder, "holding");
      await client.signalEntity(account(ending), "add", 10);
      const next = await start("lockAndGet", ending);
      await client.waitForOrchestrationStart(next);
      const locked = await client.getEntity(account(ending));
      assert.deepEqual([locked.state, locked.lockedBy, locked.backlogQueueSize], [1, holder, 2]);
      await (ending === "terminated" ? client.terminateOrchestration(holder) : client.raiseOrchestrationEvent(holder, "end", ending));
      await ended(holder, status);
      assert.equal(await output(next), 11);
      assert.ok(!(await client.getEntity(account(ending))).lockedBy);
    }
  },
  async "drops a reply to the execution before"() {
    const id = await start("oldReply", false);
    await says(id, "first");
    await client.raiseOrchestrationEvent(id, "go");
    await says(id, "second");
    slowReply.open("old");
    assert.equal(await output(id), 0);
  },
  async "queries entities apart from orchestrations, and finds nothing to clean"() {
    await Promise.all(range(5).map((i) => output(call(`page-${i}`, "add", i + 1))));
    const query = { instanceIdStartsWith: "@Account@page-", pageSize: 2, includeState: true };
    assert.deepEqual((await collect(client.getEntities(query))).map((entity) => [entity.id.key, entity.state]), range(5).map((i) => [`page-${i}`, i + 1]));
    assert.deepEqual(await collect(client.getEntities({ ...query, lastModifiedFrom: new Date("2200-01-01") })), []);
    assert.ok((await collect(client.getEntities({ includeState: false }))).length >= 5);
    assert.deepEqual(await collect(client.getAllInstances({ instanceIdPrefix: "@" })), []);
    const cleaned = await client.cleanEntityStorage();
    assert.deepEqual([cleaned.emptyEntitiesRemoved, cleaned.orphanedLocksReleased], [0, 0]);
  },
});
