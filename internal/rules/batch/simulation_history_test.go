package batch_test

import (
	"encoding/json"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// checkHistoryInCommit checks that an attempt is appended in the very commit that ends it, and only once.
func (s *simulation) checkHistoryInCommit(changes *batch.Changes) {
	for _, a := range changes.History.Attempts {
		s.recorded[a.TaskSerial]++
		s.equal("the number of an attempt at "+a.Task, a.Number, s.recorded[a.TaskSerial])
	}
	for _, record := range changes.Tasks {
		var stored struct {
			Attempts int
			Attempt  *struct{}
		}
		s.try(json.Unmarshal(record.Data, &stored))
		if stored.Attempt != nil {
			stored.Attempts--
		}
		s.equal("the ended attempts of "+record.Key+" in the history", s.recorded[record.Serial], stored.Attempts)
	}
}

// checkTaskHistories compares each completed task with its attempts.
func (s *simulation) checkTaskHistories() {
	for _, t := range s.tasks {
		info, count := s.task(t.ID).ExecutionInfo, map[string]int{}
		attempts := get(s.jobPast(jobID(t.job)).TaskAttempts(jobID(t.job).String(), []string{t.ID}, 1000))
		for i, a := range attempts {
			endedBeforeRetry := a.Outcome == "failed" && info.ExitCode == nil && t.terminable
			if i < len(attempts)-1 || a.Outcome == "requeued" || endedBeforeRetry {
				count[a.Outcome]++
			} else if a.ExitCode != nil && info.ExitCode != nil {
				s.equal("the last exit code of "+t.ID, *a.ExitCode, *info.ExitCode)
				s.equal("its end", a.Ended.UnixMilli(), info.EndTime.UnixMilli())
			}
		}
		s.equal("the retries, requeues and other early attempts of "+t.ID,
			[]int{count["failed"], count["requeued"], count["succeeded"] + count["terminated"]}, []int{info.RetryCount, info.RequeueCount, 0})
		s.equal("whether "+t.ID+" succeeded", len(attempts) > 0 && attempts[len(attempts)-1].Outcome == "succeeded", info.Result == wire.Success)
	}
}

// checkWholeHistory compares the history with the agent's own account of its processes, once all has been deleted.
func (s *simulation) checkWholeHistory() {
	attempts, nodes := s.store.history.attempts, map[string]wire.Event{}
	for _, entry := range get(s.store.history.Events(history.EventQuery{Kind: wire.NodeEvent})) {
		if _, twice := nodes[entry.ID]; twice {
			s.t.Fatalf("node %s is in the history twice", entry.ID)
		}
		nodes[entry.ID] = entry.Event
	}
	processes := map[int64]*modelRun{}
	for _, r := range s.agent.started {
		if r.task() == "" || r.task() == preparation || r.task() == release || r.coordinates() {
			continue
		}
		// Serials grow, so a run's attempt is the first of its task to end after the run was numbered.
		i := slices.IndexFunc(attempts, func(a history.Attempt) bool {
			return a.Serial > r.ID && a.Task == r.task() && a.JobID == jobID(r.job()).String() && a.NodeID == r.Node && processes[a.Serial] == nil
		})
		superseded := i >= 0 && slices.ContainsFunc(s.orders[r.task()], func(run int64) bool { return r.ID < run && run < attempts[i].Serial })
		switch unheard := i < 0 || r.Ahead && superseded; {
		case unheard && r.Ahead && (s.losesNodes || s.deleted[r.task()]):
			continue
		case unheard:
			s.t.Fatalf("a process of task %s ran on %s, and has no attempt of its own in the history", r.task(), r.Node)
		}
		processes[attempts[i].Serial] = r
	}
	for _, a := range attempts {
		s.checkAttempt(&a, processes[a.Serial], nodes[a.NodeID])
	}
	counted := 0
	for page := 0; page*history.LanesPerPage < len(nodes); page++ {
		for _, lane := range get(s.past().Timeline(history.TimelineQuery{To: s.now.UnixMilli(), Page: int64(page)})).Lanes {
			for _, span := range lane.Spans {
				for _, count := range span.Counts {
					counted += int(count)
				}
			}
		}
	}
	for _, a := range attempts {
		counted -= 1 + len(a.OtherNodes)
	}
	s.equal("the attempts that the timeline has too many", counted, 0)
}

func (s *simulation) checkAttempt(a *history.Attempt, process *modelRun, node wire.Event) {
	if a.Node != node.Serial || a.Zone != node.Zone || a.Start < node.Started.UnixMilli() || a.End > node.Ended.UnixMilli() {
		s.t.Fatalf("attempt %+v lies outside the life of its node, %+v", a, node)
	}
	switch byItself := a.Outcome == history.Succeeded || a.Outcome == history.Failed; {
	case a.Outcome == history.Requeued && a.Cause == history.NoCause && process != nil && !process.result.Stopped:
		s.t.Fatalf("attempt %d at %s was requeued for no cause", a.Number, a.Task)
	case !byItself || a.ExitCode == nil:
	case process == nil && (a.Outcome == history.Succeeded || a.JobID != jobID(multiInstanceJob).String()):
		s.t.Fatalf("attempt %d at %s has an exit code, and no process ran", a.Number, a.Task)
	case process != nil:
		result := process.result
		s.equal("the exit code and the times of an attempt at "+a.Task,
			[]any{*a.ExitCode, false, a.Start, a.End}, []any{result.ExitCode, result.Stopped, result.Started.UnixMilli(), result.Ended.UnixMilli()})
	}
}
