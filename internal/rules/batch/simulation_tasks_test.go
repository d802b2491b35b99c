package batch_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// This simulation adds a real hub, with its scale controller and function timeout, whose orchestrations run tasks on the same pools.

var callsJob = jobID("h")

const simulatedFunctionTimeout = 5 * time.Second

var orchestratingMix = strings.Fields(`orchestrate exit wait interrupt manage exit repair fault heal orchestrate node exit
	relocate resize repair delete submit`)

func TestSimulatedOrchestrationsGetOneTaskAndOneRightResultForEachCall(t *testing.T) {
	defer takeShareOfSeeds(10)()
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		s.mix = orchestratingMix
		s.addJob(callsJob.Name, simulatedPools[0])
		s.addRealHub(hubSpec(onPool(s.poolFor("")), tasksGoTo(callsJob.Name), func(spec *wire.HubSpec) {
			spec.FunctionTimeout, spec.Workers.IdleTimeout = new(wire.Duration(simulatedFunctionTimeout)), wire.Duration(2*time.Second)
		}))
		t.Repeat(map[string]func(*rapid.T){"step": s.step, "": func(t *rapid.T) {
			s.check(t)
			s.checkCalls(false)
		}})
		s.finishOrchestrations()
	})
}

// orchestrate labels each task with its instance and its place in the list. A task prints its label.
func (s *simulation) orchestrate() {
	id := s.newName("o")
	var inputs []string
	for i := range s.number("calls", 1, 3) {
		inputs = append(inputs, fmt.Sprintf(`{"commandLine": "work", "environmentSettings": [{"name": "LABEL", "value": "%s/%d"}],
			"constraints": {"maxWallClockTime": %q, "retentionTime": "PT20S"}}`, id, i, pick(s, "time limit", "P1D", "PT20S")))
	}
	if pick(s, "with an activity", false, false, true) {
		inputs = append(inputs, hangs)
	}
	s.try(s.hubs.start(id, pick(s, "orchestrator", "once", "retrying"), inputs...))
}

func (s *simulation) manageOrchestration() {
	if ids := sortedKeys(s.hubs.store.Instances); len(ids) > 0 {
		id := pick(s, "instance", ids...)
		if pick(s, "purge", false, true) {
			s.hubs.hub().Purge(id, true)
		} else if err := s.hubs.hub().Terminate(&dt.TerminateRequest{InstanceId: id}); !wire.IsNotFound(err) {
			s.try(err)
		}
	}
}

func (s *simulation) moveCallsJob() { s.try(s.MoveJob(callsJob, wire.PoolInfo{PoolID: s.poolFor("")})) }

// checkCalls compares what is stored: each call in a history has just one task, and each outcome is that of its own task.
// A terminated orchestration has no task that runs within reach, and a purged one has none at all.
func (s *simulation) checkCalls(allOver bool) {
	tasks, results := map[string]int{}, map[string]wire.Result{}
	serial := get(s.JobSerial(callsJob))
	for _, record := range s.store.tasks {
		if record.Job == serial {
			instance, _, _ := strings.Cut(record.Key, "-")
			tasks[instance]++
			results[record.Key] = record.Result
			if record.Result == "" && allOver {
				s.t.Fatalf("task %s is left unfinished", record.Key)
			}
		}
	}
	for id := range s.hubs.store.Instances {
		history, calls := s.hubs.history(id), 0
		outcomes := outcomesIn(history)
		for _, event := range history {
			if event.GetTaskScheduled().GetName() == wire.RunTaskActivity {
				calls++
				s.checkOutcome(fmt.Sprintf("%s/%d", id, event.Id%retryOffset), outcomes[event.Id], results)
			}
		}
		s.equal("the tasks of "+id, tasks[id], calls)
		delete(tasks, id)
	}
	for _, r := range s.agent.alive() {
		instance, _, _ := strings.Cut(r.variable("LABEL"), "/")
		if row, kept := s.hubs.store.Instances[instance]; instance != "" && s.upToDate(r.Node) && (!kept || row.Status == dt.Status_TERMINATED) {
			s.t.Fatalf("task %s runs on, though its orchestration was terminated", r.task())
		}
	}
	s.equal("the tasks of purged orchestrations", tasks, map[string]int{})
}

func (s *simulation) checkOutcome(label string, outcome *dt.Event, results map[string]wire.Result) {
	if done := outcome.GetTaskCompleted(); done != nil {
		var result wire.RunTaskResult
		get(0, json.Unmarshal([]byte(done.Result.GetValue()), &result))
		s.equal("the result of "+label, []any{result.Stdout, results[result.Task]}, []any{label, wire.Success})
	} else if failure := outcome.GetTaskFailed().GetFailure(); failure != nil {
		s.equal("the failure of "+label, []any{failure.ErrorType, results[failure.Properties["task"].GetText()]}, []any{"BatchTaskFailed", wire.Failure})
	}
}

func (s *simulation) finishOrchestrations() {
	for _, fault := range s.Faults() {
		s.try(s.DeleteFault(fault.ID))
	}
	s.makeRoom()
	for range 100 {
		if load := s.hubs.hub().Load(); load.Unfinished+load.Tasks+len(s.workerProcesses()) == 0 {
			s.checkCalls(true)
			s.equal("messages", len(s.hubs.store.Messages), 0)
			return
		}
		s.repair()
		s.enablePools()
		for _, r := range s.agent.alive() {
			if r.job() != workersJob.Name {
				s.exit(r, false)
			}
		}
		s.pass(simulatedFunctionTimeout)
	}
	view, _ := s.hub()
	s.t.Fatalf("the orchestrations never end: %+v, %v", s.hubs.hub().Load(), view.Problems())
}
