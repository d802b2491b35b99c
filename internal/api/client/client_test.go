package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAnEndpointIsOneURLThatKeepsTheTokenSafe(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ endpoint, token, want string }{
		{" http://127.0.0.1:80/ ", "t\n", "{http://127.0.0.1:80 t} <nil>"},
		{"https://engine.invalid", "t", "{https://engine.invalid t} <nil>"},
		{"http://engine.invalid", "t", "would send the token in the clear"},
		{"127.0.0.1:80", "t", "must be one URL with no path"},
		{"http://127.0.0.1:80/api", "t", "must be one URL with no path"},
		{"http://127.0.0.1:80", "", "needs the engine's token too"},
	} {
		target, err := client.NewTarget(c.endpoint, c.token)
		testbed.Contains(t, fmt.Sprintf("{%s %s} %v", target.Endpoint, target.Token, err), c.want)
	}
}

func TestAReplyThatIsCutShortIsAskedForAgain(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.Header().Set("Content-Length", "1000")
		}
		_, _ = io.WriteString(w, `{"id": "e1"}`)
	}))
	defer server.Close()
	engine, err := client.New(client.Fixed(client.Target{Endpoint: server.URL, Token: "t"}), time.Minute).Engine(t.Context())
	if err != nil || engine.ID != "e1" || calls.Load() != 2 {
		t.Errorf("got %v and %v after %d calls", engine, err, calls.Load())
	}
}

// lossy is a client whose first POST reaches the engine, and is then hung up on.
func lossy(t *testing.T, a *testbed.Tenant) (*client.Client, *atomic.Int32) {
	t.Helper()
	found, err := a.Launcher.Ensure(t.Context())
	testbed.Must(t, err)
	endpoint, err := url.Parse(found.Endpoint)
	testbed.Must(t, err)
	forward, posts := httputil.NewSingleHostReverseProxy(endpoint), new(atomic.Int32)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && posts.Add(1) == 1 {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return client.New(client.Fixed(client.Target{Endpoint: proxy.URL, Token: found.Token}), time.Minute), posts
}

func TestACreateWhoseReplyIsLost(t *testing.T) {
	t.Parallel()
	type create func(context.Context, *client.Client, wire.JobID) error
	tests := map[string]func(*testing.T, *testbed.Tenant){}
	for taken, add := range map[wire.Code]create{
		"AccountExists": func(ctx context.Context, c *client.Client, job wire.JobID) error {
			spec := wire.NewAccountSpec()
			spec.Name, spec.Location = job.Account.Name, "eastus"
			return c.AddAccount(ctx, spec)
		},
		"PoolExists": func(ctx context.Context, c *client.Client, job wire.JobID) error {
			return c.AddPool(ctx, job.Account, testbed.PoolSpec("new", 0, 1))
		},
		"JobExists": func(ctx context.Context, c *client.Client, job wire.JobID) error {
			return c.AddJob(ctx, job.Account, testbed.JobSpec("new", "p1"))
		},
		"TaskExists": func(ctx context.Context, c *client.Client, job wire.JobID) error {
			return c.AddTask(ctx, job, testbed.TaskSpec("new", "true"))
		},
	} {
		tests["makes its own "+strings.TrimSuffix(string(taken), "Exists")+" and adopts no other"] = func(t *testing.T, a *testbed.Tenant) {
			owner, posts := lossy(t, a.WithJob(0, 1))
			if err := add(t.Context(), owner, a.Work); err != nil || posts.Load() != 2 {
				t.Fatalf("got %v after %d tries", err, posts.Load())
			}
			rival, _ := lossy(t, a)
			if err := add(t.Context(), rival, a.Work); !wire.HasCode(err, taken) {
				t.Errorf("the same create by someone else gives %v", err)
			}
		}
	}
	tests["reports a collection's own tasks as added, and no others"] = func(t *testing.T, a *testbed.Tenant) {
		a.WithJob(0, 1).Queue(testbed.TaskSpec("theirs", "true"))
		c, _ := lossy(t, a)
		results, err := c.AddTasks(t.Context(), a.Work,
			[]wire.TaskSpec{testbed.TaskSpec("mine", "true"), testbed.TaskSpec("theirs", "true"), testbed.TaskSpec("mine", "true")})
		testbed.Must(t, err)
		got := results[0].Status + " " + results[1].Status + " " + results[2].Status
		if got != "success clienterror clienterror" || results[0].Error != nil {
			t.Errorf("got %+v", results)
		}
	}
	testbed.Share(t, tests)
}

func TestAListIsReadPastItsFirstPage(t *testing.T) {
	t.Parallel()
	a, items := testbed.NewSite(t).Tenant(t).WithJob(0, 1), map[string]string{}
	for i := range 1001 {
		items[fmt.Sprintf("%04d", i)] = ""
	}
	_, err := a.PutArray(t.Context(), a.Work, wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: testbed.TaskSpec("t", "true"), Items: items}})
	testbed.Must(t, err)
	if tasks, err := a.Tasks(t.Context(), a.Work); err != nil || len(tasks) != 1001 || tasks[1000].ID != "t-1000" {
		t.Errorf("got %d tasks and %v", len(tasks), err)
	}
}

func TestSmallFilesGoOneByOneToAnEngineThatLacksTheirRoute(t *testing.T) {
	t.Parallel()
	received := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.HasSuffix(r.URL.Path, "/contents") {
			received <- r.URL.Query().Get("sha256") + "=" + string(body)
			return
		}
		w.WriteHeader(http.StatusNotFound)
		_ = json.NewEncoder(w).Encode(wire.Errorf(wire.InvalidURI, "This engine has no such route."))
	}))
	defer server.Close()
	c := client.New(client.Fixed(client.Target{Endpoint: server.URL, Token: "t"}), 0)
	testbed.Must(t, c.PutSmallContents(t.Context(), wire.NewAccountID("westeurope", "main"), map[string][]byte{"a": []byte("1"), "b": []byte("2")}))
	close(received)
	testbed.Contains(t, <-received+" "+<-received, "a=1", "b=2")
}
