package batch

import (
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Format 1 kept these lists inside a job's, an array's or a node's record, which was then written whole for each
// change to one of them. They are moved to records of their own when they are first read.

type jobFormat1 struct {
	Contents map[string][]string `json:"contents,omitempty"`
}

type pairingFormat1 struct {
	Deleted map[string]struct {
		Origin time.Time `json:"origin"`
	} `json:"deleted,omitempty"`
}

type nodeFormat1 struct {
	InlineStartTask *wire.StartTask `json:"startTask,omitempty"`
}

func (s *State) convertJob(j *job) {
	for _, contents := range inOrder(j.Contents) {
		s.countContents(j, contents, +1)
		s.save(j)
	}
	j.jobFormat1 = jobFormat1{}
	if j.Pair == nil {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(j.Pair.Deleted)) {
		s.recordDeletion(j, key, j.Pair.Deleted[key].Origin)
		s.save(j)
	}
	j.Pair.pairingFormat1 = pairingFormat1{}
}

// convertArray is for an array whose record has its items. Each of its tasks has a record too, and keeps it.
func (s *State) convertArray(a *array) {
	s.setItems(a, packItems(sortedItems(&a.Spec), s.config.ItemsPerPage))
	s.save(a)
}

func (s *State) convertNode(n *node) {
	if n.InlineStartTask != nil {
		s.setStartTask(n, n.InlineStartTask)
		n.nodeFormat1 = nodeFormat1{}
	}
	if len(n.RetainedUntil) > jobsPerNodeRecord {
		s.moveRetentionsOut(n)
		s.save(n)
	}
}
