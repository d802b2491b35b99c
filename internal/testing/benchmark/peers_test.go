package benchmark

import (
	"database/sql"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// skipSlowPeer is for a benchmark that spends its time on another tool. "make bench PEERS=no" passes -short.
func skipSlowPeer(b *testing.B) {
	if testing.Short() {
		b.Skip("it measures a slow peer")
	}
}

// feed gives a program a line for each task, and gives its rate.
func feed(b *testing.B, count int, program string, args ...string) float64 {
	command := exec.CommandContext(b.Context(), program, args...)
	dir := testbed.TempDir(b)
	command.Stdin, command.Env = strings.NewReader(strings.Repeat("x\n", count)), []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "TMPDIR=" + dir}
	return perSecond(count, timed(func() { testbed.Must(b, command.Run()) }))
}

func xargsRate(b *testing.B, count int) float64 {
	return feed(b, count, "xargs", "-n1", "-P"+strconv.Itoa(slots), emptyTask)
}

func parallelRate(b *testing.B, count int) float64 {
	return feed(b, count, "parallel", "-j"+strconv.Itoa(slots), emptyTask)
}

// processStart is the mean time from starting the empty task to having waited for it.
func processStart(b *testing.B, count int) time.Duration {
	return timed(func() {
		for range count {
			testbed.Must(b, exec.CommandContext(b.Context(), emptyTask).Run())
		}
	}) / time.Duration(count)
}

// syncedCommit is the mean time that SQLite takes to add one small row, as durably as the engine has it do.
func syncedCommit(b *testing.B, count int) time.Duration {
	db, err := sql.Open("sqlite", filepath.Join(testbed.TempDir(b), "bare.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	testbed.Must(b, err)
	defer db.Close()
	_, err = db.ExecContext(b.Context(), `CREATE TABLE steps (number INTEGER PRIMARY KEY)`)
	testbed.Must(b, err)
	return timed(func() {
		for range count {
			_, err := db.ExecContext(b.Context(), `INSERT INTO steps VALUES (NULL)`)
			testbed.Must(b, err)
		}
	}) / time.Duration(count)
}
