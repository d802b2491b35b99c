package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/mailbox"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Link is one connection of an agent. A new one replaces any earlier one from the same host.
type Link struct {
	engine        *Engine
	host, session string
	outbox        *mailbox.Mailbox[agentwire.Command]
	closed        <-chan struct{}
	close         context.CancelFunc

	mu       sync.Mutex
	lastRead int64
	reads    map[int64]chan *agentwire.FileChunk
}

// Attach registers an agent that has connected. The context that it returns ends when the link does.
func (e *Engine) Attach(ctx context.Context, hello *agentwire.Hello) (context.Context, *Link) {
	ctx, cancel := context.WithCancel(ctx)
	link := &Link{
		engine: e, host: hello.Host, session: hello.Session, outbox: mailbox.New[agentwire.Command](),
		closed: ctx.Done(), close: cancel, reads: map[int64]chan *agentwire.FileChunk{},
	}
	e.mu.Lock()
	e.applyAndUnlock(func() {
		if last := e.links[link.host]; last != nil {
			last.close()
			delete(e.sessions, last.session)
		}
		e.links[link.host], e.sessions[link.session] = link, link
		e.state.Attach(hello)
	})
	return ctx, link
}

// Close ends the link, and tells the rules that the agent has disconnected.
func (l *Link) Close() {
	l.close()
	l.applyIfCurrent(func() {
		delete(l.engine.links, l.host)
		delete(l.engine.sessions, l.session)
		l.engine.state.Detach(l.host)
	})
}

// ConnectedMachines names the joined machines that have a link.
func (e *Engine) ConnectedMachines() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(e.links)), func(host string) bool { return !batch.IsMachine(host) })
}

// HangUp ends the link of a host, if it has one.
func (e *Engine) HangUp(host string) {
	if l := Peek(e.fullAccess(), func(*batch.State) *Link { return e.links[host] }); l != nil {
		l.Close()
	}
}

// applyIfCurrent makes a change to the state, unless a newer link has replaced this one.
func (l *Link) applyIfCurrent(change func()) {
	l.engine.mu.Lock()
	l.engine.applyAndUnlock(func() {
		if l.engine.links[l.host] == l {
			change()
		}
	})
}

func (e *Engine) sendCommands(commands []batch.AgentCommand) {
	bySession := map[string][]agentwire.Command{}
	for _, command := range commands {
		bySession[command.Session] = append(bySession[command.Session], command.Command)
	}
	for session, own := range bySession {
		if l := e.sessions[session]; l != nil {
			l.outbox.Post(own...)
		}
	}
}

// Commands waits for the next commands to the agent.
func (l *Link) Commands(ctx context.Context) ([]agentwire.Command, error) {
	return l.outbox.Take(ctx, agentwire.BatchLimit)
}

// FailOversized reports a run as failed, on the agent's behalf, when its command is too large to send. No other command can be that large.
func (l *Link) FailOversized(command agentwire.Command, size int) {
	if command.Run == nil {
		return
	}
	l.Deliver([]agentwire.Report{{Result: &agentwire.RunResult{Run: command.Run.ID, Failure: &wire.FailureInfo{
		Category: wire.UserError, Code: wire.CommandLaunchFailed,
		Message: fmt.Sprintf("Its variables and inline files take %d bytes, and a node can be sent %d. Give the large ones as local files.",
			size, agentwire.MessageLimit),
	}}}})
}

// Deliver passes the agent's reports to the rules, and its file chunks to the callers who asked for them.
func (l *Link) Deliver(reports []agentwire.Report) {
	l.applyIfCurrent(func() {
		for _, report := range reports {
			if report.File != nil {
				l.answerRead(report.File)
			} else {
				l.engine.state.Report(l.host, report)
			}
		}
	})
}

func (l *Link) answerRead(chunk *agentwire.FileChunk) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if reply := l.reads[chunk.ID]; reply != nil {
		reply <- chunk
		delete(l.reads, chunk.ID)
	}
}

// ReadFile sends a file request to the agent that hosts the node, and waits for the reply.
func (e *Engine) ReadFile(ctx context.Context, request agentwire.FileRequest) (*agentwire.FileChunk, error) {
	unreachable := nodeSilentError{wire.Errorf(wire.ServerBusy, "The agent of node %s is not connected.", request.Node)}
	l := Peek(e.fullAccess(), func(s *batch.State) *Link { return e.links[s.HostOf(request.Node)] })
	if l == nil {
		return nil, unreachable
	}
	reply := make(chan *agentwire.FileChunk, 1)
	l.mu.Lock()
	l.lastRead++
	request.ID = l.lastRead
	l.reads[request.ID] = reply
	l.mu.Unlock()
	l.outbox.Post(agentwire.Command{Read: &request})

	select {
	case chunk := <-reply:
		if chunk.Code != "" {
			return nil, wire.Errorf(chunk.Code, "%s", chunk.Error)
		} else if chunk.Error != "" {
			err := wire.Errorf(wire.FileNotFound, "File %s cannot be reached on node %s: %s.", request.Path, request.Node, chunk.Error)
			if chunk.Error == agentwire.NodeSilent {
				return nil, nodeSilentError{err}
			}
			return nil, err
		}
		return chunk, nil
	case <-l.closed:
		return nil, unreachable
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// nodeSilentError marks an error of ReadFile, and leaves its code as the Batch API gives it.
type nodeSilentError struct{ error }

func (e nodeSilentError) Unwrap() error { return e.error }

// IsNodeSilent reports whether ReadFile failed because the node is down or cut off, which says nothing about the file.
func IsNodeSilent(err error) bool { return errors.As(err, new(nodeSilentError)) }

// AgentWanted signals when there are nodes to host and no agent is running.
func (e *Engine) AgentWanted() <-chan struct{} {
	return e.agentWanted
}
