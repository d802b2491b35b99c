package batch

import (
	"cmp"
	"maps"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// feed leads from a producer to one of its consumers.
type feed struct {
	from, to *stage
	producer wire.Producer
	byItem   bool
	// linked is true while the producer exists, in the version that the consumer names. settled adds that its outputs are final.
	linked, settled bool
	// outputs is what the feed has added to the consumer's sharedInputs.
	outputs wire.Fingerprint
}

func (f *feed) blocks() bool { return !f.linked || !f.byItem && !f.settled }

func (st *stage) consumersInOrder() []*feed {
	return slices.SortedFunc(maps.Keys(st.consumers), func(a, b *feed) int { return cmp.Compare(st.consumers[a], st.consumers[b]) })
}

func (s *State) connectFeed(to *stage, producer wire.Producer, byItem bool) *feed {
	f := &feed{from: to.job.account.stageAt(to.job.producerKey(producer)), to: to, producer: producer, byItem: byItem}
	s.feedsMade++
	f.from.consumers[f] = s.feedsMade
	to.feeds = append(to.feeds, f)
	f.count(+1)
	if f.from.key.job != to.key.job {
		to.job.fedByOtherJobs[to.key.name] = to
	}
	if f.from.job == nil {
		s.enlistProducer(to.job.account, f.from.key)
	} else if len(f.from.consumers) == 1 && f.from.countUnrecorded() > 0 {
		s.reviewAll(f.from)
	}
	s.refreshFeed(f)
	return f
}

// enlistProducer makes a stage of a single task that gets its first consumer, if there is such a task.
func (s *State) enlistProducer(a *account, key stageKey) {
	if j := a.jobs[key.job]; j != nil && j.hasTask(key.name) {
		s.declareTaskStage(s.mustLoadTasks(j, []string{key.name})[0])
	}
}

func (s *State) disconnectFeeds(st *stage) {
	for _, f := range st.feeds {
		delete(st.job.fedByOtherJobs, st.key.name)
		f.count(-1)
		delete(f.from.consumers, f)
		if len(f.from.stuck) > 0 {
			s.reviewAll(f.from) // It may have had to run again for this consumer alone.
		}
		if f.from != st {
			st.job.account.dropStageIfUnused(f.from)
		}
	}
	st.feeds, st.itemFeed = nil, nil
}

// count adds (+1) or removes (-1) a feed in the sums of its consumer.
func (f *feed) count(sign int) {
	if f.blocks() {
		f.to.blockedFeeds += sign
	}
	if !f.settled {
		f.to.unsettledFeeds += sign
	}
	f.to.sharedInputs = f.to.sharedInputs.Plus(f.outputs, sign)
}

func (s *State) refreshConsumers(st *stage) {
	for _, f := range st.consumersInOrder() {
		s.refreshFeed(f)
	}
}

// refreshFeed passes a producer's state on to one consumer. That a stage may change is passed all
// the way down at once, so that no task starts from a mix of old and new outputs.
func (s *State) refreshFeed(f *feed) {
	before, from, to := *f, f.from, f.to
	f.count(-1)
	f.linked = from.job != nil && (f.producer.Version == "" || f.producer.Version == from.Stage.CurrentVersion()) && (!f.byItem || from.array != nil)
	f.settled = f.linked && from.settled
	f.outputs = wire.Fingerprint{}
	if f.settled && !f.byItem {
		f.outputs = from.outputs()
	}
	f.count(+1)
	if !f.settled {
		s.setSettled(to, false)
	}
	if *f != before {
		s.staleStages.add(to)
		to.job.invalidateDiagnosis()
	}
}

func (s *State) setSettled(st *stage, settled bool) {
	if st.settled != settled {
		st.settled = settled
		s.refreshConsumers(st)
	}
	s.refreshDependency(st.job, st.key.name)
}
