package batch

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// Archive reads back what has been committed. Completed and offloaded tasks, and the items of arrays, live only there.
type Archive interface {
	Task(job int64, key string) ([]byte, error)
	// TasksNamed reads many tasks at once, in any order.
	TasksNamed(job int64, keys []string) ([][]byte, error)
	// ItemPage reads the record that holds a page of an array's items.
	ItemPage(serial int64) ([]byte, error)
}

// Config is what a State needs from its surroundings.
type Config struct {
	Archive Archive
	// Endpoint is the engine's URL.
	Endpoint string
	// Random serves the rand() of autoscale formulas.
	Random func() float64
	// ResidentTasks is how many queued tasks stay whole in memory.
	ResidentTasks int
	// ResidentItemBytes is how much memory the items of arrays may take. ItemsPerPage, unless 0, is how many are stored and read together.
	ResidentItemBytes, ItemsPerPage int
	// BlocksPerArray bounds the blocks that a name is looked for in. Once an array has so many, the tasks that a put adds each get a record.
	BlocksPerArray int
	// SandboxObstacle, if set, says why local nodes can have no sandbox.
	SandboxObstacle string
	// Platform is the engine's system and architecture, such as linux/amd64.
	Platform string
}

// State is everything that is live in one engine.
type State struct {
	config                Config
	now                   time.Time
	serial, durableSerial int64

	catalog   *catalog.Catalog
	regions   map[string]*region
	failovers map[string]*failover
	storages  map[string]*storage
	faults    map[string]*fault
	tokens    tokenIndex
	accounts  map[wire.AccountID]*account
	jobs      map[int64]*job
	nodes     map[string]*node
	attempts  map[int64]*task
	// assignments holds, by run, the tasks in the backlogs of all nodes.
	assignments map[int64]*task
	// startRuns holds the nodes whose start task is running, by run.
	startRuns map[int64]*node
	// prepOrReleaseRuns and subtasks are keyed by run, too.
	prepOrReleaseRuns map[int64]*preparation
	subtasks          map[int64]*task
	hubs              map[int64]*taskHub
	hubUpdates        []wire.HubUpdate
	duePurges         map[int64]*purge
	timers            *btree.BTreeG[*timer]

	// nodesWithFiles gives, by the serial of a job, the nodes that have files of it.
	nodesWithFiles map[int64]map[string]*node
	// queued counts the active tasks of all jobs that are in no block, and offloaded those of them that have left memory.
	queued, offloaded int
	pages             *pageCache

	// agents is keyed by host. outdatedAgents holds those that are connected and wait to be replaced.
	agents, outdatedAgents map[string]*agentLink
	// machines is keyed by the digest of each one's credential.
	machines map[string]*machine
	// replacedSession is the session of the local agent that was last told to exit because it was outdated.
	replacedSession string
	// unplaceableUntil says until when a cluster is assumed to have no room for a size in a zone.
	unplaceableUntil map[sizeInZone]time.Time
	watchdog         watchdog
	journal          journal
	// suspended keeps anything new from starting while the engine shuts down.
	suspended bool
	// startsHeld keeps tasks from starting while the disk is full.
	startsHeld bool
	// merging is set while Merge applies the other job's changes, so that they are not logged to be sent back.
	merging  bool
	everUsed bool
	// justRestored is set from Restore to the end of the first Settle.
	justRestored bool
	// feedsMade numbers the feeds, to keep them in order.
	feedsMade int64
	// endedTasks and anyJobEnded are what TakeTaskEnds has yet to hand over.
	endedTasks  []*task
	anyJobEnded bool
	sweeps      sweepQueue

	// The stale sets: what Settle has yet to look at.
	justCompleted  worklist[*task]
	staleStages    worklist[*stage]
	staleKeptMet   worklist[*prerequisites]
	staleSchedules worklist[*schedule]
	staleHubs      worklist[*taskHub]
	staleAccounts  worklist[*account]
	staleJobs      worklist[*job]
	staleSizes     worklist[*pool]
	staleQueues    worklist[*pool]
	// poolsUnderTarget try to grow again when quota or capacity comes free.
	poolsUnderTarget map[int64]*pool
	// releasing holds the ending jobs that wait for their release tasks.
	releasing     map[int64]*job
	capacityFreed bool
}

// New makes an empty State.
func New(config Config, now time.Time) *State {
	return &State{
		config:            config,
		now:               now,
		catalog:           catalog.Builtin(),
		regions:           map[string]*region{},
		failovers:         map[string]*failover{},
		agents:            map[string]*agentLink{LocalHost: newAgentLink(LocalHost)},
		machines:          map[string]*machine{},
		unplaceableUntil:  map[sizeInZone]time.Time{},
		storages:          map[string]*storage{},
		faults:            map[string]*fault{},
		tokens:            tokenIndex{byDigest: map[string]*namedToken{}, byName: map[string]*namedToken{}},
		accounts:          map[wire.AccountID]*account{},
		jobs:              map[int64]*job{},
		nodes:             map[string]*node{},
		attempts:          map[int64]*task{},
		assignments:       map[int64]*task{},
		startRuns:         map[int64]*node{},
		prepOrReleaseRuns: map[int64]*preparation{},
		subtasks:          map[int64]*task{},
		hubs:              map[int64]*taskHub{},
		duePurges:         map[int64]*purge{},
		releasing:         map[int64]*job{},
		timers:            btree.NewG(btreeDegree, (*timer).before),
		poolsUnderTarget:  map[int64]*pool{},

		nodesWithFiles: map[int64]map[string]*node{},
		outdatedAgents: map[string]*agentLink{},
		pages:          newPageCache(config.ResidentItemBytes, func(serial int64) ([]byte, error) { return config.Archive.ItemPage(serial) }),
	}
}

// Catalog is the regions that accounts may live in.
func (s *State) Catalog() *catalog.Catalog {
	return s.catalog
}

// Empty reports whether there is neither a Batch account nor a storage account.
func (s *State) Empty() bool {
	return len(s.accounts)+len(s.storages) == 0
}

// Idle reports whether it is Empty, and has no region that machines could join.
func (s *State) Idle() bool {
	return s.Empty() && !slices.ContainsFunc(s.catalog.Regions, func(r catalog.Region) bool { return r.OnMachines })
}

// Used reports whether there has been an account since the State was made.
func (s *State) Used() bool {
	return s.everUsed
}

// Settle carries out all that follows from the operations since the last call.
// Schedules come after sizes, so that the last job's auto pool has freed its quota.
// Tasks are placed last, so that they never land on a node that is about to go.
func (s *State) Settle() {
	s.sweepTasks()
	for s.justCompleted.drain(s.applyJobAction) ||
		s.staleStages.drain(s.settleStage) ||
		s.staleKeptMet.drain(s.saveKeptMet) ||
		s.staleJobs.drain(s.settleJob) ||
		s.staleHubs.drain(s.settleHub) ||
		s.staleSizes.drain(s.settleSize) ||
		s.staleSchedules.drain(s.settleSchedule) ||
		s.retryPoolsUnderTarget() ||
		s.staleAccounts.drain(s.settleAccount) ||
		s.replaceIdleAgents() ||
		s.staleQueues.drain(s.dispatch) {
		continue
	}
	s.justRestored = false
}

// nextSerial numbers records, runs and ETags.
// It follows the clock, so that an engine that was given older data never reuses a number that an agent still holds.
func (s *State) nextSerial() int64 {
	s.serial = max(s.serial+1, s.now.UnixMicro())
	return s.serial
}

// reserveSerials is nextSerial, and keeps so many more after that one for the caller.
func (s *State) reserveSerials(more int) int64 {
	serial := s.nextSerial()
	s.serial += int64(more)
	return serial
}

func (s *State) newStamp() wire.Stamp {
	stamp := wire.Stamp{CreationTime: s.now}
	s.updateStamp(&stamp)
	return stamp
}

func (s *State) updateStamp(stamp *wire.Stamp) {
	stamp.ETag = fmt.Sprintf("0x%X", s.nextSerial())
	stamp.LastModified = s.now
}
