package nomad

import (
	"cmp"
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
	// placementKey holds placementOf in a job's metadata.
	placementKey = "batchhub_placement"
)

func (f *Fleet) jobOf(node batch.Agent, checksum string) *api.Job {
	memory := max(leastMemoryMB, node.Size.MemoryMB())
	task := &api.Task{
		Name: "agent", Driver: f.driver(), KillTimeout: new(killTimeout),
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
		NodePool: new(f.settings.NodePool),
		Meta:     map[string]string{"batchhub_pool": node.Pool.String(), placementKey: f.placementOf(node)},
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

func (f *Fleet) driver() string { return cmp.Or(f.settings.Driver, "raw_exec") }

// placementOf sums up the settings that decide which clients can run a node.
func (f *Fleet) placementOf(node batch.Agent) string {
	return fmt.Sprintf("datacenter=%s node_pool=%s driver=%s", f.settings.Datacenter(node.Zone), f.settings.NodePool, f.driver())
}

func (f *Fleet) ended(node batch.Agent, allocations []*api.AllocationListStub) batch.Hosting {
	return batch.Hosting{Ended: true, Error: fmt.Sprintf(
		"A node's agent ended in datacenter %s before it reached the engine: %s.", f.settings.Datacenter(node.Zone), whyEnded(allocations))}
}

// unplaced looks only at the evaluations of the job as it is now.
func (f *Fleet) unplaced(node batch.Agent, job *api.JobListStub, evaluations []*api.Evaluation) batch.Hosting {
	where, remedy := "datacenter "+f.settings.Datacenter(node.Zone), "Add room there, or choose a smaller size."
	if node.Zone == "" {
		where = "any datacenter"
	}
	if f.settings.NodePool != "" {
		where += " of node pool " + f.settings.NodePool
	}
	for _, evaluation := range evaluations {
		metrics := evaluation.FailedTGAllocs[groupName]
		if metrics == nil || evaluation.JobModifyIndex < job.JobModifyIndex {
			continue
		}
		if metrics.NodesEvaluated == 0 {
			remedy = "Start a client there, or check the region's nomad.datacenters and nomad.node_pool."
		}
		return batch.Hosting{Unplaced: true, Error: fmt.Sprintf(
			"Nomad cannot place a %s node in %s: %s. %s", node.Size.Name, where, whyUnplaced(metrics), remedy)}
	}
	return batch.Hosting{}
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
