package batch

import (
	"crypto/hmac"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

const (
	// NodeTokenPrefix tells a node's credential from the engine's token.
	NodeTokenPrefix = "node."
	nodeIDPrefix    = "node-"
	// unplaceableTimeout is how long new nodes avoid a zone in which one could not be placed.
	unplaceableTimeout = time.Minute
	// neverConnected is the session of a node whose agent ended first. It has the watchdog replace the node.
	neverConnected = "none"
)

// sizeInZone is where a cluster may refuse to place a node.
type sizeInZone struct{ location, zone, size string }

func (p *pool) sizeIn(zone string) sizeInZone {
	return sizeInZone{p.account.Spec.Location, zone, p.Spec.VMSize}
}

// Site is a region with a remote fleet, with the nodes that should run there.
type Site struct {
	Fleet wire.Fleet
	Nodes []RemoteNode
}

// RemoteNode is a node that has an agent of its own.
type RemoteNode struct {
	ID, Zone string
	Pool     wire.PoolID
	Size     catalog.VMSize
	// Token opens what the node needs. DownloadToken opens the program alone.
	Token, DownloadToken string
	// Awaited is true until its agent has connected, or ended.
	Awaited bool
}

// Hosting is what a cluster says of a node whose agent has yet to connect.
type Hosting struct {
	Trouble string
	// Unplaced is true while there is no room for it, and Ended once its agent is not coming.
	Unplaced, Ended bool
}

func (n *node) token(purpose string) string {
	return NodeTokenPrefix + n.ID + "." + sign(n.pool.account.TokenSecret, purpose+n.ID)
}

// Sites lists the regions that have a remote fleet.
func (s *State) Sites() []Site {
	var sites []Site
	for _, r := range inOrder(s.regions) {
		if !r.Spec.Kind().Remote() {
			continue
		}
		site := Site{Fleet: r.Spec.Fleet}
		for _, n := range inOrder(s.nodes) {
			if account := n.pool.account.Spec.ID(); n.Remote && account.Location == wire.FoldLocation(r.Spec.Name) {
				site.Nodes = append(site.Nodes, RemoteNode{
					ID: n.ID, Zone: n.Zone, Pool: wire.PoolID{Account: account, Name: n.pool.Spec.ID}, Size: *s.sizeOf(n.pool),
					Token: n.token("agent"), DownloadToken: n.token("download"), Awaited: n.awaitsAgent(),
				})
			}
		}
		sites = append(sites, site)
	}
	return sites
}

func (n *node) awaitsAgent() bool { return n.Remote && n.Session == "" && n.Address == "" }

// Removed reports whether a node has left its pool. It is false of one that is newer than
// the last commit, so that an engine which has been deposed takes none of its successor's for a stray.
func (s *State) Removed(node string) bool {
	serial, err := strconv.ParseInt(strings.TrimPrefix(node, nodeIDPrefix), 36, 64)
	return err == nil && s.nodes[node] == nil && serial <= s.durableSerial
}

// NoteHosting takes in a cluster's word. A node that cannot be placed moves to another zone if there is one to try.
func (s *State) NoteHosting(id string, hosting Hosting) {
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

// avoidZoneIfAllLost keeps replacements out of a zone in which every node of the pool is lost. A cluster may take long to notice.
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

// hostingErrors gives each cause once, and counts the nodes that one holds up.
func (p *pool) hostingErrors() (troubles []wire.ResizeError, held int) {
	for _, n := range inOrder(p.index.hostingFailed) {
		if n.visibleState() == wire.NodeCreating {
			held++
		}
		if trouble := (wire.ResizeError{Code: wire.AllocationFailed, Message: n.hosting.Trouble}); !slices.Contains(troubles, trouble) {
			troubles = append(troubles, trouble)
		}
	}
	return troubles, held
}

// NodeGrant is what a node's credential opens.
type NodeGrant struct {
	Node    string
	Account wire.AccountID
	Storage wire.StorageID
	// DownloadOnly is true of the one that fetches the program.
	DownloadOnly bool
}

// NodeScope checks a node's credential, which ends when the node leaves its pool.
func (s *State) NodeScope(token string) (NodeGrant, error) {
	id, _, _ := strings.Cut(strings.TrimPrefix(token, NodeTokenPrefix), ".")
	if n := s.nodes[id]; n != nil && n.Remote {
		downloads := hmac.Equal([]byte(token), []byte(n.token("download")))
		if a := n.pool.account; downloads || hmac.Equal([]byte(token), []byte(n.token("agent"))) {
			return NodeGrant{Node: id, Account: a.Spec.ID(), Storage: a.storageID(), DownloadOnly: downloads}, nil
		}
	}
	return NodeGrant{}, wire.Errorf(wire.AuthenticationFailed, "This is not the credential of a node that is in a pool.")
}
