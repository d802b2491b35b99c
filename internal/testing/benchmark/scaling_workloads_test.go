package benchmark

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// workloads do ten times as much at 10x, so a ratio of 10 is a flat cost for each item.
func workloads() []scalingScenario {
	return slices.Concat(taskWorkloads(), jobWorkloads(), poolWorkloads(), recoveryWorkloads(), hubWorkloads())
}

// jobOnPool makes the job "work" on the pool "p".
func jobOnPool(nodes string) step {
	return unmeasured(addAccount(), addPool("p", nodes), addJob("work", "p"))
}

func restart() []step {
	return []step{unmeasured(command("stop --keep-tasks"), action("", (*world).awaitExit)), serve().named("restart")}
}

func runQueued(tasks string) step {
	return resize("p", "1").then(untilCompleted("work", tasks)).named("run")
}

func taskWorkloads() []scalingScenario {
	withSource := `{"id": "{i}", "commandLine": "true", "resourceFiles": [{"filePath": "in", "batchhub": {"sha256": "{sha}", "source": "in"}}]}`
	deepTree := action("", func(w *world) {
		addTask("work", "deep", "mkdir -p "+strings.Repeat("d/", 100*w.scale)).then(untilCompleted("work", "1")).do(w)
	})
	listing := get("/jobs/work/tasks/deep/files?recursive=true").named("list").repeated()
	listingOnAgent := listing.named("list on the agent")
	listingOnAgent.onAgent = true
	dryRun := func(put *wire.ArrayPut) { put.DryRun = true }
	retries := func(count int) func(*wire.ArrayPut) {
		return func(put *wire.ArrayPut) { put.Template.Constraints.MaxTaskRetryCount = &count }
	}
	return []scalingScenario{
		workload("tasks",
			jobOnPool("0"), addTasks("work", 500, numbered).named("add"), runQueued("{500x}"), remove("/jobs/work").named("delete"),
		),
		workload("fan-in", slices.Concat([]step{
			jobOnPool("0"), unmeasured(addTasks("work", 500, numbered)), addLast("work", 500).named("add"),
			get("/jobs/work").named("first read"), get("/jobs/work").named("read").repeated(), command("status").repeated(),
		}, restart(), []step{
			resize("p", "1").then(until("/jobs/work/tasks/last", "state=completed")).named("run"),
		})...),
		workload("fan-out",
			jobOnPool("0"), unmeasured(addTask("work", "first", emptyTask)),
			addTasks("work", 300, func(i int) wire.TaskSpec { return testbed.TaskSpec(strconv.Itoa(i), emptyTask, "first") }).named("add"),
			get("/jobs/work/tasks").named("list").repeated(),
			call("POST /jobs/work/tasks/first/terminate", nil).named("fail the first"), command("why work").repeated(),
		),
		workload("range-chain", slices.Concat([]step{
			jobOnPool("0"), addTasks("work", 500, chainedByRange).named("add"), get("/jobs/work/tasks").named("list"),
		}, restart(), []step{remove("/jobs/work").named("delete")})...),
		workload("id-chain", slices.Concat([]step{
			jobOnPool("0"), addTasks("work", 200, chainedByID).named("add"), get("/jobs/work/tasks").named("list"),
		}, restart(), []step{runQueued("{200x}")})...),
		workload("sources",
			jobOnPool("0"), each(300, upload("PUT "+mainAccount+"/contents?sha256={sha}", "{i}"), call("POST /jobs/work/tasks", withSource)).named("add"),
			each(300, call("DELETE /jobs/work/tasks/{i}", nil)).named("delete each"),
		),
		workload("finished-array",
			jobOnPool("1"), putArray("work", 300, emptyTask, retries(2)).then(untilCompleted("work", "{300x}")).named("run"),
			// The provider's plan leaves the retries out, which must not pass for a change to every task.
			putArray("work", 300, emptyTask, dryRun).named("plan").repeated(),
			putArray("work", 300, emptyTask, retries(3)).named("change the retries"),
			unmeasured(resize("p", "0")), putArray("work", 300, "true").named("replace"),
		),
		workload("pipeline", pipelineSteps()...),
		workload("queued-array", slices.Concat([]step{
			jobOnPool("0"), putArray("work", 2000, emptyTask).named("add"), putArray("work", 2000, "true").named("replace"),
		}, restart(), []step{remove(mainAccount + "/jobs/work/arrays/items").named("delete")})...),
		workload("deep-files", jobOnPool("1"), deepTree, listing, listingOnAgent),
	}
}

func jobWorkloads() []scalingScenario {
	const oneTask = `"onAllTasksComplete": "terminatejob", "jobManagerTask": {"id": "only", "commandLine": "` + emptyTask + `"}`
	withAutoPool := func(w *world) any {
		spec := testbed.JobSpec(w.fill("job{i}"), "")
		spec.PoolInfo.AutoPool = &wire.AutoPool{Lifetime: wire.JobLifetime, Pool: w.poolSpec("", "0")}
		return spec
	}
	return []scalingScenario{
		workload("schedule",
			unmeasured(addAccount(), addPool("p", "1"), addSchedule("often", "p")),
			runScheduledJobs("often", 400).named("run"), get("/jobschedules/often/jobs").named("list").repeated(),
			remove("/jobschedules/often").named("delete"),
		),
		workload("jobs-in-turn",
			// The ended jobs soon outnumber this quota.
			unmeasured(call("POST "+admin+"/accounts", `{"name": "main", "location": "westeurope", "quotas": {"activeJobs": 10}}`), addPool("p", "1")),
			each(200, call("POST /jobs", `{"id": "job{i}", "poolInfo": {"poolId": "p"}, `+oneTask+`}`), until("/jobs/job{i}", "state=completed")).named("run"),
			each(200, call("DELETE /jobs/job{i}", nil)).named("delete each"),
		),
		workload("jobs-at-once", slices.Concat([]step{
			jobOnPool("0"), each(200, addJob("job{i}", "p"), addTask("job{i}", "only", emptyTask)).named("add"),
		}, restart(), []step{
			resize("p", "1").then(until(mainAccount, "taskCounts.completed={200x}")).named("run"), remove(mainAccount).named("delete the account"),
		})...),
		workload("export",
			jobOnPool("0"), unmeasured(addTasks("work", 30, chainedByID), putArray("work", 100, emptyTask)),
			unmeasured(each(5, addPool("pool{i}", "0"), addJob("job{i}", "pool{i}"), putBlob("blob{i}"))),
			command("export --files"),
		),
		workload("auto-pools",
			addAccount(), each(100, call("POST /jobs", withAutoPool)).named("add"),
			each(100, call("DELETE /jobs/job{i}", nil)).then(until(mainAccount, "quotaUse.pools=0")).named("delete each"),
		),
	}
}

func poolWorkloads() []scalingScenario {
	withStartTask := func(w *world) any {
		spec := w.poolSpec("p", "{100x}")
		spec.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: emptyTask}}
		return spec
	}
	const withRelease = `{"id": "work", "poolInfo": {"poolId": "p"},
		"jobPreparationTask": {"commandLine": "true"}, "jobReleaseTask": {"commandLine": "true"}}`
	return []scalingScenario{
		workload("big-pool", slices.Concat([]step{
			addAccount(), addPool("p", "{300x}").named("grow"),
		}, restart(), []step{
			untilUsable("p", "{300x}"), resize("p", "{100x}").named("shrink"), remove("/pools/p").named("delete"),
		})...),
		workload("busy-pool",
			addAccount(), call("POST /pools", withStartTask).then(untilUsable("p", "{100x}")).named("grow"),
			call("POST /jobs", withRelease).then(addTasks("work", 100, numbered), untilCompleted("work", "{100x}")).named("prepare and run"),
			call("POST /jobs/work/terminate", "{}").then(until("/jobs/work", "state=completed")).named("release"),
			unmeasured(
				addJob("long", "p"), addTasks("long", 50, sleeping), until("/jobs/long/taskcounts", "taskCounts.running={50x}"),
			),
			remove("/pools/p").named("delete"),
		),
		workload("many-pools",
			addAccount(), each(50, addPool("pool{i}", "1")).named("add"), each(50, remove("/pools/pool{i}")).named("delete each"),
		),
		workload("blobs",
			addAccount(), each(200, putBlob("blob{i}")).named("put"), get(storage+"/blobs?container=files").named("list").repeated(),
			call("DELETE "+storage+"?force=true", nil).named("delete"),
		),
	}
}

func sleeping(i int) wire.TaskSpec { return testbed.TaskSpec(strconv.Itoa(i), "sleep 600") }

func recoveryWorkloads() []scalingScenario {
	untilOnStandby := func(condition string) step {
		return until(admin+"/accounts/northeurope/standby", "taskCounts."+condition)
	}
	backup := action("", func(w *world) { w.values["backup"] = filepath.Join(w.site.Dir, "backup") }).then(command("backup {backup}"))
	emptyEngine := action("", func(w *world) {
		w.discard()
		w.startEmpty()
	})
	restored := unmeasured(action("", (*world).findEngine), until("/jobs/work/taskcounts", "taskCounts.active={1000x}"))
	quickRegion := call("POST "+admin+"/regions", `{"name": "westeurope", "heartbeatTimeout": "PT2S"}`)
	return []scalingScenario{
		workload("failover",
			jobOnPool("0"), addStandby("0"), addStandbyJob("work"), unmeasured(addTasks("work", 300, numbered)),
			call("POST "+admin+"/failovers", failoverSpec("work", "PT0.1S")).then(untilOnStandby("active={300x}")).named("first sync"),
			runQueued("{300x}").then(untilOnStandby("completed={300x}")).named("run in sync"),
			command("failover switch work"), command("failover failback work"),
			remove(admin+"/failovers/work").named("delete"),
		),
		workload("restore",
			jobOnPool("0"), unmeasured(addTasks("work", 1000, numbered), backup), emptyEngine,
			command("restore {backup}").then(restored), emptyEngine,
			call("POST "+admin+"/engine/restore", func(w *world) any {
				archive, err := os.ReadFile(w.values["backup"])
				testbed.Must(w.b, err)
				return archive
			}).then(restored),
		),
		workload("drill",
			unmeasured(quickRegion), jobOnPool("{6x}"), addStandby("{6x}"), addStandbyJob("work"),
			unmeasured(
				addTasks("work", 12, sleeping), until("/jobs/work/taskcounts", "taskCounts.running={12x}"),
				call("POST "+admin+"/failovers", failoverSpec("work", "PT1S")),
			),
			command("drill zone --location westeurope --zone 1"), command("drill region --location westeurope"),
		),
	}
}

func hubWorkloads() []scalingScenario {
	return []scalingScenario{
		workload("hub-fan", addAccount(), addHub(),
			begin("fan", "wide", "{1000x}").then(untilEnded("wide")).named("activities"),
			begin("parent", "family", "{200x}").then(untilEnded("family")).named("children"),
			rpc("PurgeInstances", &dt.PurgeRequest{}, `{"instanceId": "family", "recursive": true}`).named("purge the family"),
		),
		workload("hub-instances", addAccount(), addHub(),
			each(300, begin("fan", "instance{i}", "1")).then(until(mainHub, "load.counts.completed={300x}")).named("run"),
			each(300, signal("@counter@only")).then(until(mainHub, "load.instanceQueue.length=0")).named("signal"),
			command("hub purge --all"),
			unmeasured(each(200, begin("wait", "waiting{i}", "0"))),
			call("DELETE "+mainHub+"?force=true", nil).then(untilGone(mainHub)).named("delete"),
		),
	}
}

// pipelineSteps runs an array whose tasks each upload a file, a second that follows it item by item, and a task that gets all of that.
func pipelineSteps() []step {
	const stages = mainAccount + "/jobs/work/stages/"
	const followed, merged = `{"itemsFrom": {"name": "items"}}`, `{"inputsFrom": [{"name": "next"}]}`
	uploads := func(put *wire.ArrayPut) {
		put.Template.Declared.Managed = true
		put.Template.OutputFiles = []wire.OutputFile{testbed.Output("../stdout.txt", "work", "$AZ_BATCH_TASK_ID")}
	}
	next := wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: testbed.TaskSpec("next", emptyTask)}}
	next.Template.Declared.Stage.ItemsFrom = &wire.Producer{Name: "items"}
	uploads(&next)
	return slices.Concat([]step{
		jobOnPool("1"),
		putArray("work", 100, emptyTask, uploads).then(
			call("PUT "+mainAccount+"/jobs/work/arrays/next", next),
			call("POST /jobs/work/tasks", `{"id": "merge", "commandLine": "`+emptyTask+`", "batchhub": {"stage": `+merged+`}}`),
			until(stages+"merge", "settled=true"),
		).named("run"),
		get(stages + "merge").repeated(), get(stages + "next/outputs"), get(stages + "next/outputs/lost"),
		call("POST "+stages+"next/prospects/query", followed).repeated(),
		call("POST "+stages+"merge/problems/query", `{"batchhub": {"stage": `+merged+`}}`).repeated(),
		call("POST "+stages+"merge/rerun", `{"failedFor": "PT0S"}`).repeated(), call("PUT "+stages+"merge", merged).repeated(),
	}, restart(), []step{
		unmeasured(remove(mainAccount + "/jobs/work/arrays/next")), get(mainAccount + "/leftovers?container=work"),
	})
}
