package batch

import (
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

// jobsPerNodeRecord bounds RetainedUntil, since a node's record is written for every task that it runs.
const jobsPerNodeRecord = 8

// retention is an entry of a node's RetainedUntil that has moved to a record of its own.
type retention struct {
	entity
	Job   int64     `json:"job"`
	Node  string    `json:"node"`
	Until time.Time `json:"until"`
}

func (s *State) linkRetention(j *job, r *retention) {
	s.nodes[r.Node].retentions[j.Serial] = r
	s.indexNodeWithFiles(s.nodes[r.Node], j.Serial)
}

func (s *State) indexNodeWithFiles(n *node, job int64) {
	if s.nodesWithFiles[job] == nil {
		s.nodesWithFiles[job] = map[string]*node{}
	}
	s.nodesWithFiles[job][n.ID] = n
}

// extendRetention records that a node holds files of the task's job, until at least that time.
func (s *State) extendRetention(n *node, t *task, until time.Time) {
	job := t.job.Serial
	if t.job.hub != nil {
		until = s.now // A worker leaves no data that a node should stay for.
	}
	if !until.After(n.RetainedUntil[job]) {
		return
	}
	if _, listed := n.RetainedUntil[job]; !listed && len(n.RetainedUntil) >= jobsPerNodeRecord {
		s.moveRetentionsOut(n)
	}
	if n.RetainedUntil == nil {
		n.RetainedUntil = map[int64]time.Time{}
	}
	n.RetainedUntil[job] = until
	s.indexNodeWithFiles(n, job)
	s.save(n)
}

func (s *State) moveRetentionsOut(n *node) {
	for _, job := range slices.Sorted(maps.Keys(n.RetainedUntil)) {
		r := n.retentions[job]
		if r == nil {
			r = &retention{entity: entity{Serial: s.nextSerial()}, Job: job, Node: n.ID}
			n.retentions[job] = r
		}
		if until := n.RetainedUntil[job]; until.After(r.Until) {
			r.Until = until
			s.save(r)
		}
	}
	n.RetainedUntil = nil
}

func (n *node) dataRetainedUntil() time.Time {
	var last time.Time
	for _, until := range n.RetainedUntil {
		last = latest(last, until)
	}
	for _, r := range n.retentions {
		last = latest(last, r.Until)
	}
	return last
}

func (s *State) forgetFiles(n *node, job int64) {
	if r := n.retentions[job]; r != nil {
		s.erase(r)
	}
	delete(n.retentions, job)
	delete(n.RetainedUntil, job)
	delete(s.nodesWithFiles[job], n.ID)
}

// forgetAllFiles drops all the retention times of a node that is wiped or removed.
func (s *State) forgetAllFiles(n *node) {
	for _, job := range slices.Concat(slices.Sorted(maps.Keys(n.retentions)), slices.Collect(maps.Keys(n.RetainedUntil))) {
		s.forgetFiles(n, job)
	}
}

// removeFilesOf has every node that ran a job's tasks remove the job's directory.
func (s *State) removeFilesOf(j *job) {
	var ids []string
	for _, n := range inOrder(s.nodesWithFiles[j.Serial]) {
		ids = append(ids, n.ID)
		s.forgetFiles(n, j.Serial)
		s.nodeChanged(n)
	}
	delete(s.nodesWithFiles, j.Serial)
	s.sendRetention(ids, j.dir(), time.Time{})
}

func (s *State) sendRetention(nodes []string, dir string, until time.Time) {
	byHost := map[string][]string{}
	for _, id := range nodes {
		byHost[s.HostOf(id)] = append(byHost[s.HostOf(id)], id)
	}
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		agent, command := s.agents[host], agentwire.Command{Retain: &agentwire.Retain{Nodes: byHost[host], Dir: dir, Until: until}}
		if agent.session == "" {
			agent.unsent = append(agent.unsent, command)
		} else {
			s.sendToAgent(agent, command)
		}
	}
}
