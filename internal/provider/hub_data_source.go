package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type hubStatusModel struct {
	hubModel
	TargetWorkers    int                  `tfsdk:"target_workers"`
	RunningWorkers   int                  `tfsdk:"running_workers"`
	ConnectedWorkers []connectedModel     `tfsdk:"connected_workers"`
	WorkerProblems   []string             `tfsdk:"worker_problems"`
	ScaleDecisions   []scaleDecisionModel `tfsdk:"scale_decisions"`
	PartitionOwners  []string             `tfsdk:"partition_owners"`
	InstanceQueue    *queueModel          `tfsdk:"instance_queue"`
	ActivityQueue    *queueModel          `tfsdk:"activity_queue"`
	InstanceCounts   map[string]int       `tfsdk:"instance_counts"`
	Unfinished       int                  `tfsdk:"unfinished_instances"`
	Entities         int                  `tfsdk:"entities"`
	CacheHits        int64                `tfsdk:"cache_hits"`
	CacheMisses      int64                `tfsdk:"cache_misses"`
	CacheBytes       int64                `tfsdk:"cache_bytes"`
}

type connectedModel struct {
	ID            string `tfsdk:"id"`
	Managed       bool   `tfsdk:"managed"`
	Draining      bool   `tfsdk:"draining"`
	Activities    int    `tfsdk:"activities"`
	Orchestrators int    `tfsdk:"orchestrators"`
}

type scaleDecisionModel struct {
	Timestamp *string `tfsdk:"timestamp"`
	From      int     `tfsdk:"from"`
	To        int     `tfsdk:"to"`
	Reason    string  `tfsdk:"reason"`
}

type queueModel struct {
	Length      int     `tfsdk:"length"`
	WaitSeconds float64 `tfsdk:"wait_seconds"`
}

var queueAttributes = attributes{
	"length":       {of: types.Int64Type, doc: "How many work items no worker has yet."},
	"wait_seconds": {of: types.Float64Type, doc: "How long the oldest has waited."},
}

var hubDataSource = &dataSourceType[hubStatusModel]{
	name: "task_hub",
	doc:  "A task hub, with its workers, queues and instances as they are now.",
	attributes: hubAttributes.with(attributes{
		"target_workers":  {of: types.Int64Type, doc: "How many managed workers it aims for."},
		"running_workers": {of: types.Int64Type, doc: "How many managed workers run."},
		"worker_problems": {of: stringList, doc: "Why managed workers cannot start, or how the last one crashed."},
		"connected_workers": {doc: "The workers that are connected, managed or not.", list: attributes{
			"id":            {of: types.StringType, doc: "For a managed worker, the name of its task."},
			"managed":       {of: types.BoolType, doc: "False for one that you started."},
			"draining":      {of: types.BoolType, doc: "True once it is given no more work."},
			"activities":    {of: types.Int64Type, doc: "How many activities it holds."},
			"orchestrators": {of: types.Int64Type, doc: "How many orchestrations and entities it holds."},
		}},
		"scale_decisions": {doc: "The latest changes of `target_workers`, oldest first.", list: attributes{
			"timestamp": {of: types.StringType, doc: "When it changed."},
			"from":      {of: types.Int64Type, doc: "The target before."},
			"to":        {of: types.Int64Type, doc: "The target after."},
			"reason":    {of: types.StringType, doc: "Why it changed."},
		}},
		"partition_owners":     {of: stringList, doc: "For each partition, the id of the worker that holds it, or an empty text."},
		"instance_queue":       {object: queueAttributes, doc: "The orchestrations and entities that have something to do."},
		"activity_queue":       {object: queueAttributes, doc: "The activities that are due."},
		"instance_counts":      {of: numberMap, doc: "How many orchestrations are `pending`, `running`, `suspended`, `completed`, `failed` and `terminated`."},
		"unfinished_instances": {of: types.Int64Type, doc: "How many are pending, running or suspended."},
		"entities":             {of: types.Int64Type, doc: "How many entities have a state."},
		"cache_hits":           {of: types.Int64Type, doc: "How often the cache held an instance, since the engine started."},
		"cache_misses":         {of: types.Int64Type, doc: "How often one had to be read from the store."},
		"cache_bytes":          {of: types.Int64Type, doc: "About how much memory the cache takes."},
	}).asOutputs().with(lookUpBy(hubID, "task hub")),
	read: readHubStatus,
}

func readHubStatus(ctx context.Context, c *connection, m *hubStatusModel) error {
	hub, err := c.Hub(ctx, m.id())
	if err != nil {
		return err
	}
	m.fill(hub)
	fleet, load := hub.Fleet, hub.Load
	m.TargetWorkers, m.RunningWorkers, m.WorkerProblems = fleet.Target, fleet.Running, fleet.Problems()
	m.ConnectedWorkers = orEmpty(each(load.Workers, func(w wire.HubWorker) connectedModel {
		return connectedModel{w.ID, w.Managed, w.Draining, w.Activities, w.Orchestrators}
	}))
	m.ScaleDecisions = orEmpty(each(fleet.Decisions, func(d wire.ScaleDecision) scaleDecisionModel {
		return scaleDecisionModel{timestamp(d.At), d.From, d.To, d.Reason}
	}))
	m.PartitionOwners, m.InstanceQueue, m.ActivityQueue = orEmpty(load.PartitionOwners), queueOf(load.Instances), queueOf(load.Activities)
	m.InstanceCounts, m.Unfinished, m.Entities = load.Counts, load.Unfinished, load.Entities
	m.CacheHits, m.CacheMisses, m.CacheBytes = load.CacheHits, load.CacheMisses, load.CacheBytes
	return nil
}

func queueOf(queue wire.Queue) *queueModel {
	return &queueModel{queue.Length, time.Duration(queue.Wait).Seconds()}
}
