//go:build cluster || fixture

package testbed

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// newerSyntax is what pg_dump writes that PostgreSQL 15 may not read. Neither kind of line affects the data.
var newerSyntax = regexp.MustCompile(`(?m)^(SET transaction_timeout |\\(un)?restrict ).*\n`)

// Dump gives a database as SQL.
func (s *PostgresServer) Dump(tb testing.TB, database string) string {
	tb.Helper()
	dump, err := s.try("pg_dump", "--no-owner", "--no-privileges", "--dbname="+database)
	if err != nil {
		tb.Fatalf("pg_dump: %v\n%s", err, dump)
	}
	return newerSyntax.ReplaceAllString(dump, "")
}

// Load runs SQL, such as a Dump, in a database.
func (s *PostgresServer) Load(tb testing.TB, database string, sql []byte) {
	tb.Helper()
	file := filepath.Join(s.dir, rand.Text()+".sql")
	Must(tb, os.WriteFile(file, sql, 0o644)) //nolint:gosec // The server's user may be another, and its folder is private.
	if output, err := s.try("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file="+file, "--dbname="+database); err != nil {
		tb.Fatalf("psql: %v\n%s", err, output)
	}
}
