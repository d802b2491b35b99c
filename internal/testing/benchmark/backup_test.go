package benchmark

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// BenchmarkBackup copies an engine whose tasks were added singly and stay queued, first without blobs and then with them.
func BenchmarkBackup(b *testing.B) {
	const queued, blobMiB = 100_000, 256
	site := testbed.NewSite(b)
	tenant := readyJob(b, site, 0, 1).LinkStorage()
	submit(b, tenant, 0, queued, independent)
	copyEngine := func(prefix string) {
		file, target := filepath.Join(site.Dir, "backup.tar.gz"), testbed.NewSite(b)
		report(b, timed(func() { site.Batchhub("backup", file).Succeeds() }).Seconds(), prefix+"backup-s")
		info, err := os.Stat(file)
		testbed.Must(b, err)
		report(b, float64(info.Size())/1e6, prefix+"MB")

		restore := target.Batchhub("restore", file)
		report(b, timed(func() { restore.Succeeds() }).Seconds(), prefix+"restore-s")
		report(b, restore.PeakMiB(), prefix+"restore-MiB")
		target.AwaitCounts(tenant.Work, wire.TaskCounts{Active: queued})
	}

	copyEngine("")
	content := make([]byte, 1<<20)
	for i := range blobMiB {
		rand.Read(content)
		_, err := tenant.PutBlob(b.Context(), tenant.LinkedBlob("random", strconv.Itoa(i)), bytes.NewReader(content))
		testbed.Must(b, err)
	}
	copyEngine("blobs-")
}
