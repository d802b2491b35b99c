package batch

import (
	"crypto/hmac"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// NodeTokenPrefix tells a node's credential from the engine's token.
	NodeTokenPrefix = "node."
	nodeIDPrefix    = "node-"
	// unplaceableTimeout is how long new nodes avoid a zone in which one could not be placed.
	unplaceableTimeout = time.Minute
	// neverConnected is the session of a node whose agent ended before it connected. It makes the watchdog replace the node.
	neverConnected = "none"
)

// sizeInZone is a VM size in one zone of a region: the unit for which a cluster may have no room.
type sizeInZone struct{ location, zone, size string }

func (p *pool) sizeIn(zone string) sizeInZone {
	return sizeInZone{p.account.Spec.Location, zone, p.Spec.VMSize}
}

// Hosting is a cluster's status for a node whose agent has yet to connect.
type Hosting struct {
	Error string
	// Unplaced is true while the cluster has no room for the node, and Ended once its agent has ended without connecting.
	Unplaced, Ended bool
}

func (n *node) token(purpose string) string {
	return NodeTokenPrefix + n.ID + "." + sign(n.pool.account.TokenSecret, purpose+n.ID)
}

func (n *node) awaitsAgent() bool { return n.Remote && n.Session == "" && n.Address == "" }

// SetHosting records a cluster's status for a node. A node that cannot be placed moves to another zone if there is one to try.
func (s *State) SetHosting(id string, hosting Hosting) {
	n := s.nodes[id]
	if n == nil || !n.awaitsAgent() || n.hosting == hosting && !hosting.Unplaced {
		return
	}
	n.hosting = hosting
	n.reindex()
	if hosting.Unplaced {
		s.unplaceableUntil[n.pool.sizeIn(n.Zone)] = s.now.Add(unplaceableTimeout)
	}
	if hosting.Ended {
		n.Session = neverConnected
		s.save(n)
	}
	s.staleSizes.add(n.pool)
}

// avoidZoneIfAllLost keeps replacements out of a zone in which all the pool's nodes are lost, since a cluster may be slow to notice.
func (s *State) avoidZoneIfAllLost(lost *node) {
	if !lost.Remote {
		return
	}
	for _, n := range lost.pool.nodes {
		if n.Zone == lost.Zone && !n.Lost {
			return
		}
	}
	s.unplaceableUntil[lost.pool.sizeIn(lost.Zone)] = s.now.Add(unplaceableTimeout)
}

// hostingErrors lists each distinct error that a cluster gives for the pool's nodes, and counts the new nodes that they hold up.
func (p *pool) hostingErrors() (errs []wire.ResizeError, heldUp int) {
	for _, n := range inOrder(p.index.hostingFailed) {
		if n.visibleState() == wire.NodeCreating {
			heldUp++
		}
		if err := (wire.ResizeError{Code: wire.AllocationFailed, Message: n.hosting.Error}); !slices.Contains(errs, err) {
			errs = append(errs, err)
		}
	}
	return errs, heldUp
}

// dropUnprovidedNodes removes the nodes that wait for a cluster which their region no longer names, so that their pools make others.
func (s *State) dropUnprovidedNodes() {
	s.dropNodes(slices.DeleteFunc(inOrder(s.nodes), func(n *node) bool { return !n.awaitsAgent() || s.regionOf(n.pool.account).OnCluster() }))
}

// NodeGrant is what the credential of a node or of a joined machine gives access to.
type NodeGrant struct {
	Host string
	// Machine is the name of the machine whose credential it is, if it is a machine's.
	Machine  string
	Accounts map[wire.AccountID]bool
	Storages map[wire.StorageID]bool
	// DownloadOnly is true of the credential that only downloads the program.
	DownloadOnly bool
}

func (g *NodeGrant) add(a *account) {
	if id := a.Spec.ID(); !g.Accounts[id] {
		g.Accounts, g.Storages = withKey(g.Accounts, id), withKey(g.Storages, a.storageID())
	}
}

// NodeScope checks an agent's credential. A node's is valid until the node leaves its pool, and a machine's until that is removed.
func (s *State) NodeScope(token string) (NodeGrant, error) {
	if strings.HasPrefix(token, wire.MachineTokenPrefix) {
		return s.machineScope(token)
	}
	id, _, _ := strings.Cut(strings.TrimPrefix(token, NodeTokenPrefix), ".")
	if n := s.nodes[id]; n != nil && n.Remote {
		downloads := hmac.Equal([]byte(token), []byte(n.token("download")))
		if downloads || hmac.Equal([]byte(token), []byte(n.token("agent"))) {
			grant := NodeGrant{Host: id, DownloadOnly: downloads}
			grant.add(n.pool.account)
			return grant, nil
		}
	}
	return NodeGrant{}, wire.Errorf(wire.AuthenticationFailed, "This is not the credential of a node that is in a pool.")
}
