package blob_test

import (
	"context"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// takeDownRegion gives the function that brings it back.
func (r *rig) takeDownRegion(location string) func() {
	r.t.Helper()
	fault, err := r.StageFault(r.t.Context(), wire.FaultSpec{Kind: wire.RegionFault, Location: location})
	testbed.Must(r.t, err)
	return func() { testbed.Must(r.t, r.DeleteFault(r.t.Context(), fault.ID)) }
}

func TestTheCopyTakesWritesWhileTheRegionIsDownAndTheNewerWriteStays(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.GRS, ""), client.ReportingOutages(t.Context())
	task := client.ForRun(ctx, 1)
	for _, key := range []string{"in/deleted", "in/file", "in/lagging", "in/rewritten", "in/twice"} {
		r.put(key, "old")
	}
	r.awaitCopy()
	restoreCopy := r.takeDownRegion("northeurope")
	r.put("in/lagging", "cut off")
	r.put("in/rewritten", "cut off")
	testbed.Must(t, r.DeleteBlob(ctx, r.blob("in/file")))
	restore := r.takeDownRegion("westeurope")
	restoreCopy()

	for _, key := range []string{"in/rewritten", "in/twice", "in/new", "in/file/below"} {
		testbed.Must(t, r.tryPut(ctx, key, "during"))
		r.holds(task, key, "during")
	}
	testbed.Must(t, r.DeleteBlob(ctx, r.blob("in/deleted")))
	r.kill()
	r.awaitSecondary("lacks only what was cut off", func(s wire.Secondary) bool { return s.Pending == 1 && s.LagSeconds > 2 })
	all := []string{"in/file/below", "in/lagging", "in/new", "in/rewritten", "in/twice"}
	r.lists(ctx, "", "", all...)
	r.holds(ctx, "in/lagging", "old")
	_, readErr := r.read(task, "in/lagging")
	_, listErr := r.Blobs(task, r.id, "in", "")
	for _, err := range []error{readErr, listErr} {
		refused(t, err, wire.BlobCutOff, `"in/lagging" had not reached the copy in northeurope`)
	}

	restore()
	r.put("in/twice", "after")
	for _, ctx := range []context.Context{ctx, client.FromSecondary(ctx)} {
		r.lists(ctx, "", "", all...)
		for key, want := range map[string]string{"in/lagging": "cut off", "in/rewritten": "during", "in/new": "during", "in/twice": "after"} {
			r.holds(ctx, key, want)
		}
		r.awaitCopy()
	}
}

func TestTheCopyIsUnreachableAndStandsStillWhileItsRegionIsDown(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.GRS, ""), client.ReportingOutages(t.Context())
	r.put("in/a", "old")
	r.awaitCopy()
	restoreCopy := r.takeDownRegion("northeurope")
	r.put("in/a", "new")
	r.awaitSecondary("has stood still", func(s wire.Secondary) bool { return s.Pending == 1 && s.LagSeconds > 2 })
	_, err := r.read(client.FromSecondary(ctx), "in/a")
	refused(t, err, wire.StorageUnavailable, "region northeurope, which is down")

	restore := r.takeDownRegion("westeurope")
	_, err = r.read(ctx, "in/a")
	refused(t, err, wire.StorageUnavailable, "region westeurope, which is down", "region northeurope, which is down")
	refused(t, r.tryPut(ctx, "in/b", "b"), wire.StorageUnavailable)
	restore()
	restoreCopy()
	r.awaitCopy()
	r.holds(client.FromSecondary(ctx), "in/a", "new")
}
