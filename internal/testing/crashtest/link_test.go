//go:build linux

package crashtest

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// The test is the agent, with a lower limit, since the real one takes 256 MiB of tasks to reach.
func TestLargeTasksThatStartTogetherReachTheAgentInSmallMessages(t *testing.T) {
	t.Parallel()
	const tasks = 32
	ctx, site := t.Context(), testbed.NewSite(t)
	tenant := site.Tenant(t)
	found, err := site.Launcher.Ensure(ctx)
	testbed.Must(t, err)
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + found.Token}}}
	conn, _, err := websocket.Dial(ctx, found.Endpoint+agentwire.Path, options) //nolint:bodyclose // The library closes it.
	testbed.Must(t, err)
	defer conn.CloseNow() //nolint:errcheck // The test is over.
	conn.SetReadLimit(2 * agentwire.BatchSize)
	receive := func() (commands []agentwire.Command) {
		testbed.Must(t, wsjson.Read(ctx, conn, &commands))
		return commands
	}
	hello := &agentwire.Hello{Session: "test", Protocol: agentwire.Protocol, Capabilities: agentwire.Capabilities()}
	testbed.Must(t, wsjson.Write(ctx, conn, []agentwire.Report{{Hello: hello}}))
	receive()

	put := wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: testbed.TaskSpec("t", "true"), Items: map[string]string{}}}
	put.Template.ResourceFiles = []wire.ResourceFile{{FilePath: "data", Extra: wire.ResourceFileExtra{Content: new(strings.Repeat("x", 200<<10))}}}
	for i := range tasks {
		put.Items[strconv.Itoa(i)] = ""
	}
	tenant.WithJob(tasks/4, 4)
	_, err = site.PutArray(ctx, tenant.Work, put)
	testbed.Must(t, err)

	for runs := 0; runs < tasks; {
		var replies []agentwire.Report
		for _, command := range receive() {
			if start := command.StartNode; start != nil {
				replies = append(replies, agentwire.Report{NodeStarted: &agentwire.NodeStarted{Node: start.Node, Boot: start.Boot}})
			} else if command.Run != nil {
				replies = append(replies, agentwire.Report{Result: &agentwire.RunResult{Run: command.Run.ID}})
				runs++
			}
		}
		testbed.Must(t, wsjson.Write(ctx, conn, replies))
	}
	site.AwaitCounts(tenant.Work, wire.TaskCounts{Succeeded: tasks})
}
