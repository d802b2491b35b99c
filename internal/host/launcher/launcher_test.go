package launcher_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func ensure(t *testing.T, l *launcher.Launcher) launcher.Found {
	t.Helper()
	found, err := l.Ensure(t.Context())
	testbed.Must(t, err)
	return found
}

func stop(t *testing.T, site *testbed.Site) {
	t.Helper()
	if wasRunning, err := site.Launcher.Stop(t.Context()); !wasRunning || err != nil {
		t.Fatalf("stopping gives %t, %v", wasRunning, err)
	}
}

func another(site *testbed.Site, version string) *launcher.Launcher {
	return &launcher.Launcher{Dir: site.Data, Executable: site.Launcher.Executable, Version: version}
}

// squat serves on a port that an engine has left, and gives all that it has been sent.
func squat(t *testing.T, endpoint string) (heard func() string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", strings.TrimPrefix(endpoint, "http://"))
	testbed.Must(t, err)
	var mu sync.Mutex
	var requests strings.Builder
	stranger := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute}}
	stranger.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_ = r.Write(&requests)
		_, _ = io.WriteString(w, `{"proof": "trust me"}`)
	})
	stranger.Start()
	t.Cleanup(stranger.Close)
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return requests.String()
	}
}

func TestParallelStartsGiveOneEngine(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	var starts []*testbed.Process
	for range 6 {
		starts = append(starts, site.Batchhub("start"))
	}
	for _, start := range starts {
		if got, want := start.Succeeds(), starts[0].Succeeds(); got != want {
			t.Errorf("one start says %q, and another %q", want, got)
		}
	}
	if log, _ := os.ReadFile(site.Data.EngineLog()); strings.Count(string(log), "\n") != 1 {
		t.Errorf("more than one engine has spoken:\n%s", log)
	}
}

func TestARestartKeepsThePortTheTokenAndTheIdentity(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	first := ensure(t, a.Launcher)
	before, err := a.Engine(t.Context())
	testbed.Must(t, err)
	stop(t, a.Site)
	if _, err := launcher.Find(t.Context(), a.Data); !errors.Is(err, launcher.ErrNotRunning) {
		t.Fatalf("a stopped engine is found with %v", err)
	}
	after, err := a.Engine(t.Context())
	testbed.Must(t, err)
	if after.ID != before.ID || after.Endpoint != before.Endpoint || after.PID == before.PID || ensure(t, a.Launcher).Token != first.Token {
		t.Errorf("the engine was %+v, and is %+v", before, after)
	}
	a.REST.Get("/jobs").Is(200)
}

func TestAStrangerOnThePortNeverGetsTheToken(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	found := ensure(t, a.Launcher)
	stop(t, a.Site)
	heard := squat(t, found.Endpoint)

	_, err := a.Accounts(t.Context())
	testbed.Contains(t, fmt.Sprint(err), "the engine's port is taken", "batchhub start --port PORT")
	a.Batchhub("status").Fails("no engine is running")
	testbed.Contains(t, a.Batchhub("stop").Succeeds(), "No engine is running")
	// Those calls try the port only while a starting engine holds the lock, a moment that they may miss.
	if _, err := launcher.Challenge(t.Context(), a.Data); err == nil {
		t.Error("the stranger's proof was accepted")
	}
	testbed.Contains(t, heard(), "GET /healthz")
	if strings.Contains(heard(), found.Token) || strings.Contains(heard(), "Authorization") {
		t.Errorf("the stranger heard:\n%s", heard())
	}
}

func TestAnEngineThatStartsDuringTheSearchIsNotTakenForTheLast(t *testing.T) {
	t.Parallel()
	dir := datadir.Dir(t.TempDir())
	token, err := dir.EnsureToken("")
	testbed.Must(t, err)
	successor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = dir.Announce(datadir.Address{Endpoint: "http://" + r.Host, Version: "2.0.0"})
		_ = json.NewEncoder(w).Encode(wire.Health{Proof: wire.Proof(token, "http://"+r.Host, r.URL.Query().Get("challenge"))})
	}))
	defer successor.Close()
	testbed.Must(t, dir.Announce(datadir.Address{Endpoint: successor.URL, Version: "1.0.0"}))
	if found, err := launcher.Challenge(t.Context(), dir); found.Version != "2.0.0" {
		t.Errorf("got %+v and %v", found.Address, err)
	}
}

func TestAnEmptyEngineLeavesAPortThatIsTaken(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	site.Launcher.AwaitFirstUse = true
	first := ensure(t, site.Launcher)
	stop(t, site)
	squat(t, first.Endpoint)
	if second := ensure(t, site.Launcher); second.Endpoint == first.Endpoint {
		t.Errorf("the stranger at %s was taken for the engine", first.Endpoint)
	}
}

func TestOnlyANewerLauncherRestartsTheEngineAndTasksRunOn(t *testing.T) {
	t.Parallel()
	a, ledger := testbed.NewSite(t).Tenant(t).WithJob(1, 1), testbed.NewLedger(t)
	a.Queue(testbed.TaskSpec("t", ledger.Command()))
	ledger.AwaitStarts(1)
	first := ensure(t, a.Launcher)
	if ensure(t, another(a.Site, "0.0.1")).PID != first.PID || ensure(t, another(a.Site, version.Number)).PID != first.PID {
		t.Error("a launcher that is no newer restarted the engine")
	}
	newer := another(a.Site, "999.0.0")
	if second := ensure(t, newer); second.PID == first.PID || second.Endpoint != first.Endpoint || ensure(t, newer).PID != second.PID {
		t.Errorf("want one restart on the same port; the engine was %+v, and is %+v", first.Address, second.Address)
	}
	ledger.OpenAll()
	a.AwaitCounts(a.Work, wire.TaskCounts{Succeeded: 1})
	if starts := ledger.Starts(""); len(starts) != 1 {
		t.Errorf("the task started %d times", len(starts))
	}
}
