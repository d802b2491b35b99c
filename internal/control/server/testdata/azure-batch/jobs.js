const { test } = require("node:test");
const { assert, batch, all, until, refused, poolSpec, withJob, taskIn, jobIn, stdout, ids, forever } = require("./harness");

test("a job is changed, moved, terminated and deleted", async () => {
  await batch.job.add({ id: "move", poolInfo: { poolId: "old" }, networkConfiguration: { subnetId: "net" } });
  await batch.job.add({ id: "move-not", poolInfo: { poolId: "old" } });
  await batch.job.patch("move", { priority: 5 });
  const job = await batch.job.get("move");
  await batch.job.update("move", job, { jobUpdateOptions: { ifMatch: job.eTag, ifUnmodifiedSince: job.lastModified } });
  const listed = await all(batch.job, "list", { jobListOptions: { filter: "state eq 'active' and executionInfo/poolId eq 'old'", maxResults: 1 } });
  assert.deepEqual(listed.map(({ id, priority }) => [id, priority]), [["move", 5], ["move-not", 0]]);

  await refused(batch.job.patch("move", { poolInfo: { poolId: "new" } }), 409, "OperationInvalidForCurrentState");
  await batch.job.disable("move", "requeue");
  await jobIn("move", "disabled");
  await batch.job.patch("move", { poolInfo: { poolId: "new" } });
  await batch.job.enable("move");
  await jobIn("move", "active");

  await batch.job.terminate("move", { terminateReason: "enough" });
  assert.equal((await jobIn("move", "completed")).executionInfo.terminateReason, "enough");
  await refused(batch.task.add("move", { id: "late", commandLine: "true" }), 409, "JobCompleted");
  await batch.job.deleteMethod("move");
  await refused(batch.job.get("move"), 404, "JobNotFound");
});

test("each node is prepared before its first task, and released when the job ends", async () => {
  await withJob("prepared", 2, {
    jobPreparationTask: { commandLine: "sh -c 'echo ready > note'" },
    jobReleaseTask: { commandLine: "sh -c 'rm $AZ_BATCH_JOB_PREP_WORKING_DIR/note'" },
  });
  await batch.task.addCollection("prepared", ["a", "b"].map((id) => ({ id, commandLine: "sh -c 'cat $AZ_BATCH_JOB_PREP_WORKING_DIR/note'" })));
  await batch.job.patch("prepared", { onAllTasksComplete: "terminateJob" });
  assert.equal((await jobIn("prepared", "completed")).executionInfo.terminateReason, "AllTasksComplete");
  assert.equal(await stdout("prepared", "b"), "ready\n");
  const released = await all(batch.job, "listPreparationAndReleaseTaskStatus", "prepared", {
    jobListPreparationAndReleaseTaskStatusOptions: { filter: "jobReleaseTaskExecutionInfo/exitCode eq 0", maxResults: 1 },
  });
  assert.deepEqual(released.map((node) => node.jobPreparationTaskExecutionInfo.result), ["success", "success"]);
  await refused(batch.job.listPreparationAndReleaseTaskStatus("move-not"), 409, "JobPreparationTaskNotSpecified");
});

test("a task that is preparing reads as completed once it has been terminated", async () => {
  await withJob("slow", 1, { jobPreparationTask: { commandLine: forever } });
  await batch.task.add("slow", { id: "held", commandLine: "true" });
  await taskIn("slow", "held", "preparing");
  assert.deepEqual(ids(await batch.task.list("slow", { taskListOptions: { filter: "state eq 'preparing'" } })), ["held"]);
  await batch.task.terminate("slow", "held");
  assert.equal((await batch.task.get("slow", "held")).state, "completed");
  await batch.job.terminate("slow");
  await jobIn("slow", "completed");
});

test("a job's manager adds tasks with its token, on a pool that goes with the job", async () => {
  await batch.job.add({
    id: "managed",
    poolInfo: { autoPoolSpecification: { poolLifetimeOption: "job", autoPoolIdPrefix: "own", pool: poolSpec({ targetDedicatedNodes: 1 }) } },
    jobManagerTask: {
      id: "manager",
      commandLine: `"${process.execPath}" "${require.resolve("./manager")}"`,
      environmentSettings: [{ name: "NODE_PATH", value: process.env.NODE_PATH }],
      authenticationTokenSettings: { access: ["job"] },
      killJobOnCompletion: false,
    },
  });
  assert.equal((await taskIn("managed", "manager", "completed")).executionInfo.exitCode, 0);
  assert.equal((await taskIn("managed", "child", "completed")).executionInfo.result, "success");
  const job = await batch.job.get("managed");
  await batch.job.update("managed", { ...job, onAllTasksComplete: "terminatejob" });
  await jobIn("managed", "completed");
  await until(() => batch.pool.exists(job.executionInfo.poolId), (exists) => !exists.body);
});
