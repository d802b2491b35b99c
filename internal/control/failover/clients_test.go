//go:build clients

package failover_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// chain is testdata/submit.js at work.
type chain struct {
	*testbed.Process
	t    *testing.T
	sums string
}

func (r *rig) startChain(sums string) chain {
	r.t.Helper()
	testbed.Must(r.t, os.WriteFile(filepath.Join(sums, "0"), []byte("0"), 0o600))
	return chain{t: r.t, sums: sums, Process: testbed.Start(r.t, r.standby.Dir, []string{
		"AZURE_BATCH_ENDPOINT=" + r.endpoint.Endpoint, "AZURE_BATCH_ACCOUNT=" + r.endpoint.Account, "AZURE_BATCH_ACCESS_KEY=" + r.endpoint.Key,
		"SUMS=" + sums, "NODE_PATH=" + testbed.NodeModules(r.t),
		// The client would send even a call to loopback through a proxy.
		"HTTP_PROXY=", "HTTPS_PROXY=", "ALL_PROXY=", "http_proxy=", "https_proxy=", "all_proxy=",
	}, "node", filepath.Join(testbed.Root(), "internal", "control", "failover", "testdata", "submit.js"))}
}

func (c chain) acknowledged() (last int) {
	for line := range strings.Lines(c.Output()) {
		_, _ = fmt.Sscanf(line, "acknowledged %d", &last) // Any other line leaves it alone.
	}
	return last
}

// awaitMore waits until some more tasks have been added and have run on a side, and gives the last of them.
func (c chain) awaitMore(m member) int {
	c.t.Helper()
	want := c.acknowledged() + 10
	testbed.Eventually(c.t, "more tasks are acknowledged", func() bool { return c.acknowledged() >= want || c.Ended() })
	if c.Ended() {
		c.t.Fatalf("the client gave up:\n%s", c.Output())
	}
	m.AwaitTask(m.job, strconv.Itoa(want), wire.TaskComplete)
	return want
}

// starts gives the sides that have started each task.
func (c chain) starts() map[string]string {
	text, err := os.ReadFile(filepath.Join(c.sums, "starts"))
	testbed.Must(c.t, err)
	starts := map[string]string{}
	for line := range strings.Lines(string(text)) {
		task, side, _ := strings.Cut(line, " ")
		starts[task] = testbed.Unwrap(starts[task] + " " + side)
	}
	return starts
}

func TestAzuresClientSubmitsThroughTheDeathAndReturnOfThePrimarysEngine(t *testing.T) {
	t.Parallel()
	sums := t.TempDir()
	r := newRigOfTwoEngines(t)
	c := r.startChain(sums)
	copied := c.awaitMore(r.standby)
	r.automate()
	r.primary.Kill(datadir.Engine)
	change := r.awaitActive(wire.Standby).Switches[0]
	c.awaitMore(r.standby)
	reached := len(c.starts())

	c.awaitMore(r.primary) // This starts its engine again.
	r.primary.Caller(t, r.primary.job.Account).Get("/jobs/work").Has("batchhub.held=true")
	held := len(c.starts())
	duplicates := r.switchTo(wire.Primary).Duplicates
	back := c.awaitMore(r.primary)
	testbed.Must(t, os.WriteFile(filepath.Join(sums, "stop"), nil, 0o600))
	c.Succeeds()

	total := c.acknowledged()
	for _, m := range []member{r.primary, r.standby} {
		m.AwaitCounts(m.job, wire.TaskCounts{Succeeded: total})
		r.wantOutput(m, strconv.Itoa(total), fmt.Sprintln(total*(total+1)/2))
	}
	for task, sides := range c.starts() {
		n, _ := strconv.Atoi(task) // The script names them by number.
		allowed := sides == "primary" && (n < reached || n > held) || sides == "standby" && n > copied && n < back ||
			n > copied && n < reached && len(sides) == len("primary standby") && slices.Contains(duplicates.Names, task)
		if !allowed {
			t.Errorf("task %s started on %q; %d were copied before the kill, %d started before the return and %d before the failback",
				task, sides, copied, reached, held)
		}
	}
	t.Logf("%d tasks, %d duplicates, recovery time %s, recovery point %s; %s", total, duplicates.Count,
		time.Duration(change.RecoveryTime), time.Duration(change.RecoveryPoint), c.Wait().Stderr)
}
