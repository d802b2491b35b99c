package daemon

import (
	"context"
	"fmt"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// separateFromOriginal gives a copy of a data directory a token of its own, and reports that it needs a port of its
// own too. It refuses a copy that would still act on something of the original's.
func (d *daemon) separateFromOriginal(ctx context.Context, records *store.Store) (isCopy bool, err error) {
	original, isCopy := d.findOriginal(ctx)
	if !isCopy {
		return false, nil
	}
	if err := records.CheckIntegrity(ctx); err != nil {
		return true, d.damagedCopy(original, err)
	}
	var shared []string
	err = records.EachRecord(func(record batch.Record) error {
		outside, err := record.ExternalEffect()
		if outside != "" {
			shared = append(shared, outside)
		}
		return err
	})
	if err != nil {
		return true, err
	}
	if len(shared) > 0 {
		return true, fmt.Errorf("data directory %s is a copy of %s, and both would act on %s. "+
			"To work here beside the original, delete this directory and the copied Terraform state, and name others. "+
			"To have this copy take the original's place, stop the original and move its data directory away",
			d.Dir, original, strings.Join(shared, ", and on "))
	}
	d.Log.Info("this data directory is a copy, so it gets a token and a port of its own", "original", original)
	if err := d.Dir.ForgetTokens(); err != nil {
		return true, err
	}
	d.tokens, err = d.Dir.OpenTokens(d.Token)
	return true, err
}

func (d *daemon) damagedCopy(original string, cause error) error {
	return fmt.Errorf("data directory %s is a copy of %s, and its database cannot be read (%w); if that was being written "+
		"while it was copied, delete this one, and fill it with \"batchhub backup\" there and \"batchhub restore\" here", d.Dir, original, cause)
}

// findOriginal describes the data directory that this one is a copy of, if it is one. Version 0.1.0 did not record
// its directory, so a copy of that can be recognised only while the original's engine runs.
// With PostgreSQL the records are not in the directory, and the lease keeps two engines apart.
func (d *daemon) findOriginal(ctx context.Context) (original string, found bool) {
	if d.lease != nil {
		return "", false
	}
	if dir, isCopy := d.Dir.Original(); isCopy {
		return string(dir), true
	}
	if last, err := d.Dir.Address(); err != nil || last.Dir == d.Dir {
		return "", false
	}
	running, err := launcher.Challenge(ctx, d.Dir)
	return "that of the engine at " + running.Endpoint, err == nil
}
