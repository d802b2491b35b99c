package benchmark

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	admin       = wire.AdminPrefix
	mainAccount = admin + "/accounts/westeurope/main"
	storage     = admin + "/storage/westeurope/data"

	quotas = `"quotas": {"dedicatedCores": 100000, "lowPriorityCores": 100000, "pools": 100000, "activeJobs": 100000}`
	linked = `{"name": "main", "location": "westeurope", "storageAccountId": "westeurope/storage/data", ` + quotas + `}`
)

// addAccount makes the account "main", with its storage account.
func addAccount() step {
	return unmeasured(addStorage("data"), call("POST "+admin+"/accounts", linked))
}

func addStorage(name string) step {
	return call("POST "+admin+"/storage", `{"name": "`+name+`", "location": "westeurope", "replication": "ZRS"}`)
}

func (w *world) number(text string) int {
	number, err := strconv.Atoi(w.fill(text))
	testbed.Must(w.b, err)
	return number
}

func (w *world) poolSpec(name, nodes string) wire.PoolSpec {
	spec := testbed.PoolSpec(w.fill(name), w.number(nodes), slots)
	spec.VirtualMachineConfiguration.NodePlacement.Policy = wire.Zonal
	return spec
}

func addPool(name, nodes string) step {
	return call("POST /pools", func(w *world) any { return w.poolSpec(name, nodes) }).then(untilUsable(name, nodes))
}

func untilUsable(pool, nodes string) step {
	return unmeasured(until("/pools/"+pool, "batchhub.usableNodes="+nodes), until("/pools/"+pool, "allocationState=steady"))
}

func resize(pool, nodes string) step {
	return call("POST /pools/"+pool+"/resize", `{"targetDedicatedNodes": `+nodes+`}`).then(untilUsable(pool, nodes))
}

func addJob(name, pool string) step {
	return call("POST /jobs", `{"id": "`+name+`", "poolInfo": {"poolId": "`+pool+`"}, "usesTaskDependencies": true}`)
}

func addTask(job, name, commandLine string) step {
	return call("POST /jobs/"+job+"/tasks", `{"id": "`+name+`", "commandLine": "`+commandLine+`"}`)
}

func untilCompleted(job, tasks string) step {
	return until("/jobs/"+job+"/taskcounts", "taskCounts.completed="+tasks)
}

// numbered tasks have the ids 1, 2 and so on, which ranges can name.
func numbered(i int) wire.TaskSpec { return testbed.TaskSpec(strconv.Itoa(i), emptyTask) }

func failing(i int) wire.TaskSpec { return testbed.TaskSpec(strconv.Itoa(i), "/bin/false") }

func chainedByID(i int) wire.TaskSpec {
	spec := numbered(i)
	if i > 1 {
		spec.DependsOn.TaskIDs = []string{strconv.Itoa(i - 1)}
	}
	return spec
}

func chainedByRange(i int) wire.TaskSpec {
	spec := numbered(i)
	if i > 1 {
		spec.DependsOn.TaskIDRanges = []wire.Range{{Start: i - 1, End: i - 1}}
	}
	return spec
}

// addTasks adds count tasks at 1x, in collections.
func addTasks(job string, count int, task func(i int) wire.TaskSpec) step {
	request := "POST /jobs/" + job + "/addtaskcollection"
	return step{name: request, uses: []string{request}, do: func(w *world) {
		var specs []wire.TaskSpec
		for i := range count * w.scale {
			specs = append(specs, task(i+1))
		}
		for collection := range slices.Chunk(specs, collectionSize) {
			if reply := w.fetch(w.fill(request), wire.List[wire.TaskSpec]{Value: collection}); bytes.Contains(reply, []byte(wire.TaskRefused)) {
				w.b.Fatalf("a task was refused: %.1000s", reply)
			}
		}
	}}
}

// addLast adds the task "last", which depends on count numbered tasks at 1x.
func addLast(job string, count int) step {
	return call("POST /jobs/"+job+"/tasks", func(w *world) any {
		spec := testbed.TaskSpec("last", emptyTask)
		for i := range count * w.scale {
			spec.DependsOn.TaskIDs = append(spec.DependsOn.TaskIDs, strconv.Itoa(i+1))
		}
		return spec
	})
}

// putArray puts the array "items", with count of them at 1x.
func putArray(job string, count int, commandLine string, changes ...func(*wire.ArrayPut)) step {
	return call("PUT "+mainAccount+"/jobs/"+job+"/arrays/items", func(w *world) any {
		put := wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: testbed.TaskSpec("items", commandLine), Items: map[string]string{}}}
		for i := range count * w.scale {
			put.Items[strconv.Itoa(i)] = strconv.Itoa(i)
		}
		for _, change := range changes {
			change(&put)
		}
		return put
	})
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// upload sends a content that differs with its placeholders, and keeps its digest as {sha}.
func upload(request, content string) step {
	put := call(request, content)
	return together(put.name, action("", func(w *world) { w.values["sha"] = digest([]byte(w.fill(content))) }), put)
}

func putBlob(name string) step {
	return upload("PUT "+storage+"/blob?container=files&name="+name+"&sha256={sha}", name)
}

func putZip(version string) step {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	_, _ = writer.Create("empty") // Neither can fail in memory.
	_ = writer.Close()
	keepDigest := action("", func(w *world) { w.values["zip"] = digest(archive.Bytes()) })
	put := call("PUT "+version+"/zip?sha256={zip}", archive.Bytes())
	return together(put.name, keepDigest, put)
}

func putPackage(version string) step { return call("PUT "+version, `{"sha256": "{zip}"}`) }

// addSchedule makes one whose next job is not due for a long time. Each of its jobs runs one task, and ends.
func addSchedule(name, pool string) step {
	return call("POST /jobschedules", `{"id": "`+name+`", `+scheduleSettings(pool)+`}`)
}

func scheduleSettings(pool string) string {
	return `"schedule": {"recurrenceInterval": "P1D"}, "jobSpecification": {"poolInfo": {"poolId": "` + pool + `"},
		"onAllTasksComplete": "terminatejob", "jobManagerTask": {"id": "only", "commandLine": "` + emptyTask + `"}}`
}

// runScheduledJobs makes each next job due at once, as no interval is shorter than a second.
func runScheduledJobs(name string, count int) step {
	return each(count,
		until("/jobs/"+name+":job-{i}", "state=completed"),
		call("PATCH /jobschedules/"+name, func(*world) any {
			return wire.ScheduleSettings{Schedule: &wire.Recurrence{DoNotRunUntil: time.Now(), RecurrenceInterval: new(wire.Duration(24 * time.Hour))}}
		}),
	)
}

// addStandby makes an account in another region, whose pool "spare" has so many nodes.
func addStandby(nodes string) step {
	return unmeasured(
		call("POST "+admin+"/accounts", `{"name": "standby", "location": "northeurope", `+quotas+`}`),
		action("", func(w *world) {
			testbed.Must(w.b, w.site.AddPool(w.b.Context(), wire.NewAccountID("northeurope", "standby"), w.poolSpec("spare", nodes)))
		}),
	)
}

func addStandbyJob(name string) step {
	return action("", func(w *world) {
		testbed.Must(w.b, w.site.AddJob(w.b.Context(), wire.NewAccountID("northeurope", "standby"), testbed.JobSpec(w.fill(name), "spare")))
	})
}

// failoverSpec pairs the jobs of that name in both accounts.
func failoverSpec(name, syncInterval string) string {
	return `{"name": "` + name + `", "primaryJobId": "westeurope/main/jobs/` + name + `", "standbyJobId": "northeurope/standby/jobs/` + name +
		`", "syncInterval": "` + syncInterval + `"}`
}

// fullWorld has ten times as much of everything at 10x. It lasts as long as owner, and a failure to fill it is b's.
func fullWorld(owner, b *testing.B, scale int) *world {
	w := newWorld(owner, scale)
	w.b = b
	version := mainAccount + "/applications/app{i}/versions/1"
	unmeasured(
		addAccount(),
		each(5, call("POST "+admin+"/accounts", `{"name": "other{i}", "location": "westeurope"}`), addStorage("other{i}")),
		each(200, putBlob("blob{i}")),
		each(10, putZip(version), putPackage(version)),
		each(20, upload("PUT "+mainAccount+"/contents?sha256={sha}", "content {i}")),

		addPool("big", "{100x}"), addPool("small", "1"), addPool("empty", "0"),
		each(30, addPool("pool{i}", "0")),
		keep("node", "/pools/big/nodes", "value.0.id"), keep("host", "/pools/small/nodes", "value.0.id"),

		each(100, addJob("job{i}", "empty"), addTask("job{i}", "only", emptyTask)),
		addJob("queued", "empty"), addTasks("queued", 500, numbered), addLast("queued", 200), putArray("queued", 500, emptyTask),
		addJob("chain", "empty"), addTasks("chain", 200, chainedByRange),
		call("POST /jobs", `{"id": "done", "poolInfo": {"poolId": "big"}, "jobPreparationTask": {"commandLine": "`+emptyTask+`"}}`),
		putArray("done", 200, emptyTask), untilCompleted("done", "{200x}"),
		addJob("failed", "small"), addTasks("failed", 30, failing), untilCompleted("failed", "{30x}"),
		addJob("files", "small"), addTask("files", "many", "/bin/sh -c 'seq {200x} | tee /dev/stderr | xargs touch'"), untilCompleted("files", "1"),

		addSchedule("nightly", "small"), runScheduledJobs("nightly", 50),
		each(10, addSchedule("schedule{i}", "empty")),

		addStandby("0"), addJob("paired", "empty"), addStandbyJob("paired"), addTasks("paired", 200, numbered),
		call("POST "+admin+"/failovers", failoverSpec("paired", "PT1H")),

		each(2, call("POST "+mainAccount+"/hubs", `{"name": "other{i}"}`)),
		addHub(), fillHub(),
	).do(w)
	return w
}
