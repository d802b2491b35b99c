package staging_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

var oddNames = map[string]string{
	"a b.txt": "1", "café/ünï.txt": "2", "c+d.txt": "3", "100%.txt": "4", "%41%2F.txt": "5", "no #1?.txt": "6", "empty": "",
}

func stdout(task *wire.Task) string { return string(task.Extra.Output.Stdout.Data) }

func wantStdout(t *testing.T, task *wire.Task, want string) {
	t.Helper()
	if stdout(task) != want || task.ExecutionInfo.Result != wire.Success {
		t.Errorf("it printed %q, want %q. %s", stdout(task), want, task.Summary())
	}
}

func wantBlobs(t *testing.T, got, want map[string]string) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("the container holds %q, want %q", got, want)
	}
}

// wantFailure also checks that no SAS is in the message.
func wantFailure(t *testing.T, task *wire.Task, code string, phrases ...string) {
	t.Helper()
	failure := task.ExecutionInfo.FailureInfo
	if failure == nil || failure.Code != code || strings.Contains(failure.Message, "sig=") || task.ExecutionInfo.RetryCount > 0 {
		t.Fatalf("got %+v, want %s", failure, code)
	}
	testbed.Contains(t, failure.Message, phrases...)
}

func reading(name, command string, files ...wire.ResourceFile) wire.TaskSpec {
	spec := testbed.TaskSpec(name, command)
	spec.ResourceFiles, spec.Constraints.MaxTaskRetryCount = files, new(1)
	return spec
}

func writing(name, command string, files ...wire.OutputFile) wire.TaskSpec {
	spec := testbed.TaskSpec(name, command)
	spec.OutputFiles = files
	return spec
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// serveNothing holds each request open, and says when one has come and when its sender has gone.
func serveNothing(t *testing.T) (url string, came, went *atomic.Bool) {
	came, went = &atomic.Bool{}, &atomic.Bool{}
	return serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		came.Store(true)
		select {
		case <-r.Context().Done():
			went.Store(true)
		case <-t.Context().Done():
		}
	}), came, went
}

func terminate(a *testbed.Tenant) *wire.Task {
	a.REST.Post("/jobs/work/tasks/t/terminate", "").Is(204)
	return a.AwaitTask(a.Work, "t", wire.TaskComplete)
}

func putPackage(t *testing.T, a *testbed.Tenant, entry, script string) {
	t.Helper()
	var data bytes.Buffer
	archive, header := zip.NewWriter(&data), &zip.FileHeader{Name: entry, Method: zip.Deflate}
	header.SetMode(0o755)
	file, err := archive.CreateHeader(header)
	testbed.Must(t, err)
	fmt.Fprintln(file, "#!/bin/sh\n"+script)
	testbed.Must(t, archive.Close())
	id := wire.PackageID{Account: a.P1.Account, Name: "My-Tool", Version: "1.0"}
	testbed.Must(t, a.PutPackage(t.Context(), id, wire.Package{Name: id.Name, Version: id.Version, Default: true}, bytes.NewReader(data.Bytes())))
}

func TestResourceFiles(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"each kind of source arrives with its mode": func(t *testing.T, a *testbed.Tenant) {
			a.LinkStorage().WithJob(1, 1).Store("in", "day/1", "blob ")
			a.Store("in", "night/2", "left out")
			sum := fmt.Sprintf("%x", sha256.Sum256([]byte("uploaded ")))
			testbed.Must(t, a.PutContent(t.Context(), a.P1.Account, sum, strings.NewReader("uploaded ")))
			web := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "web ") })
			wantStdout(t, a.Complete(reading("t", "./run",
				wire.ResourceFile{FilePath: "run", Extra: wire.ResourceFileExtra{Content: new("#!/bin/sh\ncat a/up web data/*/*; ls -l run web | cut -c1-10")}},
				wire.ResourceFile{FilePath: "a/up", Extra: wire.ResourceFileExtra{SHA256: sum}},
				wire.ResourceFile{FilePath: "web", HTTPURL: web, FileMode: "0404"},
				wire.ResourceFile{FilePath: "data", AutoStorageContainerName: "in", BlobPrefix: "da"},
				wire.ResourceFile{AutoStorageContainerName: "in", BlobPrefix: "nothing"},
			)), "uploaded web blob -rwxrwx---\n-r-----r--\n")
		},
		"a fault that passes is ridden out, and a redirect is told no SAS": func(t *testing.T, a *testbed.Tenant) {
			var tries atomic.Int64
			web := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch tries.Add(1) {
				case 1:
					w.WriteHeader(http.StatusServiceUnavailable)
				case 2:
					w.Header().Set("Content-Length", "100")
					fmt.Fprint(w, "cut short")
				case 3:
					http.Redirect(w, r, "/elsewhere", http.StatusFound)
				default:
					fmt.Fprint(w, "whole")
					if r.Referer() != "" {
						t.Error("the redirect was told where it came from")
					}
				}
			})
			wantStdout(t, a.WithJob(1, 1).Complete(reading("t", "cat f", wire.ResourceFile{FilePath: "f", HTTPURL: web + "?sig=secret"})), "whole")
		},
		"one that cannot be had fails the task before it runs, and uses no retry": func(t *testing.T, a *testbed.Tenant) {
			web := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/private":
					http.Error(w, "sig=secret is wrong", http.StatusForbidden)
				case "/loop":
					http.Redirect(w, r, "/loop?sig=secret", http.StatusFound)
				default:
					http.NotFound(w, r)
				}
			})
			a.LinkStorage().WithJob(1, 1)
			for path, want := range map[string][]string{
				"absent":  {wire.BlobNotFound, "404 Not Found"},
				"private": {wire.BlobAccessDenied, "has not expired"},
				"loop":    {wire.BlobDownloadMiscError, "redirects"},
			} {
				task := a.Complete(reading(path, "true", wire.ResourceFile{FilePath: "f", HTTPURL: web + "/" + path + "?sig=secret"}))
				wantFailure(t, task, want[0], want[1], web+"/"+path)
				if task.ExecutionInfo.ExitCode != nil {
					t.Error("it ran")
				}
			}
			wantFailure(t, a.Complete(reading("t", "true", wire.ResourceFile{AutoStorageContainerName: "typo"})),
				wire.ResourceContainerNotFound, "container typo")
		},
		"a stop ends a download": func(t *testing.T, a *testbed.Tenant) {
			web, came, went := serveNothing(t)
			a.WithJob(1, 1).Queue(reading("t", "true", wire.ResourceFile{FilePath: "f", HTTPURL: web}))
			testbed.Eventually(t, "the download has begun", came.Load)
			wantFailure(t, terminate(a), wire.TaskEnded)
			testbed.Eventually(t, "the download has ended", went.Load)
		},
	})
}

func TestOutputFiles(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"odd names make the round trip": func(t *testing.T, a *testbed.Tenant) {
			a.LinkStorage().WithJob(1, 1)
			for name, content := range oddNames {
				a.Store("in", name, content)
			}
			spec := writing("t", "true", testbed.Output("**", "out", ""))
			spec.ResourceFiles = []wire.ResourceFile{{AutoStorageContainerName: "in"}}
			wantStdout(t, a.Complete(spec), "")
			wantBlobs(t, a.Stored("out"), oddNames)
			testbed.Contains(t, a.REST.Get("/jobs/work/tasks/t/files/fileuploadout.txt").Is(200).Body, "matches 7 files", `"wd/a b.txt" to container out`)
			a.REST.Get("/jobs/work/tasks/t/files/fileuploaderr.txt").Is(200)
		},
		"the exit code picks the conditions": func(t *testing.T, a *testbed.Tenant) {
			a.LinkStorage().WithJob(1, 1)
			for _, code := range []string{"0", "1"} {
				spec := writing("exit"+code, "sh -c 'printf hi; exit "+code+"'")
				for _, condition := range []wire.UploadCondition{wire.OnSuccess, wire.OnFailure, wire.OnCompletion} {
					output := testbed.Output("../stdo*.txt", "out", "$AZ_BATCH_TASK_ID/"+string(condition))
					output.UploadOptions.UploadCondition = condition
					spec.OutputFiles = append(spec.OutputFiles, output)
				}
				a.Complete(spec)
			}
			wantBlobs(t, a.Stored("out"), map[string]string{
				"exit0/tasksuccess/stdout.txt": "hi", "exit0/taskcompletion/stdout.txt": "hi",
				"exit1/taskfailure/stdout.txt": "hi", "exit1/taskcompletion/stdout.txt": "hi",
			})
		},
		"a failed upload fails the task, and the other patterns still go": func(t *testing.T, a *testbed.Tenant) {
			spec := writing("t", "echo hi", testbed.Output("../../*/stdout.txt", "out", ""), testbed.Output("../stdout.txt", "out", ""))
			task := a.LinkStorage().WithJob(1, 1).Complete(spec)
			wantFailure(t, task, wire.FileUploadMiscError, "It exited with code 0.", "leads outside the task's directory")
			wantBlobs(t, a.Stored("out"), map[string]string{"stdout.txt": "hi\n"})
			testbed.Contains(t, a.REST.Get("/jobs/work/tasks/t/files/fileuploaderr.txt").Is(200).Body, "leads outside")
		},
		"a run that is stopped during its uploads counts as stopped": func(t *testing.T, a *testbed.Tenant) {
			web, came, went := serveNothing(t)
			a.WithJob(1, 1).Queue(writing("t", "echo hi", testbed.Output("../stdout.txt", web+"/account/container?sig=secret", "")))
			testbed.Eventually(t, "the upload has begun", came.Load)
			wantFailure(t, terminate(a), wire.TaskEnded)
			testbed.Eventually(t, "the upload has ended", went.Load)
		},
	})
}

func TestPackages(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"tasks share one install, and later ones get new content": func(t *testing.T, a *testbed.Tenant) {
			putPackage(t, a.LinkStorage().WithJob(1, 4), "bin/run", `echo x >> "$0.uses"`)
			using := func(name string) wire.TaskSpec {
				spec := testbed.TaskSpec(name, `sh -c '"$AZ_BATCH_APP_PACKAGE_my_tool_1_0/bin/run"'`)
				spec.ApplicationPackageReferences = []wire.PackageReference{{ApplicationID: "my-tool", Version: "1.0"}}
				return spec
			}
			_, err := a.AddTasks(t.Context(), a.Work, []wire.TaskSpec{using("a"), using("b"), using("c"), using("d")})
			testbed.Must(t, err)
			a.AwaitCounts(a.Work, wire.TaskCounts{Succeeded: 4})
			putPackage(t, a, "bin/run", `cd "$AZ_BATCH_NODE_ROOT_DIR/applications"; ls | grep -c .; cat */bin/run.uses`)
			wantStdout(t, a.Complete(using("later")), "2\nx\nx\nx\nx\n")
		},
		"a task whose package does not exist fails": func(t *testing.T, a *testbed.Tenant) {
			spec := testbed.TaskSpec("t", "true")
			spec.ApplicationPackageReferences = []wire.PackageReference{{ApplicationID: "absent"}}
			wantFailure(t, a.LinkStorage().WithJob(1, 1).Complete(spec), wire.ApplicationPackageError, "application absent")
		},
		"a failed package makes the node unusable until it is mended": func(t *testing.T, a *testbed.Tenant) {
			putPackage(t, a.LinkStorage(), "run", "echo first")
			p, err := a.Package(t.Context(), wire.PackageID{Account: a.P1.Account, Name: "my-tool", Version: "1.0"})
			testbed.Must(t, err)
			testbed.Must(t, a.DeleteBlob(t.Context(), p.Blob))
			pool := testbed.PoolSpec("p1", 1, 1)
			pool.ApplicationPackageReferences = []wire.PackageReference{{ApplicationID: "my-tool"}}
			pool.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: `sh -c '"$AZ_BATCH_APP_PACKAGE_my_tool/run"'`}}
			testbed.Must(t, a.AddPool(t.Context(), a.P1.Account, pool))
			testbed.Must(t, a.AddJob(t.Context(), a.P1.Account, testbed.JobSpec("work", "p1")))
			a.Queue(testbed.TaskSpec("t", `sh -c 'cat "$AZ_BATCH_NODE_STARTUP_DIR/stdout.txt"'`))
			testbed.Eventually(t, "the node is unusable", func() bool { return a.REST.Get("/pools/p1/nodes").At("value.0.state") == "unusable" })
			nodes := a.REST.Get("/pools/p1/nodes").Has("value.0.errors.0.code=ApplicationPackageError", "value.1=<nil>")
			testbed.Contains(t, nodes.At("value.0.errors.0.message"), "Version 1.0 of application My-Tool could not be installed")

			putPackage(t, a, "run", "echo mended")
			wantStdout(t, a.AwaitTask(a.Work, "t", wire.TaskComplete), "mended\n")
		},
	})
}

func TestCheckpoints(t *testing.T) {
	t.Parallel()
	checkpointed := func(script string) wire.TaskSpec {
		spec := testbed.TaskSpec("t", `sh -c 'cd "$BATCHHUB_CHECKPOINT_DIR"; `+script+"'")
		spec.Declared.Checkpoint = &wire.Checkpoint{Container: "saved", Interval: wire.Duration(time.Hour)}
		return spec
	}
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"a retry resumes from what a failed run saved, and success deletes it": func(t *testing.T, a *testbed.Tenant) {
			spec := checkpointed(`printf x >> tries; cat tries; [ $(cat tries) = xxx ]`)
			spec.Constraints.MaxTaskRetryCount = new(5)
			wantStdout(t, a.LinkStorage().WithJob(1, 1).Complete(spec), "xxx")
			wantBlobs(t, a.Stored("saved"), nil)
		},
		"a run that is stopped saves, even as the engine shuts down": func(t *testing.T, _ *testbed.Tenant) {
			a, began := testbed.NewSite(t).Tenant(t).LinkStorage().WithJob(1, 1), filepath.Join(t.TempDir(), "began")
			a.Queue(checkpointed(`cat note || { printf resumed > note; touch "` + began + `"; sleep 600; }`))
			testbed.Eventually(t, "it has written", func() bool {
				_, err := os.Stat(began)
				return err == nil
			})
			a.Batchhub("stop").Succeeds()
			wantStdout(t, a.AwaitTask(a.Work, "t", wire.TaskComplete), "resumed")
		},
		"one that is damaged fails the task with the remedy": func(t *testing.T, a *testbed.Tenant) {
			a.LinkStorage().WithJob(1, 1).Complete(checkpointed("touch f; false"))
			for name := range a.Stored("saved") {
				a.Store("saved", name, "no zip")
			}
			testbed.Must(t, a.ReactivateTask(t.Context(), wire.TaskID{Job: a.Work, Name: "t"}))
			wantFailure(t, a.AwaitTask(a.Work, "t", wire.TaskComplete), wire.BlobDownloadMiscError, "delete it to start afresh", "not a zip")
		},
	})
}

func TestANodeSavesItsLogAndItsTasksOutput(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t).LinkStorage().WithJob(1, 1)
	node := a.Complete(testbed.TaskSpec("t", "sh -c 'echo out; echo err >&2; exit 3'")).NodeInfo
	said := a.Batchhub("node", "save-logs", "--since", "7d", node.NodeID).Succeeds()
	testbed.Contains(t, said, "saved 3 files to logs/p1/"+node.NodeID+"/")
	_, dir, _ := strings.Cut(strings.TrimSuffix(said, ".\n"), "logs/")
	saved := a.Stored("logs")
	testbed.Contains(t, saved[dir+"agent.log"], "the node has started", "workitems/work/job-1/t exited with code 3")
	delete(saved, dir+"agent.log")
	wantBlobs(t, saved, map[string]string{dir + "workitems/work/job-1/t/stdout.txt": "out\n", dir + "workitems/work/job-1/t/stderr.txt": "err\n"})

	route := node.NodeURL + "/uploadbatchservicelogs"
	a.REST.Post(route, `{"batchhub":{"containerName":"late"},"startTime":"2999-01-01T00:00:00Z"}`).Is(200).Has("numberOfFilesUploaded=1")
	a.REST.Post(route, `{"batchhub":{"containerName":"late"}}`).Refuses(400, "MissingRequiredProperty", "startTime")
	a.REST.Post(route, `{"startTime":"2020-01-01T00:00:00Z"}`).Refuses(400, "MissingRequiredProperty", "containerUrl")
}
