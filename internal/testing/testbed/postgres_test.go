//go:build cluster

package testbed

import "testing"

func TestPostgresComesBackAfterACrash(t *testing.T) {
	t.Parallel()
	server := Postgres(t)
	server.Crash()
	server.Start()
	server.NewDatabase(t)
}
