package daemon_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/sharedkey"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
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
		"a download": p.send("", "GET "+agentwire.ProgramPath+" HTTP/1.1\r\n"+withToken+"\r\n"),
		"a WebSocket": p.send("", "GET "+agentwire.Path+" HTTP/1.1\r\n"+withToken+
			"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"),
		"a pass": testbed.Hold(t, p.Endpoint+wire.DashboardPath+"api/jobs", testbed.Bearer(pass.Pass)),
	}
	storage, content := wire.StorageSpec{Name: "data", Location: "westeurope"}, make([]byte, 16<<20) // It is more than sockets hold.
	blob := wire.BlobID{Storage: storage.ID(), Container: "files", Name: "large"}
	testbed.Must(t, site.AddStorage(t.Context(), storage))
	_, err = site.PutBlob(t.Context(), blob, bytes.NewReader(content))
	testbed.Must(t, err)
	download, err := site.OpenBlob(t.Context(), blob)
	testbed.Must(t, err)
	defer download.Close()
	overlapping := p.beginUpload(http.MethodPost, wire.AdminPrefix+"/accounts", testbed.Bearer(p.Token))

	site.Batchhub("token", "rotate", "--overlap", "1h").Succeeds()
	testbed.AwaitClosed(t, map[string]net.Conn{"a pass": conns["a pass"]}) // A pass has no overlap.
	testbed.Must(t, overlapping.finish(`"name": "overlapping", "location": "westeurope"}`))

	site.Batchhub("token", "rotate", "--overlap", "0s").Succeeds()
	testbed.AwaitClosed(t, conns)
	if _, err := operator.Recv(); status.Code(err) != codes.Unavailable {
		t.Errorf("the stream that the token took past outages ended with %v", err)
	}
	testbed.Eventually(t, "the agent's link has ended", func() bool {
		log, _ := os.ReadFile(site.Data.AgentLog())
		return strings.Contains(string(log), "lost the engine")
	})
	if size, err := io.Copy(io.Discard, download); err != nil || size != int64(len(content)) {
		t.Errorf("a client of the data directory did not resume its download: %d bytes, %v", size, err)
	}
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
	const rest = `"id": "late", "commandLine": "true"}`
	other := p.beginUpload(http.MethodPost, tasks, func(r *http.Request) {
		r.ContentLength = int64(1 + len(rest))
		signedWith(account.Keys.Secondary)(r)
	})
	conns := map[string]net.Conn{
		"a renewed key":         testbed.Hold(t, p.Endpoint+tasks, signedWith(account.Keys.Primary)),
		"an ended task's token": testbed.Hold(t, p.Endpoint+tasks, testbed.Bearer(token)),
	}
	a.REST.Post("/jobs/work/tasks/boss/terminate", "").Is(http.StatusNoContent)
	testbed.Must(t, a.RenewKey(t.Context(), a.Work.Account, wire.PrimaryKey))
	testbed.AwaitClosed(t, conns)
	testbed.Must(t, other.finish(rest))
}
