// Package mailbox is a queue whose senders never wait.
package mailbox

import (
	"context"
	"sync"
	"time"
)

// Mailbox passes items, in order, to one receiver.
type Mailbox[T any] struct {
	mu            sync.Mutex
	items, urgent []T
	posted        chan struct{}
	// delayed is set while a timer is due to wake the receiver.
	delayed bool
}

// New makes an empty mailbox.
func New[T any]() *Mailbox[T] {
	return &Mailbox[T]{posted: make(chan struct{}, 1)}
}

// Post adds items.
func (m *Mailbox[T]) Post(items ...T) {
	m.mu.Lock()
	m.items = append(m.items, items...)
	m.mu.Unlock()
	m.wake()
}

// PostWithin adds an item, and may leave the receiver asleep for that long, so that it takes more at once.
func (m *Mailbox[T]) PostWithin(delay time.Duration, item T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items = append(m.items, item)
	if !m.delayed {
		m.delayed = true
		time.AfterFunc(delay, func() {
			m.mu.Lock()
			m.delayed = false
			m.mu.Unlock()
			m.wake()
		})
	}
}

// PostUrgent adds an item ahead of all that Post has added.
func (m *Mailbox[T]) PostUrgent(item T) {
	m.mu.Lock()
	m.urgent = append(m.urgent, item)
	m.mu.Unlock()
	m.wake()
}

func (m *Mailbox[T]) wake() {
	select {
	case m.posted <- struct{}{}:
	default:
	}
}

// TakeUrgent removes the urgent items, if there are any.
func (m *Mailbox[T]) TakeUrgent() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.urgent
	m.urgent = nil
	return taken
}

// Take waits for an item, and removes the urgent ones and up to limit of the others.
func (m *Mailbox[T]) Take(ctx context.Context, limit int) ([]T, error) {
	for {
		m.mu.Lock()
		n := min(len(m.items), limit)
		taken := m.items[:n:n]
		m.items = m.items[n:]
		if len(m.items) == 0 {
			m.items = nil
		}
		if m.urgent != nil {
			taken, m.urgent = append(m.urgent, taken...), nil
		}
		m.mu.Unlock()
		if len(taken) > 0 {
			return taken, nil
		}
		select {
		case <-m.posted:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
