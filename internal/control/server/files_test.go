package server_test

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const files = "/jobs/work/tasks/t/files/"

func wantFile(t *testing.T, reply testbed.Reply, want string) {
	t.Helper()
	if got := reply.Is(200).Body; got != want {
		t.Errorf("got %d bytes, %.60q, want %d, %.60q", len(got), got, len(want), want)
	}
}

func listedNames(a *testbed.Tenant, target string) string {
	var names []string
	for target != "" {
		var page wire.List[wire.NodeFile]
		_ = json.Unmarshal([]byte(a.REST.Get(target).Is(200).Body), &page) // Anything else lists no name.
		for _, file := range page.Value {
			names = append(names, file.Name)
		}
		target = page.NextLink
	}
	return strings.Join(names, ",")
}

func TestFiles(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"a range has both its ends and is cut to the file": func(t *testing.T, a *testbed.Tenant) {
			a.WithJob(1, 1).Complete(testbed.TaskSpec("t", "printf 0123456789"))
			for span, want := range map[string]string{"2-4": "234", "0-0": "0", "7-": "789", "8-99": "89"} {
				wantFile(t, a.REST.Get(files+"stdout.txt", "ocp-range: bytes="+span), want)
			}
			a.REST.Get(files+"stdout.txt", "ocp-range: bytes=10-").Refuses(416, "InvalidRange")
			a.REST.Get(files+"stdout.txt", "ocp-range: bytes=4-2").Refuses(400, "InvalidHeaderValue")
			a.REST.Get(files+"stdout.txt", "ocp-range: lines=1-2").Refuses(400, "InvalidHeaderValue")
			wantFile(t, a.REST.Get(files+"stderr.txt"), "")
			if got := a.REST.Do("HEAD", files+"stdout.txt", "").Is(200).Header.Get("Content-Length"); got != "10" {
				t.Errorf("HEAD gives length %s, want 10", got)
			}
		},
		"a file of several chunks arrives whole": func(t *testing.T, a *testbed.Tenant) {
			a.WithJob(1, 1).Complete(testbed.TaskSpec("t", `sh -c 'yes abcdef | head -n 400000'`))
			wantFile(t, a.REST.Get(files+"stdout.txt"), strings.Repeat("abcdef\n", 400000))
		},
		"a path is taken escaped or plain, from the task or its node": func(t *testing.T, a *testbed.Tenant) {
			task := a.WithJob(1, 1).Complete(testbed.TaskSpec("t", `sh -c 'printf hi > "a b+c.txt"'`))
			wantFile(t, a.REST.Get(files+"wd%2Fa%20b%2Bc.txt"), "hi")
			wantFile(t, a.REST.Get(files+"wd/a%20b+c.txt"), "hi")
			wantFile(t, a.REST.Get(task.NodeInfo.NodeURL+"/files/workitems/work/job-1/t/wd/a%20b+c.txt"), "hi")
			a.REST.Get(files+"wd/other.txt").Refuses(404, "FileNotFound")
		},
		"a path cannot leave the task's directory": func(t *testing.T, a *testbed.Tenant) {
			outside := filepath.Join(t.TempDir(), "outside.txt")
			testbed.Must(t, os.WriteFile(outside, []byte("private"), 0o600))
			a.WithJob(1, 1).Complete(testbed.TaskSpec("other", "echo private"))
			task := a.Complete(testbed.TaskSpec("t", `sh -c 'ln -s "$0" absolute && ln -s ../../other/stdout.txt relative && mkfifo pipe' "`+outside+`"`))
			a.REST.Get("/jobs/work/tasks/t").Has("executionInfo.exitCode=0")
			for _, path := range []string{
				"..%2Fother%2Fstdout.txt", "%2E%2E/other/stdout.txt", url.PathEscape(outside), "wd/absolute", "wd/relative", "wd/pipe",
			} {
				a.REST.Get(files+path).Refuses(404, "FileNotFound")
			}
			a.REST.Get(task.NodeInfo.NodeURL+"/files/..%2F..%2FFORMAT").Refuses(404, "FileNotFound")
		},
		"a list is paged, and descends only if it is asked to": func(t *testing.T, a *testbed.Tenant) {
			const script = `sh -c 'mkdir -p a/b; touch a/b/c a.txt A.txt "é #%+"; printf 12345 > a/d; ln -s .. a/up; ln -s ../../../.. out; mkfifo pipe'`
			task := a.WithJob(1, 1).Complete(testbed.TaskSpec("t", script))
			const all = "stderr.txt,stdout.txt,wd,wd/A.txt,wd/a,wd/a/b,wd/a/b/c,wd/a/d,wd/a/up,wd/a.txt,wd/é #%+"
			prefix := func(text string) string { return "$filter=" + url.QueryEscape("startswith(name,'"+text+"')") }
			for query, want := range map[string]string{
				"": "stderr.txt,stdout.txt,wd", "recursive=true": all, "recursive=True&maxresults=1": all, "recursive=true&maxresults=3": all,
				prefix("stdo"): "stdout.txt", prefix("wd/a/"): "wd/a/b,wd/a/d,wd/a/up", prefix("wd/a/b") + "&recursive=true": "wd/a/b,wd/a/b/c",
				prefix("none/"): "", prefix("../"): "", prefix("wd/out/"): "", prefix("wd/pipe/"): "", prefix("/"): "",
			} {
				if got := listedNames(a, "/jobs/work/tasks/t/files?"+query); got != want {
					t.Errorf("%s lists %s, want %s", query, got, want)
				}
			}
			a.REST.Get("/jobs/work/tasks/t/files?"+prefix("wd/a/")).
				Has("value.0.isDirectory=true", "value.0.properties=<nil>", "value.1.properties.contentLength=5")
			wantFile(t, a.REST.Get(a.REST.Get("/jobs/work/tasks/t/files?"+prefix("wd/é")).At("value.0.url")), "")
			a.REST.Get("/jobs/work/tasks/t/files?recursive=perhaps").Refuses(400, "InvalidQueryParameterValue")
			if got := listedNames(a, task.NodeInfo.NodeURL+"/files"); got != "applications,fsmounts,shared,startup,volatile,workitems" {
				t.Errorf("the node lists %s", got)
			}
		},
		"properties come as headers, and dates are conditions": func(t *testing.T, a *testbed.Tenant) {
			a.WithJob(1, 1).Complete(testbed.TaskSpec("t", `sh -c 'printf hi > f; chmod 640 f; TZ=UTC touch -t 202001020304 f'`))
			header := a.REST.Do("HEAD", files+"wd/f", "").Is(200).Header
			const modified = "Thu, 02 Jan 2020 03:04:00 GMT"
			for name, want := range map[string]string{
				"Content-Length": "2", "Content-Type": "application/octet-stream", "Last-Modified": modified, "ocp-creation-time": " GMT",
				"ocp-batch-file-url": files + "wd/f", "ocp-batch-file-mode": "0640", "ocp-batch-file-isdirectory": "false",
			} {
				testbed.Contains(t, header.Get(name), want)
			}
			testbed.Contains(t, a.REST.Do("HEAD", files+"wd", "").Is(200).Header.Get("ocp-batch-file-isdirectory"), "true")
			a.REST.Get(files+"wd/f", "If-Modified-Since: "+modified).Is(304)
			wantFile(t, a.REST.Get(files+"wd/f", "If-Unmodified-Since: "+modified), "hi")
		},
		"a delete stays inside, and takes a full directory only if it is asked to": func(t *testing.T, a *testbed.Tenant) {
			a.WithJob(1, 1).Complete(testbed.TaskSpec("other", "echo kept"))
			node := a.Complete(testbed.TaskSpec("t", `sh -c 'mkdir d; touch d/f g h; ln -s ../../other link'`)).NodeInfo.NodeURL
			for _, path := range []string{"..%2Fother", "wd/link/stdout.txt", "wd/absent"} {
				a.REST.Do("DELETE", files+path+"?recursive=true", "").Refuses(404, "FileNotFound")
			}
			a.REST.Do("DELETE", files+"wd/d", "").Refuses(409, "OperationInvalidForCurrentState", "recursive=true")
			a.REST.Do("DELETE", files+"?recursive=true", "").Is(409)
			a.REST.Do("DELETE", node+"/files/shared%2F..%2Fvolatile?recursive=true", "").Is(409)
			for _, target := range []string{
				files + "wd/d?recursive=true", files + "wd/link?recursive=true", files + "wd/g", node + "/files/workitems/work/job-1/t/stderr.txt",
			} {
				a.REST.Do("DELETE", target, "").Is(200)
			}
			if got := listedNames(a, "/jobs/work/tasks/t/files?recursive=true"); got != "stdout.txt,wd,wd/h" {
				t.Errorf("%s are left", got)
			}
			wantFile(t, a.REST.Get("/jobs/work/tasks/other/files/stdout.txt"), "kept\n")
		},
		"a task that has not started has no files": func(_ *testing.T, a *testbed.Tenant) {
			a.WithJob(0, 1).Queue(testbed.TaskSpec("t", "true"))
			a.REST.Get(files+"stdout.txt").Refuses(409, "TaskFilesUnavailable", "has not started")
		},
		"the end of the output outlives the pool": func(t *testing.T, a *testbed.Tenant) {
			a.WithJob(1, 1).Complete(testbed.TaskSpec("t", `sh -c 'yes abc | head -n 20000; echo oops >&2; touch result'`))
			a.RemovePool()
			wantFile(t, a.REST.Get(files+"stderr.txt"), "oops\n")
			a.REST.Get(files+"stdout.txt").Refuses(409, "TaskFilesUnavailable", "ocp-range: bytes=14464-")
			wantFile(t, a.REST.Get(files+"stdout.txt", "ocp-range: bytes=14464-"), strings.Repeat("abc\n", 16384))
			wantFile(t, a.REST.Get(files+"stdout.txt", "ocp-range: bytes=79997-79998"), "bc")
			a.REST.Get(files+"wd/result").Refuses(409, "TaskFilesUnavailable", "has left its pool")
		},
	})
}
