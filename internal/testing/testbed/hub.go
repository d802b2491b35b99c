package testbed

import (
	"context"
	"encoding/json"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// TaskHub is a hub named "main", with a connection to it.
type TaskHub struct {
	*client.HubConn
	ID            wire.HubID
	Endpoint, Key string

	tb   testing.TB
	site *Site
}

// NewHub adds the tenant's hub.
func (t *Tenant) NewHub(spec wire.HubSpec) *TaskHub {
	t.tb.Helper()
	spec.Name = "main"
	h := &TaskHub{ID: wire.HubID{Account: t.P1.Account, Name: spec.Name}, tb: t.tb, site: t.Site}
	Must(t.tb, t.AddHub(t.tb.Context(), h.ID.Account, spec))
	view := h.Read()
	conn, err := t.DialHub(t.tb.Context(), h.ID)
	Must(t.tb, err)
	t.tb.Cleanup(func() { _ = conn.Close() })
	h.HubConn, h.Endpoint, h.Key = conn, view.Endpoint, view.Key
	return h
}

// Read gives the hub's settings and what goes on in it.
func (h *TaskHub) Read() *wire.Hub {
	h.tb.Helper()
	view, err := h.site.Hub(h.tb.Context(), h.ID)
	Must(h.tb, err)
	return view
}

// Await waits until the hub meets a condition.
func (h *TaskHub) Await(what string, holds func(*wire.Hub) bool) (view *wire.Hub) {
	h.tb.Helper()
	met := false
	defer func() {
		if !met && view != nil {
			last, _ := json.Marshal([]any{view.Fleet, view.Load})
			h.tb.Logf("the hub was last seen as %s", last)
		}
	}()
	Eventually(h.tb, "the hub "+what, func() bool {
		view = h.Read()
		met = holds(view)
		return met
	})
	return view
}

// JSON is a value as a payload.
func JSON(tb testing.TB, value any) *wrapperspb.StringValue {
	tb.Helper()
	text, err := json.Marshal(value)
	Must(tb, err)
	return wrapperspb.String(string(text))
}

// Begin starts an orchestration.
func (h *TaskHub) Begin(name, id string, input any) {
	h.tb.Helper()
	_, err := h.StartInstance(h.tb.Context(), &dt.StartRequest{Name: name, InstanceId: id, Input: JSON(h.tb, input)})
	Must(h.tb, err)
}

// Ended waits until an orchestration has ended.
func (h *TaskHub) Ended(id string) *dt.Orchestration {
	h.tb.Helper()
	ctx, cancel := context.WithTimeout(h.tb.Context(), waitTimeout)
	defer cancel()
	reply, err := h.WaitForInstanceCompletion(ctx, &dt.GetRequest{InstanceId: id, WithPayloads: true})
	if err != nil {
		h.tb.Fatalf("waiting for instance %s: %v\n%+v", id, err, h.Read().Load)
	}
	return reply.GetOrchestration()
}

// Output waits until an orchestration has completed, and gives its output as JSON.
func (h *TaskHub) Output(id string) string {
	h.tb.Helper()
	ended := h.Ended(id)
	if ended.GetStatus() != dt.Status_COMPLETED {
		h.tb.Fatalf("instance %s ended as %v", id, ended)
	}
	return ended.GetOutput().GetValue()
}
