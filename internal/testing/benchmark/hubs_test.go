//go:build clients

package benchmark

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// scenario names a function of testdata/hubs.js.
type scenario struct {
	name, unit     string
	count, workers int
}

var (
	sequence       = scenario{"sequence", "activities/s", 200, 1}
	fanOut         = scenario{"fan-out", "activities/s", 1000, 1}
	fanIn          = scenario{"fan-in", "results/s", 1000, 1}
	events         = scenario{"events", "events/s", 1000, 1}
	counter        = scenario{"counter", "operations/s", 5000, 1}
	orchestrations = scenario{"orchestrations", "orchestrations/s", 1000, 1}
)

// run times the JavaScript SDK against a new hub.
func (s scenario) run(b *testing.B, site *testbed.Site, settings wire.HubSettings) (rate float64) {
	hub := site.Tenant(b).NewHub(wire.HubSpec{HubSettings: settings})
	before, workerSeconds := processorTime(b, site, datadir.Engine), 0.0
	_, err := fmt.Sscan(hub.Node(nil, "testdata/hubs.js", s.name, strconv.Itoa(s.count), strconv.Itoa(s.workers)).Succeeds(), &rate, &workerSeconds)
	testbed.Must(b, err)
	report(b, rate, s.unit)
	report(b, (processorTime(b, site, datadir.Engine)-before).Seconds()/workerSeconds, "of-worker-cpu")
	return rate
}

func (s scenario) runAs(b *testing.B, name string, settings wire.HubSettings) {
	b.Run(name, func(b *testing.B) { s.run(b, testbed.NewSite(b), settings) })
}

func BenchmarkHubScenarios(b *testing.B) {
	for _, s := range []scenario{sequence, fanOut, fanIn, events, counter} {
		for _, profile := range []wire.HubProfile{wire.AzureStorage, wire.Netherite, wire.MSSQL} {
			settings := wire.HubSettings{Profile: profile}
			if s == fanIn {
				settings.MaxActivities = &s.count // All are in flight before the clock starts.
			}
			s.runAs(b, s.name+"/"+string(profile), settings)
		}
	}
}

// BenchmarkHubTuning changes one setting of the netherite profile at a time.
func BenchmarkHubTuning(b *testing.B) {
	for _, count := range []int{1, 4, 16} {
		scenario{"slow-orchestrations", "orchestrations/s", 100, 4}.runAs(b, fmt.Sprint("partitions=", count),
			wire.HubSettings{Profile: wire.Netherite, PartitionCount: &count, MaxActivities: new(5)})
	}
	for _, limit := range []int{1, 10, 100} {
		scenario{"orchestrations", "orchestrations/s", 300, 1}.runAs(b, fmt.Sprint("concurrency=", limit),
			wire.HubSettings{Profile: wire.Netherite, MaxActivities: &limit, MaxOrchestrators: &limit})
	}
	for _, size := range []int{1, 50, 5000} {
		scenario{"counter", "operations/s", 2000, 1}.runAs(b, fmt.Sprint("entity-batch=", size),
			wire.HubSettings{Profile: wire.Netherite, MaxEntityBatch: &size})
	}
	for _, enabled := range []bool{false, true} {
		sequence.runAs(b, fmt.Sprint("cache=", enabled), wire.HubSettings{Profile: wire.Netherite, CacheEnabled: &enabled})
	}
}
