package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func secretEnvironment(value string) ([]wire.NameValue, *wire.WriteOnly) {
	return []wire.NameValue{{Name: "PLAIN", Value: "open"}, {Name: "SECRET", Value: value}}, &wire.WriteOnly{Names: []string{"SECRET"}, Version: 1}
}

func withPoolSecret(value string) func(*wire.PoolSpec) {
	return func(spec *wire.PoolSpec) {
		startTask("true")(spec)
		spec.StartTask.EnvironmentSettings, spec.Declared.WriteOnly = secretEnvironment(value)
	}
}

func withJobSecret(value string) func(*wire.JobSpec) {
	return func(spec *wire.JobSpec) {
		spec.CommonEnvironmentSettings, spec.Declared.WriteOnly = secretEnvironment(value)
	}
}

func TestEveryKindOfRunIsToldTheSecretsOfItsPoolAndItsJob(t *testing.T) {
	w := newWorld(t)
	w.addPool(thePool.Name, 1, slots(8), withPoolSecret("pool"))
	w.addJob(theJob.Name, thePool.Name, withJobSecret("job"), withPreparation("true"), withRelease, withManager(nonExclusive))
	w.addTask("a")
	w.must(w.TerminateJob(theJob, ""))
	w.addSchedule(wire.Recurrence{}, withJobSecret("nightly"), withManager(nonExclusive, func(task *wire.JobManagerTask) { task.ID = "scheduled" }))
	w.must(w.AddHub(accountID, hubSpec(func(spec *wire.HubSpec) {
		spec.Workers.Min = 1
		spec.Workers.EnvironmentSettings, spec.Workers.WriteOnly = secretEnvironment("hub")
	}), "key"))
	w.sync()

	got := map[string][]string{}
	for _, run := range w.agent.started {
		got[run.task()] = run.Secrets
	}
	ofJob := []string{"job", "pool"}
	w.equal("secrets", got, map[string][]string{
		"": {"pool"}, preparation: ofJob, manager: ofJob, "a": ofJob, "jobrelease": ofJob,
		"scheduled": {"nightly", "pool"}, w.workerProcesses()[0].task(): {"hub", "pool"},
	})
}
