package benchmark

import (
	"encoding/json"
	"strconv"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func batchScenarios() []scalingScenario {
	const node, hostFiles, taskFiles = "/pools/big/nodes/{node}", "/pools/small/nodes/{host}/files", "/jobs/files/tasks/many/files"
	const formula = `{"autoScaleFormula": "$TargetDedicatedNodes = {100x} + 0 * $PendingTasks.Count();"}`
	const metadata = `{"metadata": [{"name": "round", "value": "{new}"}]}`
	usable := untilUsable("big", "{100x}")
	return []scalingScenario{
		shared("account", get("/applications"), get("/applications/app1"), get("/supportedimages"), get("/lifetimejobstats")),
		shared("pool-usage", get("/lifetimepoolstats"), get("/poolusagemetrics")),
		shared("read-pools",
			get("/pools"), get("/pools?$expand=stats"), get("/pools/big?$expand=stats"), call("HEAD /pools/big", nil), get("/nodecounts"),
			get("/pools/big/nodes"), get("/pools/big/nodes?maxresults=10"), get(node),
		),
		shared("change-pools",
			addPool("{new}", "1"), remove("/pools/{new}"),
			call("PATCH /pools/big", metadata), call("POST /pools/big/updateproperties", metadata),
			call("POST /pools/big/enableautoscale", formula), call("POST /pools/big/evaluateautoscale", formula),
			call("POST /pools/big/disableautoscale", nil), usable,
			resize("big", "{101x}"),
			action("", func(w *world) {
				var nodes wire.List[wire.Node]
				testbed.Must(w.b, json.Unmarshal(w.fetch("GET /pools/big/nodes?$skiptoken="+w.values["node"], nil), &nodes))
				w.values["victim"] = nodes.Value[len(nodes.Value)-1].ID
			}),
			call("POST /pools/big/removenodes", `{"nodeList": ["{victim}"]}`).then(until("/pools/big", "allocationState=steady")),
			unmeasured(resize("big", "{100x}"), keep("node", "/pools/big/nodes", "value.0.id")),
		),
		shared("stop-resize",
			unmeasured(
				addPool("{new}", "1"), addJob("{new}", "{new}"), addTask("{new}", "long", "sleep 600"), until("/jobs/{new}/tasks/long", "state=running"),
				call("POST /pools/{new}/resize", `{"targetDedicatedNodes": 0, "nodeDeallocationOption": "taskcompletion"}`),
			),
			call("POST /pools/{new}/stopresize", nil),
			unmeasured(remove("/jobs/{new}"), remove("/pools/{new}")),
		),
		shared("change-nodes",
			call("POST "+node+"/disablescheduling", "{}"), call("POST "+node+"/enablescheduling", nil),
			call("POST "+node+"/reboot", "{}").then(until(node, "state=idle")), call("POST "+node+"/reimage", "{}").then(until(node, "state=idle")),
			call("POST "+node+"/deallocate", "{}").then(until(node, "state=offline")), call("POST "+node+"/start", nil).then(until(node, "state=idle")),
			call("POST "+node+"/uploadbatchservicelogs", `{"batchhub": {"containerName": "logs"}, "startTime": "2020-01-01T00:00:00Z"}`),
		),
		shared("files",
			get(hostFiles+"?recursive=true"), get(taskFiles+"?recursive=true"), get(taskFiles+"/stderr.txt"), call("HEAD "+taskFiles+"/stderr.txt", nil),
			unmeasured(
				addTask("files", "{new}", "touch one two"), until("/jobs/files/tasks/{new}", "state=completed"),
				keep("folder", "/jobs/files/tasks/{new}", "nodeInfo.taskRootDirectory"),
			),
			get(hostFiles+"/{folder}/wd/one"), call("HEAD "+hostFiles+"/{folder}/wd/one", nil), call("DELETE "+hostFiles+"/{folder}/wd/one", nil),
			call("DELETE /jobs/files/tasks/{new}/files/wd/two", nil),
			unmeasured(remove("/jobs/files/tasks/{new}")),
		),
		shared("read-jobs",
			get("/jobs"), get("/jobs?maxresults=10"), get("/jobs?$filter=state eq 'completed'"), get("/jobs/queued"), get("/jobs/chain"),
			get("/jobs/done?$expand=stats"), get("/jobs/queued/taskcounts"), get("/jobs/done/jobpreparationandreleasetaskstatus"),
		),
		shared("change-jobs",
			call("PATCH /jobs/queued", metadata), call("PUT /jobs/queued", `{"poolInfo": {"poolId": "empty"}, "priority": 1}`),
			call("POST /jobs/queued/disable", `{"disableTasks": "requeue"}`), call("POST /jobs/queued/enable", nil),
			addJob("{new}", "empty"), addTasks("{new}", 100, numbered), call("POST /jobs/{new}/terminate", "{}"), remove("/jobs/{new}"),
		),
		shared("read-tasks",
			get("/jobs/queued/tasks"), get("/jobs/chain/tasks"), get("/jobs/done/tasks?$expand=stats"), get("/jobs/queued/tasks?$filter=state eq 'running'"),
			get("/jobs/queued/tasks/last"), get("/jobs/chain/tasks/{200x}"), get("/jobs/done/tasks/items-1"), get("/jobs/done/tasks/items-1/subtasksinfo"),
		),
		shared("change-tasks",
			addTask("queued", "{new}", emptyTask), call("PUT /jobs/queued/tasks/{new}", `{"constraints": {"maxTaskRetryCount": 1}}`),
			call("POST /jobs/queued/tasks/{new}/terminate", nil), call("POST /jobs/queued/tasks/{new}/reactivate", nil), remove("/jobs/queued/tasks/{new}"),
			call("POST /jobs/chain/tasks/1/terminate", nil), call("POST /jobs/chain/tasks/1/reactivate", nil),
		),
		shared("schedules",
			get("/jobschedules"), get("/jobschedules/nightly?$expand=stats"), call("HEAD /jobschedules/nightly", nil), get("/jobschedules/nightly/jobs"),
			call("PATCH /jobschedules/nightly", metadata), call("PUT /jobschedules/nightly", "{"+scheduleSettings("small")+"}"),
			call("POST /jobschedules/nightly/disable", nil), call("POST /jobschedules/nightly/enable", nil),
			addSchedule("{new}", "empty"), call("POST /jobschedules/{new}/terminate", nil), remove("/jobschedules/{new}"),
		),
	}
}

func adminScenarios() []scalingScenario {
	const version, blob = mainAccount + "/applications/app1/versions/{new}", "?container=files&name={new}"
	const dashboard, peer = wire.DashboardPath + "api/", wire.PeerPrefix
	const failover = admin + "/failovers/paired"
	return []scalingScenario{
		shared("engine",
			get("/healthz"), get("/metrics"), get(admin+"/engine"), get(admin+"/catalog"), call("POST "+admin+"/audit/query", `{"limit": 100000}`),
			call("POST "+admin+"/passes", nil),
		),
		shared("backup", get(admin+"/engine/backup")),
		shared("dashboard",
			action("", func(w *world) { w.values["pass"] = at(w.fetch("POST "+admin+"/passes", nil), "pass") }),
			get(wire.DashboardPath), get(dashboard+"overview"), get(dashboard+"timeline"), get(dashboard+"jobs"), get(dashboard+"faults"),
			get(dashboard+"job?id=westeurope/main/jobs/queued"), get(dashboard+"job?id=westeurope/main/jobs/chain&state=queued"),
			get(dashboard+"job?id=westeurope/main/jobs/done&state=succeeded"), get(dashboard+"task?id=westeurope/main/jobs/queued/tasks/last"),
			get(dashboard+"task?id=westeurope/main/jobs/done/tasks/items-1"),
			get(dashboard+"hubs"), get(dashboard+"hub?id=westeurope/main/hubs/main"), get(dashboard+"instance?id=westeurope/main/hubs/main/instances/long"),
			get(dashboard+"report"), get(dashboard+"report?job=westeurope/main/jobs/done"),
			unmeasured(keep("attempt", dashboard+"task?id=westeurope/main/jobs/done/tasks/items-1", "view.attempts.0.serial")),
			get(dashboard+"attempt?id={attempt}"), get(dashboard+"payload?id=westeurope/main/hubs/main/instances/long&part=input"),
		),
		shared("history",
			get(admin+"/history?after=0"), get(admin+"/history/jobs/done"), call("POST "+admin+"/history/report/query", `{}`),
			get(admin+"/history/retention"), call("PATCH "+admin+"/history/retention", `{"keep": "P30D"}`),
			get(mainAccount+"/jobs/done/forecast"), get(mainAccount+"/jobs/done/tasks?state=succeeded"),
			call("POST "+mainAccount+"/jobs/done/attempts/query", `{"value": ["items-1"]}`),
			call("POST "+mainAccount+"/jobs/done/attempt/query", `{"task": "items-1"}`),
		),
		shared("regions",
			call("POST "+admin+"/regions", `{"name": "{new}"}`), get(admin+"/regions/{new}"),
			call("PUT "+admin+"/regions/{new}", `{"subscriptionCores": 10}`), remove(admin+"/regions/{new}"),
		),
		shared("faults",
			call("POST "+admin+"/faults", `{"id": "{new}", "kind": "zone", "location": "westeurope", "zone": "2", "mode": "partition"}`),
			get(admin+"/faults"), get(admin+"/faults/{new}"), remove(admin+"/faults/{new}"), untilUsable("big", "{100x}"),
		),
		shared("accounts",
			get(admin+"/accounts"), get(mainAccount), get(mainAccount+"/resilience"), call("PUT "+mainAccount, linked),
			call("POST "+mainAccount+"/renewkey", `{"keyName": "secondary"}`),
			call("POST "+admin+"/accounts", `{"name": "{new}", "location": "westeurope"}`), remove(admin+"/accounts/westeurope/{new}"),
		),
		shared("arrays",
			get(mainAccount+"/jobs/queued/arrays"), get(mainAccount+"/jobs/queued/arrays/items"), get(mainAccount+"/jobs/done/arrays/items?$expand=items"),
			putArray("done", 200, emptyTask),
			unmeasured(addJob("{new}", "empty")), putArray("{new}", 100, emptyTask),
			call("POST "+mainAccount+"/jobs/{new}/move", `{"poolId": "pool1"}`), call("POST "+mainAccount+"/jobs/{new}/arrays/items/terminate", nil),
			remove(mainAccount+"/jobs/{new}/arrays/items"),
			unmeasured(remove("/jobs/{new}")),
		),
		shared("storage",
			get(admin+"/storage"), get(storage), call("PUT "+storage, `{"replication": "ZRS"}`), get(storage+"/blobs?container=files"),
			putBlob("{new}"), get(storage+"/blob"+blob), get(storage+"/blob/bytes"+blob), remove(storage+"/blob"+blob),
			addStorage("{new}"), remove(admin+"/storage/westeurope/{new}"),
		),
		shared("packages", putZip(version), putPackage(version), get(version), remove(version)),
		shared("contents",
			upload("PUT "+mainAccount+"/contents?sha256={sha}", "{new}"), get(admin+"/contents/westeurope/main/{sha}"),
			call("POST "+mainAccount+"/contents/missing", manyDigests), call("PUT "+mainAccount+"/contents/small", manySmallFiles),
			upload("PUT "+peer+"/contents/sha256/{sha}", "{new} of a peer"), get(peer+"/contents/sha256/{sha}"),
			call("POST "+peer+"/contents/missing", manyDigests),
		),
		shared("failovers",
			get(admin+"/failovers"), get(failover), call("PUT "+failover, failoverSpec("paired", "PT1H")),
			unmeasured(addJob("{new}", "small"), call("POST /jobs/{new}/disable", `{"disableTasks": "wait"}`), addStandbyJob("{new}")),
			unmeasured(addTasks("{new}", 100, numbered)),
			call("POST "+admin+"/failovers", failoverSpec("{new}", "PT1H")),
			call("POST "+admin+"/failovers/{new}/switch", `{"to": "standby"}`), call("DELETE "+admin+"/failovers/{new}/switch", nil),
			remove(admin+"/failovers/{new}"),
			unmeasured(remove("/jobs/{new}"), removeStandbyJob("{new}")),
		),
		shared("peers",
			unmeasured(addJob("{new}", "empty"), addTasks("{new}", 100, numbered), addJob("{new}-copy", "empty")),
			pair("{new}"), unmeasured(pair("{new}-copy")),
			step{name: "POST " + peer + " changes and merge", do: mirror, uses: []string{
				"POST " + peer + "/jobs/{new}/changes", "POST " + peer + "/jobs/{new}-copy/merge",
			}},
			call("DELETE "+mainAccount+"/jobs/{new}/pairing", nil), command("failover unpair westeurope/main/jobs/{new}-copy"),
			unmeasured(remove("/jobs/{new}"), remove("/jobs/{new}-copy")),
		),
		shared("hubs",
			get(mainAccount+"/hubs"), get(mainAccount+"/hubs/main"), call("PUT "+mainAccount+"/hubs/main", hubSpec),
			call("POST "+mainAccount+"/hubs", `{"name": "{new}"}`), remove(mainAccount+"/hubs/{new}"),
		),
	}
}

func manyDigests(w *world) any {
	var contents wire.Contents
	for i := range 100 * w.scale {
		contents.SHA256 = append(contents.SHA256, digest([]byte("content "+strconv.Itoa(i))))
	}
	return contents
}

func manySmallFiles(w *world) any {
	files := map[string][]byte{}
	for i := range 20 * w.scale {
		content := []byte("small " + strconv.Itoa(i))
		files[digest(content)] = content
	}
	return wire.SmallContents{BySHA256: files}
}

func removeStandbyJob(name string) step {
	return action("", func(w *world) {
		testbed.Must(w.b, w.site.DeleteJob(w.b.Context(), wire.JobID{Account: wire.NewAccountID("northeurope", "standby"), Name: w.fill(name)}))
	})
}

func pair(job string) step {
	return call("POST "+wire.PeerPrefix+"/jobs/"+job+"/pair", `{"failover": "{new}", "action": "hold"}`)
}

// mirror copies the job {new} into {new}-copy, as a failover would.
func mirror(w *world) {
	for page := (wire.Mirror{More: true}); page.More; {
		changes := w.fetch(w.fill("POST "+wire.PeerPrefix+"/jobs/{new}/changes"), page.Cursor)
		w.fetch(w.fill("POST "+wire.PeerPrefix+"/jobs/{new}-copy/merge"), changes)
		page = wire.Mirror{}
		testbed.Must(w.b, json.Unmarshal(changes, &page))
	}
}
