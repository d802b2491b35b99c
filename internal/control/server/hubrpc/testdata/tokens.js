// The client and the worker of the harness have a submitter's token in place of the hub's key.
const { TaskHubGrpcClient } = require("@microsoft/durabletask-js");
const { connection } = require("connect");
const { assert, output, start, suite } = require("./harness");

const orchestrators = {
  async *twice(context, number) {
    return yield context.callActivity("double", number);
  },
};

suite({ orchestrators, activities: { double: (_, number) => 2 * number } }, {
  async "a submitter runs an orchestration, which a viewer can read but not purge"() {
    const id = await start("twice", 21);
    assert.equal(await output(id), 42);
    const viewer = new TaskHubGrpcClient(connection({ key: process.env.VIEWER }));
    try {
      assert.equal((await viewer.getOrchestrationState(id, true)).serializedOutput, "42");
      await assert.rejects(viewer.purgeOrchestration(id), /needs the role submitter/);
    } finally {
      await viewer.stop();
    }
  },
});
