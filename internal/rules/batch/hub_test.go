package batch_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

var theHub = wire.HubID{Account: accountID, Name: "Hub"}

type hubOption = func(*wire.HubSpec)

// hubSpec has from 0 to 3 workers on thePool, which run until they are stopped.
func hubSpec(options ...hubOption) wire.HubSpec {
	return with(wire.HubSpec{Name: theHub.Name, Workers: &wire.HubWorkers{
		PoolID: thePool.Name, Program: wire.Program{CommandLine: "serve"}, Max: 3,
		TargetLatency: wire.DefaultTargetLatency, IdleTimeout: wire.DefaultWorkerIdle,
	}}, options)
}

func hubProfile(profile wire.HubProfile) hubOption {
	return func(spec *wire.HubSpec) { spec.Profile = profile }
}

func TestAHubsDefaultsFollowItsProfileAndPlan(t *testing.T) {
	each(t, map[string]string{
		"":                          "azure_storage, 4 partitions, 20 activities, 20 orchestrators, batches of 5000, PT30M, cache false",
		"Netherite":                 "netherite, 12 partitions, 50 activities, 20 orchestrators, batches of 5000, PT30M, cache true",
		"netherite,Consumption":     "netherite, 12 partitions, 20 activities, 5 orchestrators, batches of 50, PT5M, cache true",
		"MSSQL":                     "mssql, 0 partitions, 2 activities, 2 orchestrators, batches of 5000, PT30M, cache false",
		"azure_storage,consumption": "azure_storage, 4 partitions, 10 activities, 5 orchestrators, batches of 50, PT5M, cache false",
	}, func(t *testing.T, want string) {
		_, name, _ := strings.Cut(strings.TrimSuffix(t.Name(), "#00"), "/")
		profile, plan, _ := strings.Cut(name, ",")
		spec, partitions := hubSpec(hubProfile(wire.HubProfile(profile))), 0
		spec.HostingPlan = wire.HostingPlan(plan)
		if problems := append(validate.NormalizeHub(&spec), validate.NormalizeHub(&spec)...); len(problems) > 0 {
			t.Fatal(problems)
		}
		if spec.PartitionCount != nil {
			partitions = *spec.PartitionCount
		}
		got := fmt.Sprintf("%s, %d partitions, %d activities, %d orchestrators, batches of %d, %s, cache %t",
			spec.Profile, partitions, *spec.MaxActivities, *spec.MaxOrchestrators, *spec.MaxEntityBatch, spec.FunctionTimeout, *spec.CacheEnabled)
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestABadHubSettingGivesOneProblemThatNamesIt(t *testing.T) {
	span := func(d time.Duration) *wire.Duration { return new(wire.Duration(d)) }
	type spec = wire.HubSpec
	for _, c := range []struct {
		change            hubOption
		property, message string
	}{
		{func(s *spec) { s.Name = "1st" }, "name", "a letter first"},
		{func(s *spec) { s.Name = strings.Repeat("a", 51) }, "name", "up to 50"},
		{func(s *spec) { s.Profile = "redis" }, "profile", "netherite"},
		{func(s *spec) { s.HostingPlan = "free" }, "hostingPlan", "consumption"},
		{func(s *spec) { s.PartitionCount = new(0) }, "partitionCount", "from 1 to 16"},
		{func(s *spec) { s.PartitionCount = new(17) }, "partitionCount", "from 1 to 16"},
		{func(s *spec) { s.Profile, s.PartitionCount = wire.Netherite, new(33) }, "partitionCount", "from 1 to 32"},
		{func(s *spec) { s.Profile, s.PartitionCount = wire.MSSQL, new(1) }, "partitionCount", "no partitions"},
		{func(s *spec) { s.MaxActivities = new(0) }, "maxConcurrentActivityFunctions", "1"},
		{func(s *spec) { s.MaxOrchestrators = new(-1) }, "maxConcurrentOrchestratorFunctions", "1"},
		{func(s *spec) { s.MaxEntityBatch = new(0) }, "maxEntityOperationBatchSize", "1"},
		{func(s *spec) { s.FunctionTimeout = span(time.Millisecond) }, "functionTimeout", "1s or more"},
		{func(s *spec) { s.HostingPlan, s.FunctionTimeout = wire.Consumption, new(wire.Unlimited) }, "functionTimeout", "to 10m"},
		{func(s *spec) { s.Profile, s.CacheEnabled = wire.MSSQL, new(true) }, "cacheEnabled", "no instance cache"},
		{func(s *spec) { s.Profile, s.CacheIdleTimeout = wire.Netherite, span(time.Second) }, "cacheIdleTimeout", "azure_storage"},
		{func(s *spec) { s.CacheSizeMB = new(1) }, "cacheSizeMB", "netherite"},
		{func(s *spec) { s.Profile, s.CacheSizeMB = wire.Netherite, new(0) }, "cacheSizeMB", "1"},
		{func(s *spec) { s.Workers.PoolID = "a b" }, "workers.poolId", "a b"},
		{func(s *spec) { s.Workers.CommandLine = "" }, "workers.commandLine", ""},
		{func(s *spec) { s.Workers.Min = 4 }, "workers.max", "4"},
		{func(s *spec) { s.Workers.Max = 0 }, "workers.max", "1"},
		{func(s *spec) { s.Workers.RuntimeConcurrency = new(0) }, "workers.runtimeConcurrency", "1"},
		{func(s *spec) { s.Workers.TargetLatency = 0 }, "workers.targetLatency", "10ms"},
		{func(s *spec) { s.Workers.IdleTimeout = wire.Duration(25 * time.Hour) }, "workers.idleTimeout", "10ms"},
	} {
		w := newWorld(t)
		problems := validate.NormalizeHub(new(hubSpec(c.change)))
		if len(problems) != 1 || problems[0].Property() != c.property || !strings.Contains(problems[0].Error(), c.message) {
			t.Errorf("got %v, want one problem of %s with %q", problems, c.property, c.message)
			continue
		}
		w.refused(w.AddHub(accountID, hubSpec(c.change), "key"), problems[0].Code)
	}
}

func TestAHubKeepsItsNameProfileAndPartitions(t *testing.T) {
	w := hubWorld(t, 0)
	shouted := func(spec *wire.HubSpec) { spec.Name = "HUB" }
	w.refused(w.AddHub(accountID, hubSpec(shouted), "other"), wire.HubExists)
	w.refused(w.UpdateHub(accountID, hubSpec(hubProfile(wire.MSSQL))), wire.InvalidPropertyValue)
	w.refused(w.UpdateHub(accountID, hubSpec(func(spec *wire.HubSpec) { spec.PartitionCount = new(5) })), wire.InvalidPropertyValue)
	w.TakeHubUpdates()
	w.updateHub(shouted, func(spec *wire.HubSpec) { spec.MaxActivities = new(7) })
	updates := w.TakeHubUpdates()
	w.equal("updates", []any{len(updates), updates[0].Key, updates[0].Spec.Name, *updates[0].Spec.MaxActivities}, []any{1, "key", "Hub", 7})
	w.restartEngine()
	w.equal("updates after a restart", w.TakeHubUpdates()[0], updates[0])
}
