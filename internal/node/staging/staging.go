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
	// retryTimeout is how long transient errors are retried.
	retryTimeout time.Duration
}

// New does not connect yet.
func New(locate client.Locator) *Service {
	return &Service{
		// The client makes one try, since only a node knows when it may make another.
		locate: locate, engine: client.New(locate, 0), web: newWebClient(),
		installs: make(chan struct{}, installsAtOnce), retryTimeout: client.DefaultRetryTimeout,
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
	// connected ends when the node is cut off. While it is, reconnected is not nil, and closes when that is over.
	connected   context.Context
	disconnect  context.CancelFunc
	reconnected chan struct{}
	// installing holds a lock for each package, by its SHA-256.
	installing map[string]chan struct{}
}

// Node serves the node whose files are in root.
func (s *Service) Node(root string, awaitRoom AwaitRoom) *Node {
	n := &Node{Service: s, root: root, awaitRoom: awaitRoom, installing: map[string]chan struct{}{}}
	n.connected, n.disconnect = context.WithCancel(context.Background())
	return n
}

// SetCutOff ends the node's transfers, or lets them begin again.
func (n *Node) SetCutOff(cutOff bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case cutOff && n.reconnected == nil:
		n.disconnect()
		n.reconnected = make(chan struct{})
	case !cutOff && n.reconnected != nil:
		close(n.reconnected)
		n.connected, n.disconnect = context.WithCancel(context.Background())
		n.reconnected = nil
	}
}

func (n *Node) isCutOff() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.reconnected != nil
}

// awaitConnected waits until the node is not cut off, and gives a context that ends when it next is.
func (n *Node) awaitConnected(ctx context.Context) (context.Context, error) {
	for ctx.Err() == nil {
		n.mu.Lock()
		connected, reconnected := n.connected, n.reconnected
		n.mu.Unlock()
		if reconnected == nil {
			return connected, nil
		}
		select {
		case <-reconnected:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// withSemaphore waits for a place in a semaphore, and holds it during step.
func withSemaphore(ctx context.Context, semaphore chan struct{}, step func() error) error {
	select {
	case semaphore <- struct{}{}:
		defer func() { <-semaphore }()
		return step()
	case <-ctx.Done():
		return ctx.Err()
	}
}
