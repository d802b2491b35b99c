package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/tally"
)

// No series names a job: there may be thousands, and Prometheus reserves the label "job".
// Counters are by account, so that the requeues of a pool's replacement do not vanish with the pool.
var (
	engineInfo      = series("engine_info", "Always 1, with the engine's version.", "version")
	engineAccepting = series("engine_accepting_calls", "0 while the engine cannot write to its database, or is shutting down.")
	commitSeconds   = series("commit_duration_seconds", "Time taken to write a group of changes and sync it.")
	faultsInForce   = series("faults_in_force", "Staged faults that have not ended.")
	machineOnline   = series("machine_online", "1 while a joined machine is connected and heard.", "location", "zone", "machine")

	nodes       = ofAccount("nodes", "Nodes by state.", "pool", "zone", "state")
	usableNodes = ofAccount("usable_nodes", "Nodes that can take tasks.", "pool")
	targetNodes = ofAccount("target_nodes", "Nodes that the pool should have, dedicated and spot.", "pool")

	tasks     = ofAccount("tasks", "Tasks by state, under the pool of their job.", "pool", "state")
	queueAge  = ofAccount("task_queue_age_seconds", "The longest that a job's next task has been queued.", "pool")
	attempts  = ofAccount("task_attempts_total", "Attempts that have ended.", "outcome")
	requeues  = ofAccount("task_requeues_total", "Attempts that were interrupted and queued again.", "cause")
	queueWait = ofAccount("task_queue_wait_seconds", "Time from being queued to starting, for each attempt.")

	hubWorkers   = ofAccount("hub_workers", "Workers that are connected, managed or not.", "hub")
	hubTarget    = ofAccount("hub_target_workers", "Managed workers that the hub should have.", "hub")
	hubLength    = ofAccount("hub_queue_length", "Work items that no worker has yet.", "hub", "queue")
	hubWait      = ofAccount("hub_queue_wait_seconds", "Age of the oldest work item in the queue.", "hub", "queue")
	hubInstances = ofAccount("hub_instances", "Orchestrations by status.", "hub", "status")

	failoverLag       = series("failover_replication_lag_seconds", "Time since the two jobs were last in step.", "failover")
	failoverOnStandby = series("failover_standby_active", "1 while the standby is the active side.", "failover")
	failoverReachable = series("failover_primary_reachable", "1 while the primary answers.", "failover")
	storageLag        = series("storage_replication_lag_seconds", "Age of the oldest change that a GRS copy lacks.", "location", "storage_account")
	storagePending    = series("storage_replication_pending_blobs", "Blobs whose change a GRS copy lacks.", "location", "storage_account")
)

func series(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("batchhub_"+name, help, labels, nil)
}

func ofAccount(name, help string, labels ...string) *prometheus.Desc {
	return series(name, help, append([]string{"location", "account"}, labels...)...)
}

func (out scrape) faults(faults []wire.Fault) {
	count := 0.0
	for _, fault := range faults {
		if fault.InForce {
			count++
		}
	}
	out.gauge(faultsInForce, count)
}

// nodes gives every state of each zone that has a node, so that a count falls to 0 rather than vanishing.
func (out scrape) nodes(a *batch.AccountSummary) {
	for _, pool := range a.Pools {
		out.gauge(usableNodes, float64(pool.Usable), a.ID.Location, a.ID.Name, pool.Name)
		out.gauge(targetNodes, float64(pool.Target), a.ID.Location, a.ID.Name, pool.Name)
		zones := map[string]map[wire.NodeState]float64{}
		for _, node := range pool.Nodes {
			if zones[node.Zone] == nil {
				zones[node.Zone] = map[wire.NodeState]float64{}
			}
			zones[node.Zone][node.State]++
		}
		for zone, counts := range zones {
			for state := range wire.NodeCountNames {
				out.gauge(nodes, counts[state], a.ID.Location, a.ID.Name, pool.Name, zone, string(state))
			}
		}
	}
}

func (out scrape) tasks(a *batch.AccountSummary) {
	counts, waits := map[string]wire.TaskCounts{}, map[string]time.Duration{}
	for _, pool := range a.Pools {
		counts[pool.Name] = wire.TaskCounts{}
	}
	for _, job := range a.Jobs {
		counts[job.Pool] = counts[job.Pool].Plus(job.Counts)
		waits[job.Pool] = max(waits[job.Pool], job.Wait)
	}
	for pool, c := range counts {
		for state, count := range map[string]int{"queued": c.Active, "running": c.Running, "succeeded": c.Succeeded, "failed": c.Failed} {
			out.gauge(tasks, float64(count), a.ID.Location, a.ID.Name, pool, state)
		}
		out.gauge(queueAge, waits[pool].Seconds(), a.ID.Location, a.ID.Name, pool)
	}
	for outcome, count := range a.Tally.Ended {
		out.counter(attempts, count, a.ID.Location, a.ID.Name, history.OutcomeNames[outcome])
	}
	for cause, count := range a.Tally.Requeues {
		out.counter(requeues, count, a.ID.Location, a.ID.Name, tally.CauseNames[cause])
	}
	out.histogram(queueWait, a.Tally.Waits, a.ID.Location, a.ID.Name)
}

func (out scrape) hub(h *engine.HubSummary) {
	labels := func(more ...string) []string {
		return append([]string{h.ID.Account.Location, h.ID.Account.Name, h.ID.Name}, more...)
	}
	out.gauge(hubWorkers, float64(len(h.Load.Workers)), labels()...)
	out.gauge(hubTarget, float64(h.Fleet.Target), labels()...)
	for name, queue := range map[string]wire.Queue{"instance": h.Load.Instances, "activity": h.Load.Activities} {
		out.gauge(hubLength, float64(queue.Length), labels(name)...)
		out.gauge(hubWait, time.Duration(queue.Wait).Seconds(), labels(name)...)
	}
	for status, count := range h.Load.Counts {
		out.gauge(hubInstances, float64(count), labels(status)...)
	}
}
