const { EntityInstanceId, TaskEntity, whenAll } = require("@microsoft/durabletask-js");
const { assert, client, events, failure, output, range, start, suite } = require("./harness");

const mebibyte = 1 << 20;
// text is so many bytes as JSON.
const text = (bytes) => "x".repeat(bytes - 2);
const tooMuch = text(16 * mebibyte + 1);
const limit = /limit is 16 MiB/;
const box = new EntityInstanceId("box", "1");
let made = 0;

class Box extends TaskEntity {
  fill(bytes) { this.state = text(bytes); }
}

suite({
  entities: { box: () => new Box() },
  activities: { make: (_, bytes) => ++made && text(bytes), measure: (_, value) => value.length + 2 },
  orchestrators: {
    async *relay(ctx, { count, bytes }) {
      const parts = yield whenAll(range(count).map(() => ctx.callActivity("make", bytes)));
      return yield whenAll(parts.map((part) => ctx.callActivity("measure", part)));
    },
    async *exceed(ctx, where) {
      if (where === "output") return tooMuch;
      if (where === "status") ctx.setCustomStatus(tooMuch);
      if (where === "activity") yield ctx.callActivity("measure", tooMuch);
      if (where === "child") yield ctx.callSubOrchestrator("exceed", tooMuch);
      if (where === "next") ctx.continueAsNew(tooMuch, false);
      if (where === "state") yield ctx.entities.callEntity(box, "fill", 17 * mebibyte);
    },
    async *hoard(ctx) { yield whenAll(range(9).map(() => ctx.callActivity("measure", text(15 * mebibyte)))); },
    async *wait(ctx) { yield ctx.waitForExternalEvent("go"); },
  },
}, {
  async "carries a history and a response of more than 4 MiB"() {
    const id = await start("relay", { count: 8, bytes: 700_000 });
    assert.deepEqual(await output(id), Array(8).fill(700_000));
    assert.equal((await events(id, "TaskCompleted")).length, 16);
  },
  async "carries a payload of just the limit"() {
    assert.deepEqual(await output(start("relay", { count: 1, bytes: 16 * mebibyte })), [16 * mebibyte]);
  },
  async "refuses a client's payload above the limit"() {
    const id = await start("wait");
    await assert.rejects(start("wait", tooMuch), limit);
    await assert.rejects(client.raiseOrchestrationEvent(id, "go", tooMuch), limit);
    await assert.rejects(client.terminateOrchestration(id, tooMuch), limit);
    await assert.rejects(client.signalEntity(box, "fill", tooMuch), limit);
  },
  async "fails an activity whose result is above the limit, and runs it once"() {
    made = 0;
    assert.match((await failure(start("relay", { count: 1, bytes: 16 * mebibyte + 1 }))).message, limit);
    assert.equal(made, 1);
  },
  async "fails an instance that passes the limit"() {
    await client.signalEntity(box, "fill", 3);
    for (const where of ["output", "status", "activity", "child", "next", "state"]) assert.match((await failure(start("exceed", where))).message, limit, where);
    assert.equal((await client.getEntity(box)).state, "x");
  },
  async "fails an instance whose history would pass its limit"() { assert.match((await failure(start("hoard"))).message, /limit is 128 MiB/); },
}, false);
