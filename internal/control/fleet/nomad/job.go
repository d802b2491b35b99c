package nomad

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	// megahertzPerCore turns a size's cores into Nomad's unit.
	megahertzPerCore = 1000
	// leastMemoryMB is what the agent itself needs.
	leastMemoryMB = 256
	// agentRoomMB is how far an allocation may go over its reservation, so that tasks can have all of their size's memory.
	// Placement does not count it. Nomad ignores it unless memory oversubscription is on, and the agent then keeps its room from the tasks.
	agentRoomMB = 128
	killTimeout = 10 * time.Second

	groupName = "node"
	program   = "local/batchhub"
)

func (f *Fleet) jobOf(node batch.Agent, checksum string) *api.Job {
	memory := max(leastMemoryMB, node.Size.MemoryMB())
	task := &api.Task{
		Name: "agent", Driver: cmp.Or(f.settings.Driver, "raw_exec"), KillTimeout: new(killTimeout),
		Config: map[string]any{"command": program, "args": []string{"agent", "--node-dir", "${NOMAD_TASK_DIR}/nodes"}},
		Env:    f.home.Environment(node, f.settings.Engines),
		// Nomad's downloader takes no CA. The checksum proves the program, and its token opens nothing else.
		Artifacts: []*api.TaskArtifact{{
			GetterSource: new(f.home.Endpoint + agentwire.ProgramPath), GetterMode: new("file"), RelativeDest: new(program), GetterInsecure: new(true),
			GetterOptions: map[string]string{"checksum": "sha256:" + checksum},
			GetterHeaders: map[string]string{"Authorization": "Bearer " + node.DownloadToken},
		}},
		Resources: &api.Resources{
			CPU: new(node.Size.Cores * megahertzPerCore), MemoryMB: &memory, MemoryMaxMB: new(min(memory, math.MaxInt32-agentRoomMB) + agentRoomMB),
		},
	}
	return &api.Job{
		ID: new(f.home.Prefix() + node.Host), Type: new(api.JobTypeBatch), Datacenters: []string{f.settings.Datacenter(node.Zone)},
		Meta: map[string]string{"batchhub_pool": node.Pool.String()},
		Constraints: []*api.Constraint{
			api.NewConstraint("${attr.kernel.name}", "=", runtime.GOOS), api.NewConstraint("${attr.cpu.arch}", "=", runtime.GOARCH),
		},
		TaskGroups: []*api.TaskGroup{{
			Name: new(groupName), Tasks: []*api.Task{task},
			RestartPolicy:    &api.RestartPolicy{Attempts: new(0), Mode: new("fail")},
			ReschedulePolicy: &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)},
			Disconnect:       &api.DisconnectStrategy{Replace: new(false)},
		}},
	}
}

func (f *Fleet) hostingOf(ctx context.Context, job *api.JobListStub, node batch.Agent) (batch.Hosting, error) {
	options, datacenter := (&api.QueryOptions{}).WithContext(ctx), f.settings.Datacenter(node.Zone)
	var summary api.TaskGroupSummary
	if job.JobSummary != nil {
		summary = job.JobSummary.Summary[groupName]
	}
	if summary.Failed+summary.Lost+summary.Complete+summary.Unknown > 0 {
		allocations, _, err := f.client.Jobs().Allocations(job.ID, false, options)
		return batch.Hosting{Ended: true, Error: fmt.Sprintf(
			"A node's agent ended in datacenter %s before it reached the engine: %s.", datacenter, whyEnded(allocations))}, err
	}
	if summary.Queued == 0 {
		return batch.Hosting{}, nil
	}
	evaluations, _, err := f.client.Jobs().Evaluations(job.ID, options)
	for _, evaluation := range evaluations {
		if metrics := evaluation.FailedTGAllocs[groupName]; metrics != nil {
			return batch.Hosting{Unplaced: true, Error: fmt.Sprintf(
				"Nomad cannot place a %s node in datacenter %s: %s. Add room there, or choose a smaller size.",
				node.Size.Name, datacenter, whyUnplaced(metrics))}, nil
		}
	}
	return batch.Hosting{}, err
}

func whyUnplaced(metrics *api.AllocationMetric) string {
	var causes []string
	for _, dimension := range slices.Sorted(maps.Keys(metrics.DimensionExhausted)) {
		causes = append(causes, fmt.Sprintf("%s is exhausted on %s", dimension, wire.Count(metrics.DimensionExhausted[dimension], "client")))
	}
	for _, constraint := range slices.Sorted(maps.Keys(metrics.ConstraintFiltered)) {
		causes = append(causes, fmt.Sprintf("%q rules out %s", constraint, wire.Count(metrics.ConstraintFiltered[constraint], "client")))
	}
	causes = append(causes, metrics.QuotaExhausted...)
	return cmp.Or(strings.Join(causes, "; "), "no client there is ready and eligible")
}

func whyEnded(allocations []*api.AllocationListStub) string {
	why := "its allocation is gone"
	for _, allocation := range allocations {
		why = "its allocation is " + allocation.ClientStatus
		for _, task := range allocation.TaskStates {
			for _, event := range task.Events {
				switch event.Type {
				case api.TaskArtifactDownloadFailed, api.TaskDriverFailure, api.TaskSetupFailure, api.TaskTerminated:
					why = event.Type + ": " + strings.TrimRight(event.DisplayMessage, ". \n")
				}
			}
		}
	}
	return why
}
