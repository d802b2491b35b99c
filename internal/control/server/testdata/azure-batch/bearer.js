// Azure's client with a TokenCredential that gives a named token.
const assert = require("node:assert/strict");
const { setTimeout: pause } = require("node:timers/promises");
const { BatchServiceClient } = require("@azure/batch");

const { AZURE_BATCH_ENDPOINT, SUBMITTER, VIEWER, ACCOUNT } = process.env;

function connect(token) {
  const credential = { getToken: async () => ({ token, expiresOnTimestamp: Date.now() + 3_600_000 }) };
  return new BatchServiceClient(credential, AZURE_BATCH_ENDPOINT, { noRetryPolicy: true });
}

const refused = (call, statusCode, message) => assert.rejects(call, (error) => {
  assert.equal(error.statusCode, statusCode);
  assert.match(error.body.message.value, message);
  return true;
});

async function main() {
  const submitter = connect(SUBMITTER);
  await submitter.job.add({ id: "js", poolInfo: { poolId: "p1" } });
  await submitter.task.add("js", { id: "t", commandLine: "printenv KEY", environmentSettings: [{ name: "KEY", value: "hush" }] });
  while ((await submitter.task.get("js", "t")).state !== "completed") await pause(50);
  const { readableStreamBody } = await submitter.file.getFromTask("js", "t", "stdout.txt");
  assert.equal(Buffer.concat(await readableStreamBody.toArray()).toString(), "hush\n");
  await refused(submitter.pool.deleteMethod("p1"), 403, /needs the role owner/);

  // The viewer's token is for every account, so it has to choose one.
  await refused(connect(VIEWER).job.list(), 400, /TOKEN@/);
  const viewer = connect(`${VIEWER}@${ACCOUNT}`);
  assert.deepEqual((await viewer.task.list("js"))[0].environmentSettings, [{ name: "KEY", value: "***" }]);
  await refused(viewer.job.terminate("js"), 403, /needs the role submitter/);
  await submitter.job.deleteMethod("js");
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
