//go:build cluster

package daemon_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/daemon"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const sharedToken = "shared-token"

// cluster is a database and a folder, for engines to share.
type cluster struct {
	t        *testing.T
	postgres *testbed.PostgresServer
	files    string
	// program is what the next engine runs from.
	program string
}

// member is an engine of a cluster, with a data directory of its own.
type member struct {
	*testbed.Process
	site     *testbed.Site
	endpoint string
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	return &cluster{t, testbed.Postgres(t), filepath.Join(t.TempDir(), "files"), testbed.Binary(t)}
}

func (c *cluster) start(site *testbed.Site, flags ...string) *testbed.Process {
	c.t.Helper()
	return testbed.Start(c.t, site.Dir, []string{"BATCHHUB_DATABASE=" + c.postgres.URL, "BATCHHUB_TOKEN=" + sharedToken},
		c.program, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
}

// join starts an engine, and waits until it has logged a phrase.
func (c *cluster) join(site *testbed.Site, phrase string, flags ...string) *member {
	c.t.Helper()
	m := &member{Process: c.start(site, append(flags, "--shared-dir", c.files)...), site: site}
	testbed.Eventually(c.t, "the engine is "+phrase, func() bool {
		if m.Ended() {
			c.t.Fatalf("the engine has exited:\n%s", m.Output())
		}
		found, err := launcher.Find(c.t.Context(), site.Data)
		m.endpoint = found.Endpoint
		return err == nil && strings.Contains(m.Output(), phrase)
	})
	c.t.Cleanup(func() {
		if c.t.Failed() || strings.Contains(m.Output(), c.postgres.Password) {
			c.t.Errorf("the engine at %s logged:\n%s", m.endpoint, m.Output())
		}
	})
	return m
}

// pair starts a leader and a standby, and gives an account that is reached through both.
func (c *cluster) pair() (leader, standby *member, a *testbed.Tenant) {
	c.t.Helper()
	leader, standby = c.join(testbed.NewSite(c.t), "serving"), c.join(testbed.NewSite(c.t), "standing by")
	return leader, standby, c.through(standby, leader).Tenant(c.t)
}

func endpoints(members ...*member) string {
	var list []string
	for _, m := range members {
		list = append(list, m.endpoint)
	}
	return strings.Join(list, ",")
}

func (c *cluster) through(members ...*member) *testbed.Site {
	c.t.Helper()
	target, err := client.NewTarget(endpoints(members...), sharedToken)
	testbed.Must(c.t, err)
	view := *members[0].site
	view.Client = client.New(client.Fixed(target), 2*time.Minute)
	return &view
}

func (m *member) health(t *testing.T) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, m.endpoint+"/healthz", nil)
	testbed.Must(t, err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func (m *member) once() *client.Client {
	return client.New(client.Fixed(client.Target{Endpoint: m.endpoint, Token: sharedToken}), 0)
}

func gone(pid int) func() bool {
	return func() bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
}

func TestNothingIsLostOrRecordedTwiceWhenTheLeaderIsKilledOrFrozen(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			leader, standby, a := c.pair()
			held := testbed.NewLedger(t)
			a.WithJob(2, 2).Queue(testbed.TaskSpec("held", held.Command()))
			stranded := held.AwaitStarts(1)[0]
			load := startLoad(t, a)
			load.awaitMore()
			before := load.completed()

			began := time.Now()
			leader.Signal(signal)
			testbed.Eventually(t, "the standby leads", func() bool { return standby.health(t) == http.StatusOK })
			leading := time.Since(began)
			a.NewAccount("after")
			writing := time.Since(began)
			held.AwaitStarts(2)
			t.Logf("takeover: healthy after %.1fs, a write after %.1fs, the running task again after %.1fs",
				leading.Seconds(), writing.Seconds(), time.Since(began).Seconds())

			if signal == syscall.SIGSTOP {
				wake(t, leader)
			} else {
				c.join(leader.site, "standing by")
			}
			testbed.Eventually(t, "the old leader's task has ended", gone(stranded.PID))
			held.OpenAll()
			load.awaitMore()
			load.verify(before)
			if ends := held.Ends(""); len(ends) != 1 {
				t.Errorf("the held task ended as %v", ends)
			}
		})
	}
}

// wake has calls waiting for a deposed leader when it goes on.
func wake(t *testing.T, deposed *member) {
	t.Helper()
	spec := wire.NewAccountSpec()
	spec.Name, spec.Location = "stale", "westeurope"
	answers := make(chan error, 2)
	go func() { answers <- deposed.once().AddAccount(t.Context(), spec) }()
	go func() {
		_, err := deposed.once().Accounts(t.Context())
		answers <- err
	}()
	deposed.Signal(syscall.SIGCONT)
	deposed.Fails("another engine has taken over")
	for range cap(answers) {
		if <-answers == nil {
			t.Error("the deposed leader answered a call")
		}
	}
}

func TestACrashOfTheDatabaseDelaysWorkLosesNoneAndDeposesNobody(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	leader, standby, a := c.pair()
	load := startLoad(t, a.WithJob(2, 2))
	load.awaitMore()
	before := load.completed()
	c.postgres.Crash()
	testbed.Eventually(t, "the lease lapses", func() bool { return leader.health(t) == http.StatusServiceUnavailable })
	c.postgres.Start()
	load.awaitMore()
	load.verify(before)
	if starts := len(load.ledger.Starts("")); leader.Ended() || standby.health(t) == http.StatusOK || starts != int(load.tasks.Load()) {
		t.Errorf("the standby took over, or a task ran twice: %d starts of %d", starts, load.tasks.Load())
	}
}

func TestALeaderThatStopsHandsItsRecordsAndFilesToTheStandby(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	leader, standby := c.join(testbed.NewSite(t), "serving", "--lease", "1h"), c.join(testbed.NewSite(t), "standing by")
	if _, err := standby.once().Accounts(t.Context()); !strings.Contains(fmt.Sprint(err), "does not lead") {
		t.Errorf("the standby answers %v", err)
	}
	both := []string{"BATCHHUB_ENDPOINT=" + endpoints(standby, leader), "BATCHHUB_TOKEN=" + sharedToken}
	batchhub := func(args ...string) string {
		return testbed.Start(t, leader.site.Dir, both, testbed.Binary(t), args...).Succeeds()
	}
	a := c.through(leader, standby).Tenant(t).WithJob(1, 1)
	greeting := uploadGreeting(t, a)

	began := time.Now()
	batchhub("stop")
	leader.Succeeds()
	a.NewAccount("after")
	t.Logf("handover: a write after %.1fs", time.Since(began).Seconds())
	wantGreeting(t, a, "after", greeting)
	testbed.Contains(t, batchhub("status"), "p1")

	third := c.join(leader.site, "standing by")
	third.site.Batchhub("stop").Succeeds()
	third.Succeeds()
}

func TestAnEngineIsKeptFromFilesThatAreNotItsDatabases(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	first := c.join(testbed.NewSite(t), "serving")
	c.start(testbed.NewSite(t)).Fails("files and blobs are not in", "--shared-dir")
	c.start(testbed.NewSite(t), "--shared-dir", c.files, "--database", c.postgres.NewDatabase(t)).Fails("holds the files of another database")
	c.start(testbed.NewSite(t), "--lease", "5ms").Fails("give --lease at least 1s")

	first.site.Batchhub("stop").Succeeds()
	first.site.Batchhub("start").Fails("keeps its records in PostgreSQL")
	bundled := testbed.NewSite(t)
	bundled.NewAccount("main")
	bundled.Batchhub("stop").Succeeds()
	c.start(bundled).Fails("holds an engine of its own, in SQLite")
	bundled.Batchhub("serve", "--shared-dir", c.files).Fails("give --database too")
}

func uploadGreeting(t *testing.T, a *testbed.Tenant) wire.ResourceFile {
	t.Helper()
	sha := fmt.Sprintf("%x", sha256.Sum256([]byte("hello")))
	testbed.Must(t, a.PutContent(t.Context(), a.Work.Account, sha, strings.NewReader("hello")))
	return wire.ResourceFile{FilePath: "greeting", Extra: wire.ResourceFileExtra{SHA256: sha}}
}

func wantGreeting(t *testing.T, a *testbed.Tenant, name string, greeting wire.ResourceFile) {
	t.Helper()
	spec := testbed.TaskSpec(name, "cat greeting")
	spec.ResourceFiles = []wire.ResourceFile{greeting}
	if task := a.Complete(spec); string(task.Extra.Output.Stdout.Data) != "hello" {
		t.Errorf("the task ended as %+v", task.ExecutionInfo)
	}
}

func TestAClientFollowsTheLeaderUnderTLS(t *testing.T) {
	t.Parallel()
	c, ca := newCluster(t), testbed.NewAuthority(t)
	flags := ca.Flags(t.TempDir())
	leader, standby := c.join(testbed.NewSite(t), "serving", flags...), c.join(testbed.NewSite(t), "standing by", flags...)
	status := func(variables ...string) *testbed.Process {
		return testbed.Start(t, t.TempDir(), append(variables, "BATCHHUB_ENDPOINT="+endpoints(standby, leader), "BATCHHUB_TOKEN="+sharedToken),
			testbed.Binary(t), "status")
	}
	status().Fails("no engine leads", "BATCHHUB_CA_FILE")
	target, err := client.NewTarget(endpoints(standby, leader), sharedToken)
	testbed.Must(t, err)
	target.CA = ca.PEM
	both := client.New(client.Fixed(target), time.Minute)
	for _, m := range []*member{leader, standby} {
		info, err := both.Engine(t.Context())
		if err != nil || info.PID != m.PID() {
			t.Fatalf("got %+v, %v, want process %d", info, err, m.PID())
		}
		status("BATCHHUB_CA_FILE=" + ca.File).Succeeds()
		m.Signal(syscall.SIGTERM)
		m.Succeeds()
	}
}

func TestATakeoverKeepsARotatedToken(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	leader, standby := c.join(testbed.NewSite(t), "serving"), c.join(testbed.NewSite(t), "standing by")
	rotated := strings.TrimSpace(leader.site.Batchhub("token", "rotate", "--overlap", "0s").Succeeds())
	leader.site.Batchhub("stop").Succeeds()
	testbed.Eventually(t, "the standby leads", func() bool { return standby.health(t) == http.StatusOK })
	_, err := client.New(client.Fixed(client.Target{Endpoint: standby.endpoint, Token: rotated}), time.Minute).Accounts(t.Context())
	testbed.Must(t, err)
	if _, err := standby.once().Accounts(t.Context()); !wire.HasCode(err, wire.AuthenticationFailed) {
		t.Errorf("the old token gives %v", err)
	}
	standby.site.Batchhub("status").Succeeds()
}

func TestAStandbyClosesConnectionsWithNoCredential(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.join(testbed.NewSite(t), "serving")
	standby := serveInProcess(t, testbed.NewSite(t), daemon.Shared{Database: c.postgres.URL, Files: datadir.Dir(c.files)})
	testbed.AwaitClosed(t, standby.anonymousConnections())
}
