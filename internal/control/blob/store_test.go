package blob

import (
	"errors"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

// A blob can be read from its rename on, while the change still waits for the disk.
func TestTheCopyLacksAChangeFromItsBeginningUntilACopyAfterItsEnd(t *testing.T) {
	t.Parallel()
	st := newStore(datadir.Dir(t.TempDir()), wire.StorageSpec{Name: "data", Location: "westeurope", Replication: wire.GRS})
	st.secondary.compared = true
	wantPending := func(when string, want int) {
		t.Helper()
		lags, _ := st.secondary.lags(func(string) bool { return true }, time.Time{})
		if got := st.secondary.status().Pending; got != want || lags != (want > 0) {
			t.Errorf("%s, the copy lacks %d blobs and lags is %t; want %d", when, got, lags, want)
		}
	}
	copyBlob := func() error { return st.secondary.copyPending("in/a", func() error { return nil }) }

	changeErr := st.guard("in/a", noCheck)(func() error {
		wantPending("during the change", 1)
		err := copyBlob()
		wantPending("after a copy during the change", 1)
		return err
	})
	wantPending("after the change", 1)
	if err := errors.Join(changeErr, copyBlob()); err != nil {
		t.Fatal(err)
	}
	wantPending("after the next copy", 0)
}
