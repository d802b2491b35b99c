package wire

import "time"

// PeerPrefix is the prefix of the routes by which a failover works on a job. They accept an account's key.
const PeerPrefix = "/peer/v1"

// PairAction is what a failover does to one of its jobs.
type PairAction string

// The actions. The first three pair a job that is not paired yet, and it is then held.
const (
	// Look only reads the job's status.
	Look PairAction = "look"
	// Hold keeps the job from starting tasks. Running tasks go on.
	Hold PairAction = "hold"
	// Release lets the job start tasks until the next Hold, outage or restart.
	Release PairAction = "release"
	// Unpair ends the pairing, and leaves the job to run its tasks.
	Unpair PairAction = "unpair"
	// UnpairIdle first disables the job if it has unfinished tasks, since the other job has them too.
	UnpairIdle PairAction = "unpairidle"
	// UnpairEmpty first deletes the job's tasks, which were only copies.
	UnpairEmpty PairAction = "unpairempty"
)

// Pairing is a PairAction by one failover.
type Pairing struct {
	// Failover identifies the failover. To unpair, it may be empty.
	Failover string     `json:"failover"`
	Action   PairAction `json:"action"`
	// Alone says that the other job is out of reach, so that what ran there has to run here.
	Alone bool `json:"alone,omitempty"`
}

// PairedJob is the reply to a Pairing.
type PairedJob struct {
	Released   bool       `json:"released"`
	Ended      bool       `json:"ended"`
	Unfinished int        `json:"unfinished"`
	Running    int        `json:"running"`
	Duplicates Duplicates `json:"duplicates"`
	// Obstacle says why the job could start no task if it were released.
	Obstacle string `json:"obstacle,omitempty"`
	// TakesTemplates is false for an engine of version 0.1.0, which can read a Mirror only after Expand.
	TakesTemplates bool `json:"takesTemplates,omitempty"`
}

// Cursor says which of a job's changes have been merged into the other. The zero value asks for everything.
type Cursor struct {
	Epoch  int64 `json:"epoch"`
	Serial int64 `json:"serial"`
}

// Mirror is a page of a job's changes. Merging one is safe to repeat, in either direction.
type Mirror struct {
	Cursor Cursor `json:"cursor"`
	More   bool   `json:"more,omitempty"`
	// Deleted gives, by folded name, the origin of each task or array that was deleted.
	Deleted map[string]time.Time `json:"deleted,omitempty"`
	Arrays  []MirroredArray      `json:"arrays,omitempty"`
	Tasks   []MirroredTask       `json:"tasks,omitempty"`
	// Templates holds, once each, what the tasks with an Item share.
	Templates []TaskSpec `json:"templates,omitempty"`
	// Ended is why the job ended, if it did so as the active side.
	Ended string `json:"ended,omitempty"`
}

// Empty reports whether there is nothing to merge.
func (m *Mirror) Empty() bool {
	return len(m.Deleted)+len(m.Arrays)+len(m.Tasks) == 0 && m.Ended == ""
}

// TemplatesParameter is in the query of a caller that can read a Mirror with Templates.
const TemplatesParameter = "templates"

// Expand makes a page fit for version 0.1.0: it gives every task its whole Spec, and leaves out Templates and what all work records for pipelines.
// What a user has asked for stays, for that engine to refuse.
func (m *Mirror) Expand() {
	for i := range m.Arrays {
		m.Arrays[i].Template.Declared.Stage.Version, m.Arrays[i].Repeat = "", ""
	}
	for i := range m.Tasks {
		m.Tasks[i].Spec.Declared.Stage.Version = ""
		if outcome := m.Tasks[i].Outcome; outcome != nil {
			outcome.Lineage = Lineage{}
		}
		if t := &m.Tasks[i]; t.Item != nil && m.HasTemplateOf(t) {
			spec := t.Item.Apply(m.Templates[t.Template])
			spec.ID, spec.Constraints = t.Spec.ID, t.Spec.Constraints
			t.Spec = spec
			t.Item, t.Template = nil, 0
		}
	}
	m.Templates = nil
}

// HasTemplateOf reports whether a task's Template is one of the page's.
func (m *Mirror) HasTemplateOf(t *MirroredTask) bool {
	return t.Template >= 0 && t.Template < len(m.Templates)
}

// MirroredArray is an array without its tasks.
type MirroredArray struct {
	ArraySpec
	Origin      time.Time `json:"origin"`
	Modified    time.Time `json:"modified"`
	Provisional bool      `json:"provisional,omitempty"`
}

// MirroredTask is a task's definition and how far it has come.
type MirroredTask struct {
	Spec  TaskSpec `json:"spec"`
	Array string   `json:"array,omitempty"`
	// With an Item, Spec has only the id and the constraints, and Template is an index of the page's Templates.
	Item     *Item `json:"item,omitempty"`
	Template int   `json:"template,omitempty"`
	// Origin is when the task was first added, on either side. Home is where, as ACCOUNT/JOB.
	Origin   time.Time `json:"origin"`
	Home     string    `json:"home"`
	Modified time.Time `json:"modified"`
	// Generation counts its reactivations.
	Generation int       `json:"generation,omitempty"`
	KeptMet    []string  `json:"inherited,omitempty"`
	State      TaskState `json:"state"`
	// Earlier lists the blobs of its predecessors that stay until it has succeeded.
	Earlier []BlobID `json:"earlier,omitempty"`
	// Started is true if this side has started it.
	Started bool `json:"started,omitempty"`
	// Pause is set while it waits out its retry backoff.
	Pause *RetryPause `json:"pause,omitempty"`
	// Outcome is set once it has completed.
	Outcome *Outcome `json:"outcome,omitempty"`
}

// Outcome is all that is kept of how a task completed.
type Outcome struct {
	Execution TaskExecution `json:"execution"`
	Satisfies bool          `json:"satisfies,omitempty"`
	Usage     ResourceUsage `json:"effort,omitzero"`
	Uploaded  []BlobID      `json:"uploaded,omitempty"`
	Pool      string        `json:"pool,omitempty"`
	Node      string        `json:"node,omitempty"`
	Zone      string        `json:"zone,omitempty"`
	Output    *Output       `json:"output,omitempty"`
	Lineage
}

// Lineage is what a task of a pipeline ran with, and what it made.
type Lineage struct {
	// Inputs is the fingerprint of the files that its latest attempt got from its producers.
	Inputs Fingerprint `json:"inputs,omitzero"`
	// Outputs lists what that attempt uploaded. Recorded is set once the task has completed, if they are known.
	Outputs  []OutputBlob `json:"outputs,omitempty"`
	Recorded bool         `json:"recorded,omitempty"`
}
