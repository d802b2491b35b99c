package batch

import (
	"github.com/google/btree"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// nodeIndex counts and sorts a pool's nodes as they change, so that one node's change costs no walk over the others.
type nodeIndex struct {
	byState                map[wire.NodeState]int
	byZone, byImage        map[string]int
	usable, starting, lost int
	// staying counts those that are not leaving, by whether they are dedicated.
	staying map[bool]int
	// failed has the oldest first.
	failed *btree.BTreeG[*node]
	// drained holds the idle ones that wait to leave or to restart, and troubled those that a cluster has not started.
	drained, hostingFailed, replaceable map[string]*node
}

// indexEntry is what the index has counted a node as. The zero one is not counted.
type indexEntry struct {
	state                  wire.NodeState
	image                  string
	usable, starting, lost bool
}

func newNodeIndex() nodeIndex {
	return nodeIndex{
		byState: map[wire.NodeState]int{}, byZone: map[string]int{}, byImage: map[string]int{}, staying: map[bool]int{},
		failed:  btree.NewG(btreeDegree, func(a, b *node) bool { return a.Serial < b.Serial }),
		drained: map[string]*node{}, hostingFailed: map[string]*node{}, replaceable: map[string]*node{},
	}
}

// reindex must follow each change to a node that its pool's index depends on.
func (n *node) reindex() {
	index := &n.pool.index
	index.remove(n)
	if n.gone {
		return
	}
	n.indexed = indexEntry{state: n.visibleState(), image: n.ImageVersion}
	switch state := n.indexed.state; {
	case n.usable():
		n.indexed.usable = true
	case state.Starting() && n.hosting.Trouble == "":
		n.indexed.starting = true
	case n.Lost:
		n.indexed.lost = true
	case state == wire.NodeStartTaskFailed || state == wire.NodeUnusable:
		index.failed.ReplaceOrInsert(n)
	}
	index.count(n, 1)
	if len(n.running) == 0 && (n.Leaving != "" || n.Restart != nil) {
		index.drained[n.ID] = n
	}
	if n.hosting.Trouble != "" {
		index.hostingFailed[n.ID] = n
	}
	if n.replaceable() {
		index.replaceable[n.ID] = n
	}
}

func (x *nodeIndex) remove(n *node) {
	x.count(n, -1)
	n.indexed = indexEntry{}
	x.failed.Delete(n)
	delete(x.drained, n.ID)
	delete(x.hostingFailed, n.ID)
	delete(x.replaceable, n.ID)
}

func (x *nodeIndex) count(n *node, change int) {
	entry := n.indexed
	if entry.state == "" {
		return
	}
	addCount(x.byState, entry.state, change)
	addCount(x.byZone, n.Zone, change)
	addCount(x.byImage, entry.image, change)
	if entry.state != wire.NodeLeavingPool {
		x.staying[n.Dedicated] += change
	}
	switch {
	case entry.usable:
		x.usable += change
	case entry.starting:
		x.starting += change
	case entry.lost:
		x.lost += change
	}
}
