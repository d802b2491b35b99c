package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// firstVersion is the version of work that was declared without one.
const firstVersion = "0"

// Stage is the place of a task or an array in a pipeline. A change to it replaces no task: the engine runs again those whose input files differ.
type Stage struct {
	// Version is new each time that the work is declared in a way that may run any of it.
	Version string `json:"version,omitempty"`
	// InputsFrom names the work whose uploads every task gets.
	InputsFrom []Producer `json:"inputsFrom,omitempty"`
	// ItemsFrom names the array that gives an array its items. Each task gets the uploads of its own item.
	ItemsFrom *Producer `json:"itemsFrom,omitempty"`
	// KeepLastOutput leaves what a replaced task uploaded in storage until its successor has succeeded.
	KeepLastOutput bool `json:"keepLastOutput,omitempty"`
}

// Producers lists all the work that feeds the stage.
func (s *Stage) Producers() []Producer {
	if s.ItemsFrom == nil {
		return s.InputsFrom
	}
	return append(slices.Clip(s.InputsFrom), *s.ItemsFrom)
}

// Fed reports whether any work feeds the stage.
func (s *Stage) Fed() bool { return len(s.InputsFrom) > 0 || s.ItemsFrom != nil }

// CurrentVersion is the version that the stage's consumers must name.
func (s *Stage) CurrentVersion() string { return cmp.Or(s.Version, firstVersion) }

// Producer names a task or an array of the consumer's account.
type Producer struct {
	// Job is empty for the consumer's own job, so that the reference also holds on the other side of a failover.
	Job   string `json:"job,omitempty"`
	Name  string `json:"name"`
	Array bool   `json:"array,omitempty"`
	// Version, unless empty, holds the consumer back while the producer has another. An apply changes the stages one after
	// another, and a consumer that followed the first change at once might have to run again after the second.
	Version string `json:"version,omitempty"`
}

// StageID names a task or an array, which share their names within a job.
type StageID struct {
	Job  JobID
	Name string
}

// Results stands for one version of a task or an array. It is written ID@VERSION.
type Results struct {
	StageID
	Array   bool
	Version string
}

// ID is the id of the task or the array.
func (r Results) ID() string {
	if r.Array {
		return ArrayID(r.StageID).String()
	}
	return TaskID(r.StageID).String()
}

func (r Results) String() string { return r.ID() + "@" + r.Version }

// ParseResults reads the results of a task or an array.
func ParseResults(text string) (Results, error) {
	if id, version, _ := strings.Cut(text, "@"); ValidID(version) {
		if task, err := ParseTaskID(id); err == nil {
			return Results{StageID(task), false, version}, nil
		}
		if array, err := ParseArrayID(id); err == nil {
			return Results{StageID(array), true, version}, nil
		}
	}
	return Results{}, fmt.Errorf("%.200q is not the results of a task or an array; "+
		"write batchhub_task_array.NAME.results or batchhub_task.NAME.results", text)
}

// For names the work as a producer of a consumer in the given job.
func (r Results) For(consumer JobID) Producer {
	p := Producer{Name: r.Name, Array: r.Array, Version: r.Version}
	if !r.Job.Is(consumer) {
		p.Job = r.Job.Name
	}
	return p
}

// Results undoes Results.For.
func (p Producer) Results(consumer JobID) Results {
	consumer.Name = cmp.Or(p.Job, consumer.Name)
	return Results{StageID{consumer, p.Name}, p.Array, cmp.Or(p.Version, firstVersion)}
}

// OutputBlob is a file that a task has uploaded to its account's storage account, whichever that is.
type OutputBlob struct {
	Container string `json:"container"`
	Name      string `json:"name"`
	// SHA256 is empty for what version 0.1.0 uploaded.
	SHA256 string `json:"sha256,omitempty"`
}

// TaskOutput is an OutputBlob with the task that made it.
type TaskOutput struct {
	OutputBlob
	MadeBy
}

// MadeBy names one result of a task, so that a late report of a loss does not undo a later result.
type MadeBy struct {
	Job  string `json:"job"`
	Task string `json:"task"`
	// Result is new each time that the task completes.
	Result int64 `json:"result,omitempty"`
}

// LostOutput is an output that storage no longer has as its task left it.
type LostOutput struct {
	TaskOutput
	// Changed is false for one that has gone.
	Changed bool `json:"changed,omitempty"`
}

// Leftover is a blob that a deleted task or array wrote, and nothing has written since.
type Leftover struct {
	Name   string `json:"name"`
	LeftBy string `json:"leftBy"`
}

// StageStatus is how far a task or an array has come, with all that feeds it.
type StageStatus struct {
	Progress
	Version string `json:"version"`
	// Settled is true once every task has a result that lets others go on, made from its producers' final outputs.
	Settled bool `json:"settled,omitempty"`
	// Storage is where its outputs are. UploadsElsewhere is true if they all go to SAS URLs instead.
	Storage          StorageID `json:"storage,omitzero"`
	UploadsElsewhere bool      `json:"uploadsElsewhere,omitempty"`
	// Consumers counts the tasks and arrays that it feeds.
	Consumers int `json:"consumers,omitempty"`
	// Unrecorded counts the tasks that uploaded files without recording their hashes, as under version 0.1.0. They run again for a consumer.
	Unrecorded int `json:"unrecorded,omitempty"`
	// EndedJob names a job that has ended before it could run all that the stage needs.
	EndedJob string `json:"endedJob,omitempty"`
	// FailedUpstream counts the failed tasks of all that feeds it, or that it waits for.
	// Once nothing can go on, FirstFailed names one of them, or else one of its own.
	FailedUpstream int     `json:"failedUpstream,omitempty"`
	FirstFailed    *MadeBy `json:"firstFailed,omitempty"`
}

// StageRerun asks for tasks to run again, so that a stage can settle.
type StageRerun struct {
	// FailedFor, unless nil, reactivates the tasks of the stage's producers, and of theirs, that failed at least this long ago.
	// It is an age and not a time, since the caller has another clock.
	FailedFor *Duration `json:"failedFor,omitempty"`
	// Own extends FailedFor to the stage's own tasks.
	Own bool `json:"own,omitempty"`
	// Lost names the results whose outputs are to be made again.
	Lost []MadeBy `json:"lost,omitempty"`
}

// Prospect says whether a task that exists would run again under a Stage.
type Prospect string

// The prospects. A task that would be left alone has none.
const (
	// Outdated is a task whose inputs differ from those that it ran with.
	Outdated Prospect = "outdated"
	// Undecided is a task whose inputs are still being made.
	Undecided Prospect = "undecided"
	// Unfinished is a task that has yet to complete.
	Unfinished Prospect = "unfinished"
	// Failed is a task that runs again if something waits for it.
	Failed Prospect = "failed"
)

// TaskProspect is the Prospect of an array's item, or with an empty key that of a single task.
type TaskProspect struct {
	Key      string   `json:"key"`
	Prospect Prospect `json:"prospect"`
}

// InputsUnusable is the code of the failure of a task that cannot be given its producers' outputs.
const InputsUnusable = "InputsUnusable"

// RecordsOutputs reports whether a task uploads to its account's storage account, where the engine keeps track of its files.
func RecordsOutputs(spec *TaskSpec) bool {
	return slices.ContainsFunc(spec.OutputFiles, func(file OutputFile) bool { return file.Destination.Container.Extra.Name != "" })
}
