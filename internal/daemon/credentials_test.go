package daemon_test

import (
	"bufio"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/batchhub/terraform-provider-batchhub/internal/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/sharedkey"
	"github.com/batchhub/terraform-provider-batchhub/internal/testbed"
	"github.com/batchhub/terraform-provider-batchhub/internal/wire"
)

func TestCallsEndWithTheirTokenAndTheAgentLosesNoTask(t *testing.T) {
	t.Parallel()
	site, ledger := testbed.NewSite(t), testbed.NewLedger(t)
	job := site.NewJob(1, 1)
	testbed.Must(t, site.AddTask(t.Context(), job, testbed.TaskSpec("a", ledger.Command())))
	ledger.AwaitStarts(1)
	p, hub := findPort(t, site), addHub(t, site, job.Account)
	operator, err := hub.GetWorkItems(client.PastFaults(t.Context()), &durabletask.WorkerHello{})
	testbed.Must(t, err)
	_, pass, err := site.Dashboard(t.Context())
	testbed.Must(t, err)
	withToken := "Host: a\r\nAuthorization: Bearer " + p.Token + "\r\n"
	conns := map[string]net.Conn{
		"an upload":  p.send("", "POST "+wire.AdminPrefix+"/accounts HTTP/1.1\r\n"+withToken+"Content-Length: 100\r\n\r\n{"),
		"a download": p.send("", "GET "+wire.ProgramPath+" HTTP/1.1\r\n"+withToken+"\r\n"),
		"a WebSocket": p.send("", "GET "+wire.AgentPath+" HTTP/1.1\r\n"+withToken+
			"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"),
		"a pass": p.send("", "GET "+wire.DashboardPath+"api/jobs HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer "+pass.Pass+"\r\n\r\n"),
	}
	overlapping := p.beginUpload(http.MethodPost, wire.AdminPrefix+"/accounts", p.bearer)

	site.Batchhub("token", "rotate", "--overlap", "1h").Succeeds()
	awaitClosed(t, map[string]net.Conn{"a pass": conns["a pass"]}) // A pass has no overlap.
	testbed.Must(t, overlapping.finish(`"name": "overlapping", "location": "westeurope"}`))

	site.Batchhub("token", "rotate", "--overlap", "0s").Succeeds()
	awaitClosed(t, conns)
	if t.Failed() {
		return
	}
	if _, err := operator.Recv(); status.Code(err) != codes.Unavailable {
		t.Errorf("the stream that the token took past outages ended with %v", err)
	}
	testbed.Eventually(t, "the agent's link has ended", func() bool {
		log, _ := os.ReadFile(site.Data.AgentLog())
		return strings.Contains(string(log), "lost the engine")
	})
	ledger.OpenAll()
	site.AwaitCounts(job, wire.TaskCounts{Succeeded: 1})
	if starts := len(ledger.Starts("")); starts != 1 {
		t.Errorf("the task started %d times", starts)
	}
}

func TestCallsEndWithTheirKeyOrTheirTasksToken(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t).WithJob(1, 1)
	p := findPort(t, a.Site)
	boss := testbed.TaskSpec("boss", `sh -c 'echo $AZ_BATCH_AUTHENTICATION_TOKEN; exec sleep 600'`)
	boss.AuthenticationTokenSettings.Access = []string{"job"}
	a.Queue(boss)
	var token string
	testbed.Eventually(t, "the task has printed its token", func() (whole bool) {
		reply := a.REST.Get("/jobs/work/tasks/boss/files/stdout.txt")
		token, whole = strings.CutSuffix(reply.Body, "\n")
		return reply.Status == http.StatusOK && whole
	})
	account, err := a.Account(t.Context(), a.Work.Account)
	testbed.Must(t, err)
	tasks := "/jobs/work/tasks?api-version=" + wire.APIVersion
	signedWith := func(key string) func(*http.Request) {
		return func(r *http.Request) { sharedkey.Sign(r, account.Name, key, time.Now()) }
	}
	asked := func(sign func(*http.Request)) net.Conn {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, p.Endpoint+tasks, nil)
		testbed.Must(t, err)
		sign(request)
		conn := p.send("", "")
		testbed.Must(t, request.Write(conn))
		response, err := http.ReadResponse(bufio.NewReader(conn), request)
		testbed.Must(t, err)
		if response.Body.Close() != nil || response.StatusCode != http.StatusOK || response.Close {
			t.Fatalf("the credential was not accepted: %v", response)
		}
		return conn
	}
	const rest = `"id": "late", "commandLine": "true"}`
	other := p.beginUpload(http.MethodPost, tasks, func(r *http.Request) {
		r.ContentLength = int64(1 + len(rest))
		signedWith(account.Keys.Secondary)(r)
	})
	conns := map[string]net.Conn{
		"a renewed key":         asked(signedWith(account.Keys.Primary)),
		"an ended task's token": asked(func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) }),
	}
	a.REST.Post("/jobs/work/tasks/boss/terminate", "").Is(http.StatusNoContent)
	testbed.Must(t, a.RenewKey(t.Context(), a.Work.Account, wire.PrimaryKey))
	awaitClosed(t, conns)
	testbed.Must(t, other.finish(rest))
}
