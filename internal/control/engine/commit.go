package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

const (
	commitRetryInterval = 500 * time.Millisecond
	// longestSleep bounds how late a deadline is noticed after the machine slept or its clock was set.
	longestSleep = time.Second
)

// changeSet is what one commit writes, and what may be sent after it.
type changeSet struct {
	batch *batch.Changes
	hubs  *hub.Changes
}

// commit is a group of changes that share one sync.
type commit struct {
	done chan struct{}
	err  error
}

func newCommit() *commit {
	return &commit{done: make(chan struct{})}
}

func (c *commit) finish(err error) {
	if c != nil {
		c.err = err
		close(c.done)
	}
}

func (c *commit) wait(ctx context.Context) error {
	if c == nil {
		return nil
	}
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// commitLoop writes whatever gathered while the last write was under way.
func (e *Engine) commitLoop(ctx context.Context) {
	defer close(e.stopped)
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for ctx.Err() == nil {
		select {
		case <-e.wake:
		case <-alarm.C:
		case <-ctx.Done():
		}
		changes, sleep := e.gather()
		alarm.Reset(sleep)
		if changes != nil && e.write(ctx, changes) {
			e.release(changes)
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failWaiters(errClosing())
}

func (e *Engine) gather() (changes *changeSet, sleep time.Duration) {
	e.mu.Lock()
	e.applyAndUnlock(func() {
		if e.hasChanges() {
			changes = &changeSet{e.state.TakeChanges(), e.hubs.TakeChanges()}
			e.writing, e.gathering = e.gathering, newCommit()
		}
		e.alarm = e.nextDeadline(e.now().Add(longestSleep))
		sleep = e.alarm.Sub(e.now())
	})
	return changes, sleep
}

// write tries until it succeeds or the engine stops. Meanwhile tasks that
// run go on, within their limits, and no other starts.
func (e *Engine) write(ctx context.Context, changes *changeSet) bool {
	for failures := 0; ; failures++ {
		err := e.save(context.WithoutCancel(ctx), changes)
		if err == nil {
			return true
		}
		if failures == 0 {
			e.config.Log.Error("cannot write to the database; trying until it works", "error", err)
		}
		e.noteFailedCommit(changes, err)
		select {
		case <-time.After(commitRetryInterval):
		case <-ctx.Done():
			return false
		}
	}
}

// save fails for an engine that may have been deposed, so that it releases nothing, even what needed no write.
func (e *Engine) save(ctx context.Context, changes *changeSet) error {
	if changes.batch.NeedsWrite() || changes.hubs.NeedsWrite() {
		defer e.commitTimes.observeSince(time.Now())
		if err := e.config.Store.Commit(ctx, changes.batch, changes.hubs); err != nil {
			return err
		}
	}
	return e.leads()
}

func (e *Engine) failWaiters(err error) {
	e.writing.finish(err)
	e.gathering.finish(err)
	e.writing, e.gathering = nil, newCommit()
}

// release sends a commit's commands, and then answers those who wait for it.
func (e *Engine) release(changes *changeSet) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.state.Committed(changes.batch)
	e.releaseHubs(changes.hubs)
	e.post(changes.batch.Commands)
	if e.storeFault != nil {
		e.config.Log.Info("the database can be written again")
		e.storeFault, e.outOfRoom = nil, false
		e.holdStarts()
		signal(e.wake)
	}
	e.writing.finish(nil)
	e.writing = nil
}

// crash panics where no HTTP server can recover from it.
func crash(fault any) {
	stack := debug.Stack()
	go func() { panic(fmt.Sprintf("%v\n\n%s", fault, stack)) }()
	select {}
}
