package provider_test

import (
	"fmt"
	"testing"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAHubsDataSourceShowsItsWorkersQueuesInstancesAndCache(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	hub := w.Tenant(t).NewHub(wire.HubSpec{HubSettings: wire.HubSettings{Profile: wire.Netherite, PartitionCount: new(2), MaxActivities: new(1)}})
	testbed.ServeSums(t, hub.HubConn, 0) // It holds the first activity, and the others queue.
	for i := range 3 {
		must(hub.StartInstance(t.Context(), &dt.StartRequest{Name: "sum", InstanceId: fmt.Sprint(i)}))
	}
	hub.Await("has a queue", func(view *wire.Hub) bool { return view.Load.Activities.Length == 2 })
	must(hub.RaiseEvent(t.Context(), &dt.EventSent{InstanceId: "0", Name: "again"}))
	load := hub.Await("has used its cache", func(view *wire.Hub) bool {
		return view.Load.CacheHits > 0 && view.Load.Instances.Length+view.Load.Workers[0].Orchestrators == 0
	}).Load
	w.Configure(`
data "batchhub_task_hub" "main" { id = %q }
locals { hub = data.batchhub_task_hub.main }
output "workers" { value = [for worker in local.hub.connected_workers : [worker.managed, worker.activities, worker.orchestrators]] }
output "owners" { value = [for owner in local.hub.partition_owners : owner == local.hub.connected_workers[0].id] }
output "managed" { value = [local.hub.target_workers, local.hub.running_workers, local.hub.scale_decisions, local.hub.worker_problems] }
output "queues" { value = [local.hub.instance_queue.length, local.hub.activity_queue.length > 1, local.hub.activity_queue.wait_seconds > 0] }
output "instances" { value = [local.hub.instance_counts.running, local.hub.unfinished_instances] }
output "cache" { value = [local.hub.cache_hits, local.hub.cache_misses, local.hub.cache_bytes > 0] }`, hub.ID)
	w.Apply().Succeeds()
	equal(t, "the hub", outputs(w, "workers", "owners", "managed", "queues", "instances"), "[[false 1 0]] [true true] [0 0 [] []] [0 true true] [3 3]")
	equal(t, "its cache", outputs(w, "cache"), fmt.Sprintf("[%d %d true]", load.CacheHits, load.CacheMisses))
}

func TestAFailoversDataSourceWaitsForASideAndShowsTheSwitch(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	const status = `
data "batchhub_failover" "main" {
  id              = batchhub_failover.main.id
  wait_for_active = "standby"
  timeouts        = { read = %q }
}
locals { pair = data.batchhub_failover.main }
output "pair" { value = [local.pair.active, local.pair.primary_reachable, local.pair.failed_over_at != null, local.pair.duplicate_task_names] }`
	w.Configure(pairedJobs, "", `automatic_after = "1s"`, fmt.Sprintf(status, "1s"))
	w.Apply().Fails("the standby of failover pair to be active")

	w.Configure(pairedJobs, "", `automatic_after = "1s"`, fmt.Sprintf(status, "2m"))
	loseRegion(t, w.Site, "westeurope")
	w.Apply().Succeeds()
	equal(t, "the failover", outputs(w, "pair"), "[standby false true []]")
}
