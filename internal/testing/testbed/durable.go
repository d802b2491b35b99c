//go:build clients

package testbed

import (
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func durable(file string) string {
	return filepath.Join(Root(), "internal", "testing", "testbed", "durable", file)
}

// nodePath lets a script require the npm packages, and the files of the folder durable by their names.
func (s *Site) nodePath() string {
	s.tb.Helper()
	return NodeModules(s.tb) + string(filepath.ListSeparator) + durable("")
}

// Node runs a script, which finds the hub in the variables that a managed worker gets.
func (h *TaskHub) Node(variables []string, script string, args ...string) *Process {
	h.tb.Helper()
	script, err := filepath.Abs(script)
	Must(h.tb, err)
	return Start(h.tb, h.site.Dir, slices.Concat([]string{
		wire.HubEndpointVariable + "=" + h.Endpoint, wire.HubNameVariable + "=" + h.ID.Name, wire.HubKeyVariable + "=" + h.Key,
		"NODE_PATH=" + h.site.nodePath(),
	}, variables), "node", append([]string{script}, args...)...)
}

// StartWorker runs durable/worker.js, whose functions keep the ledger. It does not wait for it to connect.
func (h *TaskHub) StartWorker(ledger *Ledger) *Process {
	h.tb.Helper()
	return h.Node(nil, durable("worker.js"), ledger.dir)
}

// WorkerProgram is StartWorker for a hub to run.
func (t *Tenant) WorkerProgram(ledger *Ledger) wire.Program {
	t.tb.Helper()
	return wire.Program{
		CommandLine:         shellquote.Join("node", durable("worker.js"), ledger.dir),
		EnvironmentSettings: []wire.NameValue{{Name: "NODE_PATH", Value: t.nodePath()}},
	}
}
