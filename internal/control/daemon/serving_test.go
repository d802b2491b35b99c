package daemon_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAnOldTokenLastsForTheOverlapAndARestartDoesNotBringItBack(t *testing.T) {
	t.Parallel()
	site, ca := testbed.NewSite(t), testbed.NewAuthority(t)
	served := site.ServeTLS(ca)
	command := func(token string, args ...string) *testbed.Process {
		return testbed.Start(t, site.Dir, append(served.Environment(), "BATCHHUB_TOKEN="+token), testbed.Binary(t), args...)
	}
	first := served.Token
	second := strings.TrimSpace(command(first, "token", "rotate").Succeeds())
	command(first, "status").Succeeds()
	command(first, "token", "rotate").Fails("only the current one can rotate")
	third := strings.TrimSpace(command(second, "token", "rotate", "--overlap", "0s").Succeeds())
	command(first, "status").Fails("The token was replaced")
	command(second, "status").Fails("The token was replaced")

	site.Batchhub("stop").Succeeds()
	again := command(first, append([]string{"serve"}, ca.Flags(site.Dir)...)...)
	testbed.Eventually(t, "the engine serves", func() bool { return strings.Contains(again.Output(), "msg=serving") })
	command(first, "status").Fails("The token was replaced")
	command(third, "status").Succeeds()
	for _, token := range []string{first, second, third} {
		if strings.Contains(served.Output()+again.Output(), token) {
			t.Error("a token is in the log")
		}
	}
}

func TestTheAgentAndFailoversFollowARotationUnderTLS(t *testing.T) {
	t.Parallel()
	home, abroad, foreignCA := testbed.NewSite(t), testbed.NewSite(t), testbed.NewAuthority(t)
	local := home.Client // It reads the token from the data directory.
	home.ServeTLS(testbed.NewAuthority(t))
	abroad.ServeTLS(foreignCA)
	home.Client = local
	standby, primary := home.NewJob(1, 1), abroad.NewJob(1, 1)
	account := abroad.Caller(t, primary.Account)
	spec := wire.FailoverSpec{
		Name: "pair", PrimaryJobID: primary.String(), StandbyJobID: standby.String(), PrimaryEndpoint: account.Endpoint, PrimaryAccessKey: account.Key,
	}
	if err := home.AddFailover(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Fatalf("a primary that is not trusted gives %v", err)
	}
	spec.PrimaryCA = string(foreignCA.PEM)
	testbed.Must(t, home.AddFailover(t.Context(), spec))

	transfer := func(name string) {
		t.Helper()
		job := wire.JobID{Account: standby.Account, Name: name}
		testbed.Must(t, home.AddJob(t.Context(), job.Account, testbed.JobSpec(name, "p1")))
		task := testbed.TaskSpec("a", "cat in")
		sha := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
		testbed.Must(t, home.PutContent(t.Context(), job.Account, sha, strings.NewReader(name)))
		task.ResourceFiles = []wire.ResourceFile{{FilePath: "in", Extra: wire.ResourceFileExtra{SHA256: sha}}}
		testbed.Must(t, home.AddTask(t.Context(), job, task))
		home.AwaitCounts(job, wire.TaskCounts{Succeeded: 1})
	}
	transfer("before")
	home.Batchhub("token", "rotate", "--overlap", "0s").Succeeds()
	transfer("after")

	_, err := home.SwitchFailover(t.Context(), "pair", wire.Standby)
	testbed.Must(t, err)
	testbed.Eventually(t, "the standby is active", func() bool {
		record, err := home.Failover(t.Context(), "pair")
		return err == nil && record.Active == wire.Standby
	})
}

func TestASignalLetsACallInFlightFinishAndTheLogIsJSON(t *testing.T) {
	t.Parallel()
	served := testbed.NewSite(t).ServeTLS(testbed.NewAuthority(t), "--log-format", "json", "--shutdown-timeout", "5m")
	body, sender := io.Pipe()
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() {
		go func() {
			defer sender.Close()
			_ = syscall.Kill(served.PID(), syscall.SIGTERM)
			_ = client.Poll(t.Context(), func() (bool, error) { return strings.Contains(served.Output(), "calls in flight"), nil })
			_, _ = io.WriteString(sender, `{"name": "late", "location": "westeurope"}`)
		}()
	}})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, served.Endpoint+wire.AdminPrefix+"/accounts", body)
	testbed.Must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + served.Token}, "Expect": {"100-continue"}}
	response, err := (&http.Transport{TLSClientConfig: served.TLS(), DisableKeepAlives: true}).RoundTrip(request)
	testbed.Must(t, err)
	testbed.Must(t, response.Body.Close())
	if response.StatusCode != http.StatusCreated {
		t.Errorf("the call got %s", response.Status)
	}
	served.Succeeds()
	for line := range strings.Lines(served.Output()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestTasksAreKeptForTheNextEngineOnRequest(t *testing.T) {
	t.Parallel()
	site, ca := testbed.NewSite(t), testbed.NewAuthority(t)
	served, gate := site.ServeTLS(ca, "--keep-tasks"), filepath.Join(site.Dir, "gate")
	job := site.NewJob(1, 1)
	testbed.Must(t, site.AddTask(t.Context(), job,
		testbed.TaskSpec("a", "sh -c 'echo run >>"+gate+".runs; until test -e "+gate+"; do sleep 0.1; done'")))
	runs := func() string {
		text, _ := os.ReadFile(gate + ".runs")
		return string(text)
	}
	testbed.Eventually(t, "the task runs", func() bool { return runs() != "" })
	served.Signal(syscall.SIGTERM)
	served.Succeeds()

	served = site.ServeTLS(ca)
	site.Batchhub("stop", "--keep-tasks").Succeeds()
	served.Succeeds()

	site.ServeTLS(ca)
	testbed.Must(t, os.WriteFile(gate, nil, 0o600))
	site.AwaitCounts(job, wire.TaskCounts{Succeeded: 1})
	if runs() != "run\n" {
		t.Errorf("the task ran again: %q", runs())
	}
}

func TestTheRecordSaysWhoChangedWhatAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	job := site.NewJob(0, 1)
	caller := site.Caller(t, job.Account)
	caller.Do("POST", "/jobs/work/tasks", `{"commandLine": "echo hush", "id": "a"}`)
	caller.Do("DELETE", "/jobs/work", "", "Authorization: Bearer mistyped")
	caller.Get("/jobs/work")
	hub := addHub(t, site, job.Account)
	_, err := hub.StartInstance(t.Context(), &durabletask.StartRequest{InstanceId: "one", Name: "order"})
	testbed.Must(t, err)
	if _, err := hub.SuspendInstance(t.Context(), &durabletask.ReasonedRequest{InstanceId: "none"}); err == nil {
		t.Error("an instance that does not exist was suspended")
	}

	testbed.Contains(t, site.Batchhub("audit").Succeeds(),
		"POST /admin/v1/accounts/main 201", "POST westeurope/main /pools/p1 201", "engine token 127.0.0.1:",
		"account key westeurope/main 127.0.0.1:", "POST /jobs/work/tasks/a 201", "unknown 127.0.0.1:", "DELETE /jobs/work 403",
		"hub key orders 127.0.0.1:", "StartInstance westeurope/main /hubs/orders/instances/one OK", "/hubs/orders/instances/none NotFound")
	found, err := launcher.Find(t.Context(), site.Data)
	testbed.Must(t, err)
	site.Batchhub("stop").Succeeds()
	if refused := site.Batchhub("audit", "--refused", "--json", "--since", "1h", "JOBS").Succeeds(); strings.Count(refused, "\n") != 1 {
		t.Errorf("want one entry in:\n%s", refused)
	}
	record, err := os.ReadFile(site.Data.Audit())
	testbed.Must(t, err)
	for _, unwanted := range []string{found.Token, caller.Key, "mistyped", "hush", `"GET"`} {
		if strings.Contains(string(record), unwanted) {
			t.Errorf("the record holds %s", unwanted)
		}
	}
}
