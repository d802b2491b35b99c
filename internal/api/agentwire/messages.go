// Package agentwire holds the messages between an engine and its agents.
package agentwire

import (
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// An agent dials Path and keeps one WebSocket open. Each message is a
// JSON array: Reports from the agent, beginning with a Hello, and Commands
// from the engine. Any message can be lost with the connection, so each is
// safe to repeat, and a Hello lets the engine send again what is missing.
const (
	Path = wire.AdminPrefix + "/agent"
	// ProgramPath serves the batchhub program, for a cluster to run as an agent.
	ProgramPath = wire.AdminPrefix + "/program"
	// MessageLimit bounds one message, in bytes.
	MessageLimit = 256 << 20
	// BatchSize is the size, in bytes, at which a message takes no more commands or reports.
	BatchSize = 1 << 20
	// BatchLimit bounds how many commands or reports one message holds.
	BatchLimit = 64
	// FileChunkSize bounds one read of a node's file, in bytes.
	FileChunkSize = 1 << 20
	// LongestWaitInBacklog has an agent give back runs that are stuck behind long ones. It also bounds what a node starts while cut off unawares.
	LongestWaitInBacklog = time.Second
)

// Command has exactly one field set, but for KillGrace.
type Command struct {
	StartNode  *StartNode `json:"startNode,omitempty"`
	RemoveNode string     `json:"removeNode,omitempty"`
	Run        *Run       `json:"run,omitempty"`
	// Stop kills a run's processes, or what a finished one left running. Its result still follows.
	Stop int64 `json:"stop,omitempty"`
	// KillGrace may go with a Stop, and replaces the run's.
	KillGrace *wire.Duration `json:"killGrace,omitempty"`
	// Forget says that a run's result is on disk. Until then the agent keeps it.
	Forget int64 `json:"forget,omitempty"`
	// Withdraw is answered with a Withdrawn, even if the node holds none of those runs.
	Withdraw *Withdrawal  `json:"withdraw,omitempty"`
	Retain   *Retain      `json:"retain,omitempty"`
	Read     *FileRequest `json:"read,omitempty"`
	Pace     *Pace        `json:"pace,omitempty"`
	Impair   *Impair      `json:"impair,omitempty"`
	Exit     bool         `json:"exit,omitempty"`
}

// StartNode boots a node. If the node is in another boot, all its processes are killed first.
type StartNode struct {
	Node string `json:"node"`
	Boot int64  `json:"boot"`
	// Wipe removes the node's files.
	Wipe bool `json:"wipe,omitempty"`
	// Staging holds the packages to install before the node has started.
	Staging *Staging `json:"staging,omitempty"`
	Sandbox *Sandbox `json:"sandbox,omitempty"`
	Images  *Images  `json:"images,omitempty"`
}

// Pace says how to send heartbeats.
type Pace struct {
	Interval wire.Duration `json:"interval"`
	// Meter asks for each node's Usage.
	Meter bool `json:"meter,omitempty"`
}

// Impair lists every node that a staged fault holds. Each that it no longer lists answers with a NodeHello.
type Impair struct {
	Nodes map[string]wire.Impairment `json:"nodes"`
}

// Run is one attempt at a task or a start task.
type Run struct {
	ID   int64  `json:"id"`
	Node string `json:"node"`
	// Dir is relative to the node's root.
	Dir         string           `json:"dir"`
	Args        []string         `json:"args"`
	Environment []wire.NameValue `json:"environment"`
	Retention   wire.Duration    `json:"retention"`
	// Secrets are the values to mask in what the run prints.
	Secrets []string `json:"secrets,omitempty"`
	// KeepChildren lets background processes live as long as the node.
	KeepChildren bool `json:"keepChildren,omitempty"`
	// KeepChildrenUntilForgotten lets them live until the run's Forget.
	KeepChildrenUntilForgotten bool `json:"keepChildrenUntilForgotten,omitempty"`
	// Grace, if set, makes a Stop send SIGTERM to the program's process group, and kill only that long after.
	Grace wire.Duration `json:"grace,omitempty"`
	// KillGrace does the same for every process of the run, each of which has that long even if the program ends sooner.
	KillGrace wire.Duration `json:"killGrace,omitempty"`
	// Dirs are more variables, whose values are relative to the node's root.
	Dirs      []wire.NameValue `json:"dirs,omitempty"`
	Staging   *Staging         `json:"staging,omitempty"`
	Resources wire.Resources   `json:"resources,omitzero"`
	// Container allows empty Args.
	Container *Container `json:"container,omitempty"`
	// Shape is zero unless the run may have a successor, or be one.
	Shape Shape `json:"shape,omitzero"`
	// Ahead puts the run in its node's backlog, from which it starts only as a successor. It is never sent twice.
	// An agent empties a backlog when its node halts or is impaired, and when the connection ends.
	Ahead bool `json:"ahead,omitempty"`
}

// Shape is a run's job, by its serial, and the slots that it takes.
type Shape struct {
	Job   int64 `json:"job"`
	Slots int   `json:"slots"`
}

// MaySucceed reports whether the run may take the slots and resources that another has left.
func (r *Run) MaySucceed(ended *Run) bool {
	return r.Shape == ended.Shape && r.Resources == ended.Resources
}

// Withdrawal stands for the runs of a node's backlog, up to an id, that have not started and now never will.
type Withdrawal struct {
	Node    string `json:"node"`
	Through int64  `json:"through"`
}

// Retain sets when a directory is removed from nodes. The zero time is at once.
type Retain struct {
	Nodes []string  `json:"nodes"`
	Dir   string    `json:"dir"`
	Until time.Time `json:"until,omitzero"`
}

// FileRequest asks for part of a file, unless it has List, Delete, Logs or Clean.
type FileRequest struct {
	ID   int64  `json:"id"`
	Node string `json:"node"`
	// Path may not lead outside Dir, which is relative to the node's root.
	Dir    string `json:"dir"`
	Path   string `json:"path"`
	Offset int64  `json:"offset"`
	Length int    `json:"length"`
	// List asks for what is in the directory at Path.
	List      *FilePage     `json:"list,omitempty"`
	Delete    bool          `json:"delete,omitempty"`
	Recursive bool          `json:"recursive,omitempty"`
	Logs      *LogRequest   `json:"logs,omitempty"`
	Clean     *CleanRequest `json:"clean,omitempty"`
}

// CleanRequest removes the task directories under Dir, which is a task's, a job's or "workitems", and kills what their
// tasks left running. It spares those that a run is using, and those of the preparation and coordination commands
// that the engine has not yet released with a Retain. The answer comes once the space is free. Its Entries name each
// directory, relative to the node's root, with the bytes that it took. More than CleanEntryLimit are summed by
// job, or if those are too many as well, under "workitems".
type CleanRequest struct {
	// DryRun gives the same answer, and changes nothing.
	DryRun bool `json:"dryRun,omitempty"`
}

// CleanEntryLimit bounds the Entries that answer a CleanRequest.
const CleanEntryLimit = 1000

// FilePage asks for up to Size names, from the one that follows After.
type FilePage struct {
	After string `json:"after,omitempty"`
	Size  int    `json:"size"`
}

// LogRequest has a node save its logs under Directory.
type LogRequest struct {
	wire.LogUpload
	// Storage is the account's storage account, if it has one.
	Storage   wire.StorageID `json:"storage,omitzero"`
	Directory string         `json:"directory"`
}

// Report has exactly one field set.
type Report struct {
	Hello       *Hello       `json:"hello,omitempty"`
	NodeHello   *NodeHello   `json:"nodeHello,omitempty"`
	Heartbeat   *Heartbeat   `json:"heartbeat,omitempty"`
	NodeStarted *NodeStarted `json:"nodeStarted,omitempty"`
	Result      *RunResult   `json:"result,omitempty"`
	Withdrawn   *Withdrawal  `json:"withdrawn,omitempty"`
	File        *FileChunk   `json:"file,omitempty"`
}

// Hello lists all that an agent holds.
type Hello struct {
	// Host and Address are not sent. The engine takes them from the agent's credential and its connection.
	Host    string `json:"-"`
	Address string `json:"-"`
	// Session is new for each agent process.
	Session      string       `json:"session"`
	Protocol     int          `json:"protocol"`
	Capabilities []Capability `json:"capabilities"`
	// Nodes includes those that an earlier agent left on disk, and none that is impaired.
	Nodes []NodeHello `json:"nodes"`
}

// NodeHello lists what a node holds, after a time in which messages may have been lost. Its results follow.
type NodeHello struct {
	Node string `json:"node"`
	// Boot is 0 for a node that is down.
	Boot int64   `json:"boot,omitempty"`
	Runs []int64 `json:"runs,omitempty"`
}

// Heartbeat names the nodes that are up.
type Heartbeat struct {
	Nodes []string `json:"nodes"`
	// Evicted names the spot nodes that the platform has taken back.
	Evicted []string         `json:"evicted,omitempty"`
	Usage   map[string]Usage `json:"usage,omitempty"`
}

// Usage is what a node's tasks take of the machine.
type Usage struct {
	// CPUSeconds is the total since the node booted.
	CPUSeconds  float64 `json:"cpuSeconds"`
	MemoryBytes int64   `json:"memoryBytes"`
}

// NodeStarted answers a StartNode.
type NodeStarted struct {
	Node  string `json:"node"`
	Boot  int64  `json:"boot"`
	Error string `json:"error,omitempty"`
	// Code names the cause, if that is a package, an image or the sandbox.
	Code string `json:"code,omitempty"`
	wire.NodeAbilities
}

// RunResult is how a run ended.
type RunResult struct {
	Run      int64 `json:"run"`
	ExitCode int   `json:"exitCode"`
	// Signal names the signal that ended the program itself, such as SIGKILL. ExitCode is then 128 and its number.
	Signal string `json:"signal,omitempty"`
	// Stopped is false for a process that ended by itself before a Stop reached it.
	Stopped bool `json:"stopped,omitempty"`
	// AwaitedRoom is set if it was stopped before its program began, while the machine had no room for it.
	AwaitedRoom bool `json:"awaitedRoom,omitempty"`
	// Failure is set when the process could not be started.
	Failure *wire.FailureInfo `json:"failure,omitempty"`
	// Exceeded is set when it passed one of its Resources. ExitCode is then KilledExitCode, so it is retried as any that exits so.
	Exceeded  *wire.FailureInfo   `json:"exceeded,omitempty"`
	Container *wire.ContainerInfo `json:"container,omitempty"`
	// UploadFailure is set when it ran, and an output file could not be uploaded.
	UploadFailure *wire.FailureInfo `json:"uploadFailure,omitempty"`
	// LostInputs is set if it was stopped because outputs of its producers had gone or changed. It has one for each task that made any.
	LostInputs []wire.TaskOutput `json:"lostInputs,omitempty"`
	// Outputs lists those of Uploaded that are known to have arrived, with their hashes.
	Outputs []wire.OutputBlob `json:"outputs,omitempty"`
	// Uploaded lists the output files that went to the account's storage account.
	Uploaded []wire.BlobID      `json:"uploaded,omitempty"`
	Usage    wire.ResourceUsage `json:"effort,omitzero"`
	Output   wire.Output        `json:"output,omitzero"`
	// Started and Ended are by the agent's clock. They enclose the fetching of inputs and the upload of outputs. An older agent sends neither.
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// PeakMemory is the most resident memory, in bytes, that the run's processes held at one time. It is 0 if that is not known.
	PeakMemory int64 `json:"peakMemory,omitempty"`
	// Successor is the run of the backlog that has started in its slots, if one has. Results are sent, and repeated, in the order of their ends.
	Successor int64 `json:"successor,omitempty"`
}

// NodeSilent is the Error of a FileChunk from a node that a fault has taken down or cut off.
const NodeSilent = "the node does not answer"

// FileChunk answers a FileRequest.
type FileChunk struct {
	ID    int64  `json:"id"`
	Error string `json:"error,omitempty"`
	// Code makes Error a whole message. Without it, Error says why the file cannot be had.
	Code wire.Code `json:"code,omitempty"`
	Data []byte    `json:"data,omitempty"`
	FileInfo
	Entries []FileInfo      `json:"entries,omitempty"`
	Logs    *wire.SavedLogs `json:"logs,omitempty"`
	// Cleaned counts the task directories that the Entries of a CleanRequest stand for.
	Cleaned int `json:"cleaned,omitempty"`
}

// FileInfo describes a file or a directory of a node.
type FileInfo struct {
	Name     string    `json:"name,omitempty"`
	IsDir    bool      `json:"isDir,omitempty"`
	Size     int64     `json:"size"`
	Mode     uint32    `json:"mode"`
	Created  time.Time `json:"created,omitzero"`
	Modified time.Time `json:"modified"`
}
