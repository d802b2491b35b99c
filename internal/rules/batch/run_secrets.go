package batch

import (
	"cmp"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// secrets lists the write-only values that a run on the node could print. j is nil for a start task.
// The pool's are among them for every run, since a start task can leave them in a file for the node's tasks.
func (n *node) secrets(j *job) []string {
	values := n.pool.secrets()
	if n.StartTask != nil { // It may be older than the pool's.
		values = append(values, writeOnlyValues(n.StartTask.EnvironmentSettings, n.pool.Spec.Declared.WriteOnly)...)
	}
	if j != nil {
		values = append(values, j.secrets()...)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func (p *pool) secrets() []string {
	if p.Spec.StartTask == nil {
		return nil
	}
	return writeOnlyValues(p.Spec.StartTask.EnvironmentSettings, p.Spec.Declared.WriteOnly)
}

func (j *job) secrets() []string {
	if j.hub != nil && j.hub.Spec.Workers != nil {
		return writeOnlyValues(j.hub.Spec.Workers.EnvironmentSettings, j.hub.Spec.Workers.WriteOnly)
	}
	return writeOnlyValues(j.Spec.CommonEnvironmentSettings, j.Spec.Declared.WriteOnly)
}

func writeOnlyValues(environment []wire.NameValue, writeOnly *wire.WriteOnly) (values []string) {
	if writeOnly == nil {
		return nil
	}
	for _, variable := range environment {
		if slices.Contains(writeOnly.Names, variable.Name) {
			values = append(values, variable.Value)
		}
	}
	return values
}

// maskForOlderAgent masks the tails that an agent from before an upgrade reports. The files on its node stay as they are.
func (s *State) maskForOlderAgent(n *node, result *agentwire.RunResult) {
	if n == nil || !slices.Contains(n.agent.missingCapabilities, agentwire.MaskCapability) {
		return
	}
	var j *job
	if t := cmp.Or(s.attempts[result.Run], s.subtasks[result.Run]); t != nil {
		j = t.job
	} else if prep := s.prepOrReleaseRuns[result.Run]; prep != nil {
		j = prep.job
	}
	secrets := mask.New(n.secrets(j))
	for _, tail := range []*wire.Tail{&result.Output.Stdout, &result.Output.Stderr} {
		whole := tail.Trimmed()
		masked := secrets.Text(whole.Data)
		*tail = wire.Tail{Data: masked, Size: whole.Offset() + int64(len(masked))}
	}
}
