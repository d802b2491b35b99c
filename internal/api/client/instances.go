package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// CreationTag marks an orchestration as that of one call to Start.
const CreationTag = "batchhub.creation"

// Instances manages one hub's orchestrations. Like the client, it retries transient errors, and its refusals are *wire.Error.
type Instances struct {
	Hub    wire.HubID
	client *Client
	conn   *HubConn
}

// WithInstances holds a connection to a hub for as long as use runs.
func (c *Client) WithInstances(ctx context.Context, id wire.HubID, use func(*Instances) error) error {
	conn, err := c.DialHub(ctx, id)
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(&Instances{id, c, conn})
}

// retry makes a call that is safe to make twice, until it is answered.
func (in *Instances) retry(ctx context.Context, call func(context.Context) error) error {
	var deadline time.Time
	return Poll(ctx, func() (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		err := call(attempt)
		if deadline.IsZero() {
			deadline = time.Now().Add(in.client.retryTimeout)
		}
		if code := status.Code(err); (code == codes.Unavailable || code == codes.DeadlineExceeded) && time.Now().Before(deadline) {
			return false, nil
		}
		return true, in.explain(ctx, err)
	})
}

func (in *Instances) explain(ctx context.Context, err error) error {
	reply := status.Convert(err)
	code, refused := map[codes.Code]wire.Code{
		codes.InvalidArgument: wire.InvalidPropertyValue, codes.NotFound: wire.InstanceNotFound, codes.AlreadyExists: wire.InstanceExists,
		codes.PermissionDenied: wire.PermissionDenied,
	}[reply.Code()]
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case refused:
		return wire.Errorf(code, "%s", reply.Message())
	case reply.Code() == codes.Unauthenticated && in.client.hasNamedToken():
		return wire.Errorf(wire.AuthenticationFailed, "%s", reply.Message())
	case reply.Code() == codes.Unauthenticated: // The key was valid when the connection was made, so the hub is gone.
		return wire.Errorf(wire.HubNotFound, "Task hub %s has been deleted.", in.Hub)
	}
	return fmt.Errorf("calling task hub %s: %s", in.Hub, reply.Message())
}

func payload(text string) *wrapperspb.StringValue {
	if text == "" {
		return nil
	}
	return wrapperspb.String(text)
}

// Start makes exactly one orchestration, and gives its id and its CreationTag. With no id, it makes one up.
// A taken id is refused, even that of an instance that has ended, unless a lost reply hid that this call took it.
func (in *Instances) Start(ctx context.Context, id, orchestrator, input string) (_, creation string, err error) {
	id, creation = cmp.Or(id, strings.ToLower(rand.Text())), rand.Text()
	request := &dt.StartRequest{InstanceId: id, Name: orchestrator, Input: payload(input),
		Reuse: &dt.ReusePolicy{}, Tags: map[string]string{CreationTag: creation}}
	err = in.retry(ctx, func(ctx context.Context) error {
		_, err := in.conn.StartInstance(ctx, request)
		return err
	})
	if wire.HasCode(err, wire.InstanceExists) {
		holder, readErr := in.get(ctx, id, false)
		if readErr != nil || holder.Tags[CreationTag] == creation {
			return id, creation, readErr
		}
		err = wire.Errorf(wire.InstanceExists,
			"Task hub %s has an instance %s already, which is %s. Choose another id, or purge that one once it has ended.",
			in.Hub, id, wire.Fold(holder.Status.String()))
	}
	return id, creation, err
}

// Get reads an orchestration, with its input and output.
func (in *Instances) Get(ctx context.Context, id string) (*dt.Orchestration, error) {
	return in.get(ctx, id, true)
}

func (in *Instances) get(ctx context.Context, id string, withPayloads bool) (*dt.Orchestration, error) {
	var reply *dt.GetReply
	err := in.retry(ctx, func(ctx context.Context) (err error) {
		reply, err = in.conn.GetInstance(ctx, &dt.GetRequest{InstanceId: id, WithPayloads: withPayloads})
		return err
	})
	if err == nil && !reply.Exists {
		err = wire.Errorf(wire.InstanceNotFound, "Instance %.300s does not exist in task hub %s.", id, in.Hub)
	}
	return reply.GetOrchestration(), err
}

// Query lists up to most orchestrations in the order of their ids, and reports whether there are more.
func (in *Instances) Query(ctx context.Context, statuses []dt.Status, prefix string, most int) (found []*dt.Orchestration, more bool, err error) {
	const pageSize = 1000
	query := &dt.Query{Statuses: statuses, Prefix: payload(prefix), PageSize: pageSize}
	for more = true; err == nil && more && len(found) <= most; more = query.After != nil {
		err = in.retry(ctx, func(ctx context.Context) error {
			page, err := in.conn.QueryInstances(ctx, &dt.QueryRequest{Query: query})
			if err == nil {
				found = append(found, page.Orchestrations...)
				query.After = page.Last
			}
			return err
		})
	}
	return found[:min(most, len(found))], len(found) > most, err
}

// History reads what has happened in an orchestration's present execution.
func (in *Instances) History(ctx context.Context, id string) (events []*dt.Event, err error) {
	err = in.retry(ctx, func(ctx context.Context) error {
		events = nil
		stream, err := in.conn.StreamInstanceHistory(ctx, &dt.HistoryRequest{InstanceId: id})
		for err == nil {
			var chunk *dt.HistoryChunk
			chunk, err = stream.Recv()
			events = append(events, chunk.GetEvents()...)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return events, err
}

// Raise gives an orchestration an event. It tries once, since a second try might deliver it twice.
func (in *Instances) Raise(ctx context.Context, id, event, input string) error {
	attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	_, err := in.conn.RaiseEvent(attempt, &dt.EventSent{InstanceId: id, Name: event, Input: payload(input)})
	return in.explain(ctx, err)
}

// Terminate ends an orchestration and its sub-orchestrations.
func (in *Instances) Terminate(ctx context.Context, id, output string) error {
	return in.retry(ctx, func(ctx context.Context) error {
		_, err := in.conn.TerminateInstance(ctx, &dt.TerminateRequest{InstanceId: id, Output: payload(output), Recursive: true})
		return err
	})
}

// Purge deletes an orchestration that has ended, with its sub-orchestrations, and counts them.
func (in *Instances) Purge(ctx context.Context, id string) (int, error) {
	return in.purge(ctx, &dt.PurgeRequest{Target: &dt.PurgeRequest_InstanceId{InstanceId: id}, Recursive: true})
}

// PurgeAll deletes the orchestrations that have ended and pass a filter, and counts them.
func (in *Instances) PurgeAll(ctx context.Context, filter *dt.PurgeFilter) (int, error) {
	return in.purge(ctx, &dt.PurgeRequest{Target: &dt.PurgeRequest_Filter{Filter: filter}})
}

func (in *Instances) purge(ctx context.Context, request *dt.PurgeRequest) (deleted int, err error) {
	err = in.retry(ctx, func(ctx context.Context) error {
		reply, err := in.conn.PurgeInstances(ctx, request)
		deleted += int(reply.GetDeleted())
		return err
	})
	return deleted, err
}

// Await returns once an orchestration has ended, and fails unless it completed. It gives up
// where the hub's managed workers keep crashing, cannot start, or have been stalled for stallTimeout.
func (in *Instances) Await(ctx context.Context, id string, stallTimeout time.Duration) error {
	watch := fleetWatch{stallTimeout: stallTimeout}
	return Poll(ctx, func() (bool, error) {
		instance, err := in.get(ctx, id, false)
		if err != nil {
			return false, err
		}
		if instance.Status.Final() {
			return true, outcomeOf(instance)
		}
		now, err := in.client.Hub(ctx, in.Hub)
		if err != nil {
			return false, err
		}
		if status := wire.Fold(instance.Status.String()); now.TaskObstacle != nil && now.Load.Tasks > 0 {
			ReportProgress(ctx, "%s (%s)", status, now.TaskObstacle.Reason)
		} else {
			ReportProgress(ctx, "%s", status)
		}
		return false, watch.see(now, time.Now())
	})
}

func outcomeOf(instance *dt.Orchestration) error {
	switch instance.Status {
	case dt.Status_COMPLETED:
		return nil
	case dt.Status_TERMINATED:
		return fmt.Errorf("instance %s of %s was terminated", instance.InstanceId, instance.Name)
	default:
		return fmt.Errorf("instance %s of %s failed. %s", instance.InstanceId, instance.Name, dt.DescribeFailure(instance.Failure))
	}
}

// fleetWatch tells when to give up waiting for a hub's managed workers.
type fleetWatch struct {
	stallTimeout time.Duration
	// lastUnobstructed is the last time at which nothing kept the workers from starting.
	lastUnobstructed time.Time
	// oldCrashes came before the wait, and their cause may have been mended since.
	oldCrashes int
}

func (w *fleetWatch) see(h *wire.Hub, now time.Time) error {
	fleet, obstacle := h.Fleet, h.Fleet.Obstacle
	if w.lastUnobstructed.IsZero() {
		w.lastUnobstructed, w.oldCrashes = now, fleet.Crashes
	}
	w.oldCrashes = min(w.oldCrashes, fleet.Crashes)
	hasOwnWorkers := slices.ContainsFunc(h.Load.Workers, func(worker wire.HubWorker) bool { return !worker.Managed })
	switch {
	// All of them may die at once from one mishap, so that alone is not enough.
	case !hasOwnWorkers && fleet.Crashes > w.oldCrashes && fleet.Crashes >= max(1, fleet.Target)+2:
		return fmt.Errorf("the workers of task hub %s have crashed %d times in a row. %s", h.Name, fleet.Crashes, fleet.Failure)
	case hasOwnWorkers || obstacle == nil || fleet.Running > 0:
		w.lastUnobstructed = now
	case obstacle.Outlook == wire.Blocked || now.Sub(w.lastUnobstructed) > w.stallTimeout:
		return fmt.Errorf("no worker of task hub %s can start. %s", h.Name, obstacle.Message)
	}
	return nil
}
