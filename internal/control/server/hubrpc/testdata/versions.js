const { EntityInstanceId, TaskEntity, VersionFailureStrategy, VersionMatchStrategy } = require("@microsoft/durabletask-js");
const { assert, client, failure, newWorker, output, range, start, status, suite } = require("./harness");

// sign makes a worker's functions, which answer with its label.
const sign = (label) => ({ orchestrators: { async *who(ctx) { return [label, ctx.version]; } } });
const strict = (version, failureStrategy) => ({ versioning: { version, matchStrategy: VersionMatchStrategy.Strict, failureStrategy } });

async function withWorkers(workers, test) {
  try {
    await test();
  } finally {
    await Promise.all(workers.map((worker) => worker.stop()));
  }
}

// So many instances meet every partition.
async function eachVersionFindsItsWorker() {
  await Promise.all(range(40).map(async (i) => {
    const version = `${1 + (i % 2)}.0`;
    assert.deepEqual(await output(start("who", null, { version })), [version, version]);
  }));
}

suite(null, {
  "gives a worker only the versions that it asks for": () =>
    withWorkers(["1.0", "2.0"].map((version) => newWorker(sign(version), { ...strict(version, VersionFailureStrategy.Fail), workItemFilters: "auto" })),
      eachVersionFindsItsWorker),
  "gives another worker what one rejects for its version": () =>
    withWorkers(["1.0", "2.0"].map((version) => newWorker(sign(version), strict(version, VersionFailureStrategy.Reject))), eachVersionFindsItsWorker),
  async "keeps what all reject until its worker comes"() {
    const workers = [newWorker(sign("old"), strict("1.0", VersionFailureStrategy.Reject))];
    await withWorkers(workers, async () => {
      const id = await start("who", null, { version: "3.0" });
      await output(start("who", null, { version: "1.0" }));
      assert.equal(await status(id), "PENDING");
      workers.push(newWorker(sign("new"), strict("3.0", VersionFailureStrategy.Reject)));
      assert.deepEqual(await output(id), ["new", "3.0"]);
    });
  },
  "fails an instance whose worker fails its version": () =>
    withWorkers([newWorker(sign("old"), strict("1.0", VersionFailureStrategy.Fail))], async () => {
      assert.equal((await failure(start("who", null, { version: "2.0" }))).errorType, "VersionMismatch");
    }),
  "keeps the version across continue-as-new and a restart": () =>
    withWorkers([newWorker({ orchestrators: { async *again(ctx, last) { return last ? ctx.version : ctx.continueAsNew(true, false); } } })], async () => {
      const id = await start("again", false, { version: "4.1" });
      assert.equal(await output(id), "4.1");
      assert.equal(await output(client.restartOrchestration(id)), "4.1");
    }),
  "splits the work between workers that each know a part": () => {
    async function* both(ctx) {
      return [yield ctx.callActivity("left"), yield ctx.callActivity("right"), yield ctx.entities.callEntity(new EntityInstanceId("Box", ctx.instanceId), "open")];
    }
    const Box = class extends TaskEntity { open() { return "box"; } };
    const parts = [{ orchestrators: { both } }, { activities: { left: () => "left" } }, { activities: { right: () => "right" } }, { entities: { Box: () => new Box() } }];
    return withWorkers(parts.map((part) => newWorker(part, { workItemFilters: "auto" })), async () => {
      for (const got of await Promise.all(range(20).map(() => output(start("both"))))) assert.deepEqual(got, ["left", "right", "box"]);
    });
  },
}, false);
