package dashboard

import (
	"context"
	"net/http"
	"strconv"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// taskHistory is the latest attempts, oldest first, of the tasks that have had one id.
type taskHistory struct {
	Attempts []wire.Attempt `json:"attempts"`
	// TaskSerial is that of the task that has the id now, or 0 if none has.
	TaskSerial int64 `json:"taskSerial"`
	JobExists  bool  `json:"jobExists"`
}

func (d dashboard) historyOf(ctx context.Context, id wire.TaskID) (taskHistory, error) {
	past, err := d.Engine.JobPast(ctx, id.Job)
	if err != nil {
		return taskHistory{}, err
	}
	attempts, err := past.TaskAttempts(id.Job.String(), []string{id.Name}, pageSize)
	if err != nil && !wire.IsNotFound(err) {
		return taskHistory{}, err
	}
	serial := watch(d, func(s operations) int64 {
		_, serial, _ := s.Task(id) // A task that has gone has none.
		return serial
	})
	return taskHistory{attempts, serial, d.jobExists(id.Job)}, nil
}

type attemptView struct {
	taskHistory
	Attempt wire.Attempt `json:"attempt"`
	Stdout  output       `json:"stdout"`
	Stderr  output       `json:"stderr"`
}

// attempt takes the serial of an attempt that has ended as its "id". It needs neither the task nor the job to exist.
func (d dashboard) attempt(r *http.Request) (any, error) {
	serial, err := strconv.ParseInt(r.URL.Query().Get("id"), 10, 64)
	if err != nil {
		return nil, wire.Errorf(wire.InvalidQueryParameterValue, "The parameter id takes an attempt's serial, which is a whole number.")
	}
	past, err := d.Engine.EndedPast(r.Context())
	if err != nil {
		return nil, err
	}
	attempt, err := past.Attempt(serial)
	if err != nil {
		return nil, err
	}
	job, err := wire.ParseJobID(attempt.Job)
	if err != nil {
		return nil, err
	}
	if !holder(r).Covers(job.Account) { // Naming the account would let serials be tried to learn the others' names.
		return nil, wire.Errorf(wire.PermissionDenied, "This attempt is outside the accounts of token %s. It needs the role viewer in its own.",
			holder(r).Name)
	}
	view := attemptView{Attempt: *attempt, Stdout: outputOf(attempt.Output.Of(wire.StdoutFile)), Stderr: outputOf(attempt.Output.Of(wire.StderrFile))}
	view.Attempt.Output = nil
	view.taskHistory, err = d.historyOf(r.Context(), wire.TaskID{Job: job, Name: attempt.Task})
	return view, err
}
