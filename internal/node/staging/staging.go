// Package staging moves files between storage and a node: packages, resource
// files, output files, checkpoints and logs. Nothing is held in memory whole.
package staging

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
)

const (
	// transfersAtOnce is how many files of one container or pattern move together.
	transfersAtOnce = 4
	// installsAtOnce keeps a pool of a thousand nodes from fetching its package a thousand times at once.
	installsAtOnce = 8
)

// Service is what the nodes of one agent share.
type Service struct {
	locate   client.Locator
	engine   *client.Client
	web      *http.Client
	installs chan struct{}
	// patience is how long transient faults are retried.
	patience time.Duration
}

// New does not connect yet.
func New(locate client.Locator) *Service {
	return &Service{
		// The client makes one try, since only a node knows when it may make another.
		locate: locate, engine: client.New(locate, 0), web: newWebClient(),
		installs: make(chan struct{}, installsAtOnce), patience: client.DefaultRetryTimeout,
	}
}

// AwaitRoom repeats a step for as long as the machine lacks the room for it.
type AwaitRoom func(ctx context.Context, step func() error) error

// Node is one node's way to storage.
type Node struct {
	*Service
	root      string
	awaitRoom AwaitRoom

	mu sync.Mutex
	// line ends when the node is cut off. mended is not nil while it is.
	line   context.Context
	cut    context.CancelFunc
	mended chan struct{}
	// installing holds a turn for each package's content.
	installing map[string]chan struct{}
}

// Node serves the node whose files are in root.
func (s *Service) Node(root string, awaitRoom AwaitRoom) *Node {
	n := &Node{Service: s, root: root, awaitRoom: awaitRoom, installing: map[string]chan struct{}{}}
	n.line, n.cut = context.WithCancel(context.Background())
	return n
}

// SetCutOff ends the node's transfers, or lets them begin again.
func (n *Node) SetCutOff(cutOff bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case cutOff && n.mended == nil:
		n.cut()
		n.mended = make(chan struct{})
	case !cutOff && n.mended != nil:
		close(n.mended)
		n.line, n.cut = context.WithCancel(context.Background())
		n.mended = nil
	}
}

func (n *Node) isCutOff() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.mended != nil
}

// awaitLine waits until the node is not cut off, and gives a context that ends when it next is.
func (n *Node) awaitLine(ctx context.Context) (context.Context, error) {
	for ctx.Err() == nil {
		n.mu.Lock()
		line, mended := n.line, n.mended
		n.mu.Unlock()
		if mended == nil {
			return line, nil
		}
		select {
		case <-mended:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// takeTurn waits for a place in turns, and holds it during step.
func takeTurn(ctx context.Context, turns chan struct{}, step func() error) error {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
		return step()
	case <-ctx.Done():
		return ctx.Err()
	}
}
