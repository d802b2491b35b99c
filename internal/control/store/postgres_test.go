//go:build cluster

package store

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

var quiet = slog.New(slog.DiscardHandler)

func mustConnect(t *testing.T, url string) *Postgres {
	t.Helper()
	p, err := Connect(t.Context(), url, quiet)
	must(t, err)
	t.Cleanup(func() { must(t, p.Close()) })
	return p
}

func lead(t *testing.T, url string, term time.Duration) (*Lease, *Store) {
	t.Helper()
	lease, err := mustConnect(t, url).AcquireLease(t.Context(), "test", term, func(string) {})
	must(t, err)
	t.Cleanup(lease.Release)
	s, err := lease.Open(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return lease, s
}

func execute(t *testing.T, p *Postgres, statement string) {
	t.Helper()
	_, err := p.db.ExecContext(t.Context(), statement)
	must(t, err)
}

func commitSerial(t *testing.T, s *Store, serial int64) error {
	return s.Commit(t.Context(), &batch.Changes{Serial: serial}, &hub.Changes{})
}

func TestPostgresIsAStore(t *testing.T) {
	t.Parallel()
	server := testbed.Postgres(t)
	testStore(t, func(t *testing.T) func() *Store {
		url := server.NewDatabase(t)
		var lease *Lease
		return func() (s *Store) {
			if lease != nil {
				lease.Release()
			}
			lease, s = lead(t, url, time.Hour)
			return s
		}
	})
}

func TestADatabaseThatCannotServeIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	server := testbed.Postgres(t)
	lease, _ := lead(t, server.URL, time.Hour)
	execute(t, lease.Postgres, `INSERT INTO batchhub_migrations (version_id, is_applied) VALUES (999, true)`)
	for url, want := range map[string]string{
		server.URL: "it has format 999, from a newer batchhub",
		strings.Replace(server.URL, "@", "x@", 1):                "password authentication failed",
		strings.Replace(server.URL, "/postgres?", "/absent?", 1): `database "absent" does not exist`,
		server.URL + "&search_path=absent":                       "a database that the user owns",
	} {
		_, err := Connect(t.Context(), url, quiet)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, server.Password) {
			t.Errorf("got %s, want %s", text, want)
		}
	}
}

func TestAReadOfTheArchiveWaitsOutACrashAndNoCommitIsLost(t *testing.T) {
	t.Parallel()
	server := testbed.Postgres(t)
	_, s := lead(t, server.URL+"&synchronous_commit=off", time.Hour)
	fill(t, s)
	server.Crash()
	read := make(chan string)
	go func() {
		data, err := s.Task(2, "y")
		read <- fmt.Sprintf("%s %v", data, err)
	}()
	if commitSerial(t, s, 9) == nil {
		t.Error("a commit succeeded with no database")
	}
	server.Start()
	if got := <-read; got != "Y <nil>" {
		t.Errorf("the read gave %s", got)
	}
	testbed.Eventually(t, "a commit succeeds", func() bool { return commitSerial(t, s, 9) == nil })
	testbed.Eventually(t, "a listing succeeds", func() bool { _, err := s.Serial(); return err == nil })
	wantContents(t, s, filledContents)
}

func TestASuccessorRollsBackACommitThatWasLeftHalfSentAndFencesItsSenderOff(t *testing.T) {
	t.Parallel()
	url := testbed.Postgres(t).URL
	first, old := lead(t, url, time.Hour)
	fill(t, old)
	frozen, err := mustConnect(t, url).db.BeginTx(t.Context(), nil)
	must(t, err)
	_, err = frozen.ExecContext(t.Context(), `SELECT batchhub_begin(1, 50, 0); DELETE FROM records`)
	must(t, err)
	execute(t, first.Postgres, `UPDATE batchhub_lease SET term = 1`)

	_, s := lead(t, url, time.Hour)
	if frozen.Commit() == nil {
		t.Error("the last leader's commit went through")
	}
	if err := commitSerial(t, old, 77); !errors.Is(err, ErrLeaseLost) || !errors.Is(first.Check(), ErrLeaseLost) {
		t.Errorf("the last leader's commit gave %v, and its lease %v", err, first.Check())
	}
	wantContents(t, fill(t, s), filledContents)
}

func TestAnAttemptThatArrivesAfterItsRepetitionIsRefused(t *testing.T) {
	t.Parallel()
	lease, s := lead(t, testbed.Postgres(t).URL, time.Hour)
	fill(t, fill(t, s))
	if _, err := lease.db.ExecContext(t.Context(), beginCommit, lease.Fence, 1, 0); !strings.Contains(fmt.Sprint(err), staleWriterCode) {
		t.Errorf("got %v", err)
	}
	must(t, commitSerial(t, s, 10))
}

func TestALeaderStopsWritingToADatabaseThatHasLostCommits(t *testing.T) {
	t.Parallel()
	lease, s := lead(t, testbed.Postgres(t).URL, time.Hour)
	fill(t, s)
	execute(t, lease.Postgres, `UPDATE batchhub_writer SET attempt = attempt - 1`)
	if err := commitSerial(t, s, 10); !errors.Is(err, ErrLeaseLost) {
		t.Errorf("got %v", err)
	}
}

func TestALeaseLapsesWithoutItsDatabaseAndIsKeptFromAStandbyOnceThatReturns(t *testing.T) {
	t.Parallel()
	server := testbed.Postgres(t)
	lease, s := lead(t, server.URL, 5*time.Second)
	standby, following, taken := mustConnect(t, server.URL), make(chan string, 1), make(chan *Lease, 1)
	go func() {
		next, _ := standby.AcquireLease(t.Context(), "standby", time.Hour, func(holder string) { following <- holder })
		taken <- next
	}()
	if holder := <-following; holder != "test" {
		t.Errorf("the standby follows %q", holder)
	}
	server.Crash()
	testbed.Eventually(t, "the lease lapses", func() bool { return errors.Is(lease.Check(), ErrLeaseExpired) })
	server.Start()
	testbed.Eventually(t, "the lease is renewed", func() bool { return lease.Check() == nil })
	testbed.Eventually(t, "a commit succeeds", func() bool { return commitSerial(t, s, 1) == nil })

	lease.Release()
	next := <-taken
	defer next.Release()
	if next.Fence != lease.Fence+1 || !errors.Is(lease.Check(), errReleased) {
		t.Errorf("lease %d ended with %v, and %d follows it", lease.Fence, lease.Check(), next.Fence)
	}
}
