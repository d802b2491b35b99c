const { test } = require("node:test");
const { assert, batch, all, until, refused, withJob, jobIn, stdout, ids } = require("./harness");

const scheduleIn = (id, state) => until(() => batch.jobSchedule.get(id), (schedule) => schedule.state === state);

test("a schedule makes jobs until it is terminated, and takes them with it", async () => {
  await withJob("timed", 1);
  const jobSpecification = { poolInfo: { poolId: "timed" }, jobManagerTask: { id: "tick", commandLine: "sh -c 'echo $AZ_BATCH_JOB_ID'" } };
  await refused(batch.jobSchedule.add({ id: "timed", schedule: {}, jobSpecification }), 409, "JobWithSameIdExists");
  await batch.jobSchedule.add({ id: "often", schedule: { recurrenceInterval: "PT1S" }, jobSpecification });
  await until(() => batch.jobSchedule.get("often"), (schedule) => /job-[2-9]/.test(schedule.executionInfo.recentJob.id));
  assert.equal((await jobIn("often:job-2", "completed")).executionInfo.terminateReason, "JMComplete");
  assert.equal(await stdout("often:job-2", "tick"), "often:job-2\n");

  await batch.jobSchedule.terminate("often");
  await scheduleIn("often", "completed");
  const jobs = await all(batch.job, "listFromJobSchedule", "often", { jobListFromJobScheduleOptions: { maxResults: 1 } });
  assert.ok(["often:job-1", "often:job-2"].every((id) => ids(jobs).includes(id)));
  assert.ok((await batch.jobSchedule.get("often", { jobScheduleGetOptions: { expand: "stats" } })).stats.numSucceededTasks >= 2);
  await refused(batch.jobSchedule.enable("often"), 409, "JobScheduleCompleted");

  await batch.jobSchedule.deleteMethod("often");
  await until(() => batch.jobSchedule.exists("often"), (exists) => !exists.body);
  await refused(batch.job.get("often:job-1"), 404, "JobNotFound");
});

test("a schedule is disabled, changed and enabled", async () => {
  const schedule = { doNotRunUntil: new Date("2200-01-01") };
  for (const id of ["later", "latest"]) await batch.jobSchedule.add({ id, schedule, jobSpecification: { poolInfo: { poolId: "timed" } } });
  const filter = "schedule/doNotRunUntil gt datetime'2100-01-01T00:00:00Z'";
  assert.deepEqual(ids(await all(batch.jobSchedule, "list", { jobScheduleListOptions: { filter, maxResults: 1 } })), ["later", "latest"]);

  await batch.jobSchedule.disable("later");
  await batch.jobSchedule.patch("later", { metadata: [{ name: "owner", value: "ann" }] });
  const read = await scheduleIn("later", "disabled");
  assert.deepEqual([read.metadata.length, read.executionInfo.nextRunTime], [1, schedule.doNotRunUntil]);
  await batch.jobSchedule.update("later", { schedule: {}, jobSpecification: read.jobSpecification }, { jobScheduleUpdateOptions: { ifMatch: read.eTag } });
  await batch.jobSchedule.enable("later");
  const { metadata, executionInfo } = await batch.jobSchedule.get("later");
  assert.deepEqual([metadata, executionInfo.recentJob.id], [[], "later:job-1"]);
});
