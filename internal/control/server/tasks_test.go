package server_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestJobsAndTasks(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"a task whose parent failed stays active, and runs once the parent is reactivated": func(t *testing.T, a *testbed.Tenant) {
			ledger := testbed.NewLedger(t)
			ledger.Break("a")
			ledger.OpenAll()
			a.WithJob(1, 2).Queue(testbed.TaskSpec("b", ledger.Command(), "a"))
			a.Complete(testbed.TaskSpec("a", ledger.Command()))
			a.REST.Get("/jobs/work/tasks/b").Is(200).Has("state=active", "nodeInfo=<nil>",
				"batchhub.waiting.outlook=blocked", "batchhub.waiting.message=It depends on a, which failed.")
			a.REST.Post("/jobs/work/tasks/b/reactivate", "").Refuses(409, "TaskNotCompleted")

			ledger.Mend("a")
			a.REST.Post("/jobs/work/tasks/a/reactivate", "").Is(204)
			a.AwaitCounts(a.Work, wire.TaskCounts{Succeeded: 2})
			if starts := ledger.Starts(""); len(starts) != 3 || starts[2].Task != "b" {
				t.Errorf("got starts %v, want a, a and b", starts)
			}
			a.REST.Post("/jobs/work/tasks/a/reactivate", "").Refuses(409, "TaskSucceeded")
		},
		"a page of large tasks ends early, unless what is large is not selected": func(t *testing.T, a *testbed.Tenant) {
			array := wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: testbed.TaskSpec("part", "true"), Items: map[string]string{}}}
			array.Template.ResourceFiles = []wire.ResourceFile{{FilePath: "f", Extra: wire.ResourceFileExtra{Content: new(strings.Repeat("x", 250<<10))}}}
			for i := range 80 {
				array.Items[strconv.Itoa(i)] = ""
			}
			_, err := a.WithJob(0, 1).PutArray(t.Context(), a.Work, array)
			testbed.Must(t, err)
			if size := len(a.REST.Get("/jobs/work/tasks").Is(200).Body); size > 17<<20 {
				t.Errorf("a page has %d bytes", size)
			}
			if tasks, err := a.Tasks(t.Context(), a.Work); len(tasks) != 80 {
				t.Errorf("all pages have %d tasks: %v", len(tasks), err)
			}
			a.REST.Get("/jobs/work/tasks?$select=id").Has("value.79.id=part-9")
		},
		"an array's tasks are listed and found in order, whether or not they have started": func(t *testing.T, a *testbed.Tenant) {
			array := wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: testbed.TaskSpec("part", "true"), Items: map[string]string{}}}
			want := []string{"part-0500-single"}
			for i := range 2500 {
				key := []string{"", "B", "a"}[i%3] + fmt.Sprintf("%04d", i)
				array.Items[key], want = "city"+strconv.Itoa(i%1000)+".", append(want, "part-"+key)
			}
			slices.SortFunc(want, func(a, b string) int { return strings.Compare(wire.Fold(a), wire.Fold(b)) })
			_, err := a.WithJob(0, 1).PutArray(t.Context(), a.Work, array)
			testbed.Must(t, err)
			a.Queue(testbed.TaskSpec("part-0500-single", "true"))
			a.REST.Post("/jobs/work/tasks/part-b0007/terminate", "").Is(204)
			for state, c := range map[wire.TaskFilter]struct {
				match string
				want  []string
			}{"": {"", want}, wire.QueuedTasks: {"city7.", []string{"part-2007", "part-a1007"}}, wire.FailedTasks: {"", []string{"part-B0007"}}} {
				var got []string
				testbed.Must(t, a.FindTasks(t.Context(), a.Work, state, c.match, func(task wire.ListedTask) error {
					got = append(got, task.Name)
					return nil
				}))
				if !slices.Equal(got, c.want) {
					t.Errorf("the %q tasks are %d, from %v, want %d", state, len(got), got[:min(len(got), 5)], len(c.want))
				}
			}
			a.REST.Get("/jobs/work/tasks?maxresults=3&$skiptoken=part-b0001").Has(
				"value.0.id=part-B0004", "value.0.state=active", "value.1.id=part-B0007", "value.1.state=completed", "value.2.id=part-B0010")
		},
		"a dependency in a job that did not ask for them refuses that task alone": func(t *testing.T, a *testbed.Tenant) {
			const dependent = `{"id": "task_1", "commandLine": "true", "dependsOn": {"taskIds": ["task_0"]}}`
			a.REST.Post("/jobs", `{"id": "j", "poolInfo": {"poolId": "p1"}}`).Is(201)
			reply := a.REST.Post("/jobs/j/addtaskcollection",
				`{"value": [{"id": "task_0", "commandLine": "true"}, `+dependent+`, {"id": "task_2", "commandLine": "true"}]}`)
			reply.Is(200).Has("value.0.status=success", "value.2.status=success",
				"value.1.taskId=task_1", "value.1.status=clienterror", "value.1.error.code=TaskDependenciesNotSpecifiedOnJob")
			testbed.Contains(t, reply.At("value.1.error.message.value"), "usesTaskDependencies")
			a.REST.Post("/jobs/j/tasks", dependent).Refuses(400, "TaskDependenciesNotSpecifiedOnJob", "usesTaskDependencies")
			a.REST.Get("/jobs/j/taskcounts").Has("taskCounts.active=2")
		},
		"a variable in a command line is expanded by a shell alone": func(t *testing.T, a *testbed.Tenant) {
			a.WithJob(1, 1).Complete(testbed.TaskSpec("plain", "echo $AZ_BATCH_POOL_ID"))
			a.Complete(testbed.TaskSpec("shell", "/bin/sh -c 'echo $AZ_BATCH_POOL_ID'"))
			a.REST.Get("/jobs/work/tasks/plain").Has("commandLine=echo $AZ_BATCH_POOL_ID")
			wantFile(t, a.REST.Get("/jobs/work/tasks/plain/files/stdout.txt"), "$AZ_BATCH_POOL_ID\n")
			wantFile(t, a.REST.Get("/jobs/work/tasks/shell/files/stdout.txt"), "p1\n")
		},
		"an empty job that terminates on completion takes no task": func(_ *testing.T, a *testbed.Tenant) {
			a.REST.Post("/jobs", `{"id": "j", "poolInfo": {"poolId": "p1"}, "onAllTasksComplete": "terminateJob"}`).Is(201)
			a.REST.Post("/jobs/j/tasks", `{"id": "t", "commandLine": "true"}`).Refuses(409, "JobCompleted")
			a.REST.Post("/jobs/j/addtaskcollection", collection(0, 3)).Refuses(409, "JobCompleted")
		},
		"a job that is patched after its tasks are added runs them all and ends": func(_ *testing.T, a *testbed.Tenant) {
			rest := a.WithJob(2, 4).REST
			for first := 0; first < 300; first += 100 {
				rest.Post("/jobs/work/addtaskcollection", collection(first, first+100)).Is(200)
			}
			rest.Do("PATCH", "/jobs/work", `{"onAllTasksComplete": "terminatejob"}`).Is(200)
			a.AwaitJob(a.Work, "has completed", func(job *wire.Job) bool { return job.State == wire.JobComplete })
			rest.Get("/jobs/work").Has("executionInfo.terminateReason=AllTasksComplete")
			rest.Get("/jobs/work/taskcounts").Has("taskCounts.succeeded=300", "taskCounts.active=0")
		},
		"a terminated task reads as completed at once": func(t *testing.T, a *testbed.Tenant) {
			ledger := testbed.NewLedger(t)
			a.WithJob(1, 1).Queue(testbed.TaskSpec("t", ledger.Command()))
			ledger.AwaitStarts(1)
			a.REST.Post("/jobs/work/tasks/t/terminate", "").Is(204)
			a.REST.Get("/jobs/work/tasks/t").Has("state=completed", "executionInfo.result=failure", "executionInfo.failureInfo.code=TaskEnded")
		},
		"a reply carries the headers and zero values that clients read": func(t *testing.T, a *testbed.Tenant) {
			a.WithJob(1, 1).Complete(testbed.TaskSpec("Task", "true"))
			reply := a.REST.Get("/jobs/WORK/tasks/task", "client-request-id: 42", "return-client-request-id: true").Is(200).Has(
				"id=Task", "executionInfo.exitCode=0", "executionInfo.retryCount=0", "executionInfo.requeueCount=0",
				"constraints.maxWallClockTime=P10675199DT2H48M5.4775807S", "constraints.retentionTime=P7D")
			for name, want := range map[string]string{
				"client-request-id": "42", "Content-Type": "application/json; charset=utf-8",
				"ETag": reply.At("eTag"), "DataServiceId": a.REST.Endpoint + "/jobs/work/tasks/Task",
			} {
				if got := reply.Header.Get(name); got != want {
					t.Errorf("%s is %q, want %q", name, got, want)
				}
			}
		},
	})
}
