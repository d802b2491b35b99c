package engine

import (
	"context"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/mailbox"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

// pingInterval is well within the two minutes of silence after which the Python and .NET SDKs drop a stream.
const pingInterval = 20 * time.Second

// HubCaller identifies the hub that a call has authenticated to.
type HubCaller struct {
	Hub     int64
	Account wire.AccountID
	Name    string
	SDK     hub.SDK
	// run is the number of a managed worker's run, or 0 for any other caller.
	run int64
}

// declareHubs tells package hub which hubs package batch has added, changed or deleted, so that both change in the same commit.
func (e *Engine) declareHubs() {
	for _, update := range e.state.TakeHubUpdates() {
		e.hubs.Declare(update)
		digest := sha256.Sum256([]byte(update.Key))
		if update.Spec == nil {
			e.hubKeys.Delete(digest)
		} else {
			e.hubKeys.Store(digest, HubCaller{Hub: update.Serial, Account: update.Account, Name: update.Spec.Name})
		}
	}
}

// AuthenticateHub finds the hub with this name and key. It never blocks, so it may run before a request is read.
func (e *Engine) AuthenticateHub(name, key string) (HubCaller, bool) {
	key, run, _ := strings.Cut(key, ".")
	found, _ := e.hubKeys.Load(sha256.Sum256([]byte(key)))
	caller, ok := found.(HubCaller)
	caller.run, _ = strconv.ParseInt(run, 10, 64) // Only a managed worker's key ends in a run number.
	return caller, ok && strings.EqualFold(name, caller.Name)
}

// HubsNamed finds the hubs of a name, in every account. It never blocks either.
func (e *Engine) HubsNamed(name string) (found []HubCaller) {
	for _, value := range e.hubKeys.Range {
		if caller, _ := value.(HubCaller); strings.EqualFold(name, caller.Name) {
			found = append(found, caller)
		}
	}
	return found
}

type ignoreOutagesKey struct{}

// IgnoreOutages lets calls reach a hub whose region is down, as an operator and "terraform destroy" must be able to.
func IgnoreOutages(ctx context.Context) context.Context {
	return context.WithValue(ctx, ignoreOutagesKey{}, true)
}

// OnHub runs an operation on one hub, and like Get returns once its effects are durable.
func OnHub[T any](ctx context.Context, e *Engine, serial int64, operation func(*hub.Hub) (T, error)) (T, error) {
	return Get(ctx, e.fullAccess(), func(*batch.State) (value T, err error) {
		h, err := e.hubs.Hub(serial)
		if err == nil && ctx.Value(ignoreOutagesKey{}) == nil {
			err = h.Outage()
		}
		if err != nil {
			return value, err
		}
		return operation(h)
	})
}

// ReportToHub accepts a worker's result even while other calls are refused, since no SDK sends a result twice.
func (e *Engine) ReportToHub(ctx context.Context, serial int64, report func(*hub.Hub)) error {
	e.mu.Lock()
	return e.applyAndUnlock(func() {
		if h, err := e.hubs.Hub(serial); err == nil && h.Outage() == nil {
			report(h)
		}
	}).wait(ctx)
}

// Hub reads a hub, with its current load.
func (e *Engine) Hub(ctx context.Context, id wire.HubID) (wire.Hub, error) {
	return Get(ctx, e.fullAccess(), func(s *batch.State) (wire.Hub, error) { return e.hubWithLoad(s, id) })
}

func (e *Engine) hubWithLoad(s *batch.State, id wire.HubID) (wire.Hub, error) {
	view, serial, err := s.Hub(id)
	if h, hubErr := e.hubs.Hub(serial); hubErr == nil {
		view.Load = h.Load()
	}
	return view, err
}

// Hubs lists an account's hubs, without their keys.
func (e *Engine) Hubs(ctx context.Context, account wire.AccountID) ([]wire.Hub, error) {
	return Get(ctx, e.fullAccess(), func(s *batch.State) ([]wire.Hub, error) {
		ids, err := s.HubIDs(account)
		views := make([]wire.Hub, len(ids))
		for i, id := range ids {
			views[i], _ = e.hubWithLoad(s, id) // It has just been listed.
			views[i].Key = ""
		}
		return views, err
	})
}

// DeleteHub refuses a hub with unfinished instances, unless it is forced.
func (e *Engine) DeleteHub(ctx context.Context, id wire.HubID, force bool) error {
	return e.fullAccess().Do(ctx, func(s *batch.State) error {
		if view, err := e.hubWithLoad(s, id); err == nil && view.Load.Unfinished > 0 && !force {
			return wire.ErrHubNotEmpty(id, view.Load.Unfinished)
		}
		return s.DeleteHub(id)
	})
}

// ServeWorker streams work items to a worker, until ctx ends or the hub disconnects the worker.
func (e *Engine) ServeWorker(ctx context.Context, caller HubCaller, hello *dt.WorkerHello, send func(*dt.WorkItem) error) error {
	var worker *hub.Worker
	items := mailbox.New[*dt.WorkItem]()
	defer func() {
		e.mu.Lock()
		e.applyAndUnlock(func() {
			delete(e.streams, worker)
			if h, err := e.hubs.Hub(caller.Hub); err == nil {
				h.Disconnect(worker)
			}
		})
	}()
	_, err := OnHub(ctx, e, caller.Hub, func(h *hub.Hub) (_ struct{}, err error) {
		if worker, err = h.Connect(hello, caller.SDK, caller.run); err == nil {
			e.streams[worker] = items
		}
		return struct{}{}, err
	})
	for err == nil {
		var next []*dt.WorkItem
		if next, err = items.Take(ctx, 1); err == nil && next[0] == nil {
			return wire.Errorf(wire.ServerBusy, "The hub is gone or down, or has given up on this worker's node.")
		} else if err == nil {
			err = send(next[0])
		}
	}
	return err
}

// pingWorkers keeps the streams of a quiet hub from looking dead. Pings need no commit, so they go on while the database is down.
func (e *Engine) pingWorkers(now time.Time) {
	if now.Sub(e.pingedAt).Abs() < pingInterval {
		return
	}
	e.pingedAt = now
	for worker, items := range e.streams {
		if worker.TakesPings() {
			items.Post(&dt.WorkItem{Kind: &dt.WorkItem_HealthPing{HealthPing: &emptypb.Empty{}}})
		}
	}
}

// AwaitInstance returns once an orchestration has a status that wanted accepts, or does not exist.
func (e *Engine) AwaitInstance(ctx context.Context, serial int64, request *dt.GetRequest, wanted func(dt.Status) bool) (*dt.GetReply, error) {
	ref, moved := hub.Ref{Hub: serial, ID: request.InstanceId}, make(chan struct{}, 1)
	e.mu.Lock()
	e.waiters[ref] = append(e.waiters[ref], moved)
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.waiters[ref] = slices.DeleteFunc(e.waiters[ref], func(other chan struct{}) bool { return other == moved })
		if len(e.waiters[ref]) == 0 {
			delete(e.waiters, ref)
		}
	}()
	for {
		reply, err := OnHub(ctx, e, serial, func(h *hub.Hub) (*dt.GetReply, error) { return h.Get(request), nil })
		if err != nil || !reply.Exists || wanted(reply.Orchestration.Status) {
			return reply, err
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// afterHubCommit delivers a commit's work items, and wakes the callers who wait for the instances that it changed.
func (e *Engine) afterHubCommit(changes *hub.Changes) {
	e.hubs.Committed(changes, e.now())
	for _, delivery := range changes.Deliveries {
		if items := e.streams[delivery.Worker]; items != nil {
			items.Post(delivery.Item)
		}
	}
	moved := changes.StatusChanged
	if len(changes.DeletedHubs) > 0 {
		for ref := range e.waiters {
			moved = append(moved, ref)
		}
	}
	for _, ref := range moved {
		for _, waiter := range e.waiters[ref] {
			signal(waiter)
		}
	}
}

// Instances reads one page of a query from the store, outside the engine's lock. last is the next page's cursor, or "" on the final page.
func (e *Engine) Instances(ctx context.Context, query hub.Query) (records []*dt.InstanceRecord, last string, err error) {
	if err := e.awaitHub(ctx, query.Hub); err != nil {
		return nil, "", err
	}
	size := 0
	err = e.config.Store.Instances(ctx, query, func(data []byte) (bool, error) {
		record, err := hub.DecodeInstance(data)
		if err != nil || !query.Match.In(record.Orchestration.GetInstanceId(), record.Orchestration.GetName()) {
			return true, err
		}
		size += len(data)
		if len(records) >= query.PageSize || size > hub.ReplyBytes && len(records) > 0 {
			last = records[len(records)-1].Orchestration.InstanceId
			return false, nil
		}
		records = append(records, record)
		return true, nil
	})
	return records, last, err
}

// History reads an orchestration's history, outside the engine's lock.
func (e *Engine) History(ctx context.Context, serial int64, request *dt.HistoryRequest) ([]*dt.Event, error) {
	_, err := OnHub(ctx, e, serial, func(h *hub.Hub) (bool, error) { return true, h.CheckHasHistory(request) })
	if err != nil {
		return nil, err
	}
	data, err := e.config.Store.History(serial, request.InstanceId)
	if err != nil {
		return nil, err
	}
	events, err := hub.DecodeHistory(data)
	if !request.ForWorkItem {
		hub.ShowRewinds(events)
	}
	if PrincipalOf(ctx).Role == wire.Viewer {
		hideTaskInputs(events)
	}
	return events, err
}

// hideTaskInputs hides the tasks that an orchestration has declared, since they may have an environment.
func hideTaskInputs(events []*dt.Event) {
	for _, event := range events {
		if call := event.GetTaskScheduled(); call != nil && strings.EqualFold(call.Name, wire.RunTaskActivity) {
			call.Input = wrapperspb.String(strconv.Quote(mask.Replacement))
		}
	}
}

// awaitHub returns once the store has all that the hub has done so far.
func (e *Engine) awaitHub(ctx context.Context, serial int64) error {
	_, err := OnHub(ctx, e, serial, func(*hub.Hub) (bool, error) { return true, nil })
	return err
}
