package blob_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// takeDownZone gives the function that brings it back.
func (r *rig) takeDownZone() func() {
	r.t.Helper()
	fault, err := r.StageFault(r.t.Context(), wire.FaultSpec{Kind: wire.ZoneFault, Location: "westeurope", Zone: "1"})
	testbed.Must(r.t, err)
	return func() { testbed.Must(r.t, r.DeleteFault(r.t.Context(), fault.ID)) }
}

func (r *rig) awaitSecondary(what string, holds func(wire.Secondary) bool) {
	r.t.Helper()
	testbed.Eventually(r.t, "the copy "+what, func() bool {
		storage, err := r.Storage(r.t.Context(), r.id)
		return err == nil && !storage.Secondary.Comparing && holds(*storage.Secondary)
	})
}

func (r *rig) awaitCopy() {
	r.t.Helper()
	r.awaitSecondary("is up to date", func(s wire.Secondary) bool { return s == wire.Secondary{} })
}

func TestLRSIsUnreachableWhileItsZoneIsDownAndZRSIsNot(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), client.ReportingOutages(t.Context())
	zonal := addStorage(t, r.Site, wire.StorageSpec{Name: "zonal", Location: "westeurope", Replication: wire.ZRS})
	r.put("in/a", "a")
	r.put("in/b", "b")
	end := r.takeDownZone()

	zonal.put("in/a", "a")
	zonal.holds(ctx, "in/a", "a")
	_, readErr := r.read(ctx, "in/a")
	_, listErr := r.Blobs(ctx, r.id, "", "")
	for _, err := range []error{readErr, listErr, r.tryPut(ctx, "in/c", "c")} {
		refused(t, err, wire.StorageUnavailable, "every zone that holds its data is down")
	}
	testbed.Must(t, r.DeleteBlob(ctx, r.blob("in/b")))
	r.lists(client.PastFaults(ctx), "", "", "in/a")

	// An ordinary call waits for the zone.
	testbed.Must(t, r.tryPut(client.ReportingRetries(t.Context(), func(refusal *wire.Error) {
		if refusal.Value(wire.RetryAfterSeconds) == "" {
			t.Errorf("%v does not say when to try again", refusal)
		}
		end()
	}), "in/c", "c"))
}

func TestGRSServesItsCopyDuringAnOutageAndCatchesUpAfterIt(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.GRS, ""), client.ReportingOutages(t.Context())
	for _, key := range []string{"in/changed", "in/deleted", "in/same"} {
		r.put(key, "old")
	}
	r.awaitCopy()
	end := r.takeDownZone()
	refused(t, r.tryPut(ctx, "in/new", "new"), wire.StorageUnavailable)
	testbed.Must(t, r.tryPut(client.PastFaults(ctx), "in/changed", "new"))
	testbed.Must(t, r.DeleteBlob(ctx, r.blob("in/deleted")))
	testbed.Must(t, r.tryPut(client.PastFaults(ctx), "in/deleted/new", "new"))
	r.kill()
	r.awaitSecondary("has stood still", func(s wire.Secondary) bool { return s.Pending == 3 && s.LagSeconds > 2 })

	r.lists(ctx, "", "", "in/changed", "in/deleted", "in/same")
	r.holds(ctx, "in/changed", "old")
	r.holds(client.ForRun(ctx, 1), "in/same", "old")
	for key, ctx := range map[string]context.Context{"in/deleted/new": ctx, "in/changed": client.ForRun(ctx, 1)} {
		_, err := r.read(ctx, key)
		refused(t, err, wire.StorageUnavailable, "Its copy in northeurope lacks the last changes")
	}
	_, err := r.read(ctx, "in/never")
	refused(t, err, wire.NoSuchBlob)

	end()
	r.awaitCopy()
	r.lists(client.FromSecondary(ctx), "", "", "in/changed", "in/deleted/new", "in/same")
	r.holds(client.FromSecondary(ctx), "in/changed", "new")
}

func TestChangingTheReplicationMakesOrDeletesTheCopy(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	r.put("in/a", "a")
	testbed.Must(t, r.UpdateStorage(ctx, storageSpec(wire.GRS, "")))
	r.awaitCopy()
	r.holds(client.FromSecondary(ctx), "in/a", "a")
	copied := filepath.Join(r.Data.Storage(), "westeurope/data/.batchhub-storage/secondary/in/a")
	if !exists(copied) {
		t.Error("there is no second file")
	}

	testbed.Must(t, r.UpdateStorage(ctx, storageSpec(wire.ZRS, "")))
	_, err := r.read(client.FromSecondary(ctx), "in/a")
	refused(t, err, wire.InvalidHeaderValue, "only GRS")
	r.holds(ctx, "in/a", "a")
	if exists(copied) {
		t.Error("the copy is still there")
	}
}
