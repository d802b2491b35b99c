//go:build browser || cluster || fixture || vm

package testbed

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
)

// PostgresServer is a PostgreSQL server on loopback.
type PostgresServer struct {
	// URL leads to an empty database, and holds Password.
	URL, Password string

	tb        testing.TB
	bin, dir  string
	port      int
	account   *syscall.Credential
	databases atomic.Int64
}

// Postgres starts a private server, which ends with the test.
func Postgres(tb testing.TB) *PostgresServer {
	tb.Helper()
	s := &PostgresServer{tb: tb, bin: postgresPrograms(tb), Password: rand.Text(), port: FreePort(tb)}
	s.URL = s.url("postgres")
	var err error
	s.dir, err = os.MkdirTemp("", "postgres") // Unlike tb.TempDir, it has no parent that shuts another user out.
	Must(tb, err)
	tb.Cleanup(func() {
		_, _ = s.try("pg_ctl", "stop", "--mode=immediate") // The test may have stopped it.
		Must(tb, os.RemoveAll(s.dir))
	})
	password := filepath.Join(s.dir, "password")
	Must(tb, os.WriteFile(password, []byte(s.Password), 0o600))
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root.
		s.chownToNobody(s.dir, password)
	}
	stop := s.command("pg_ctl", "stop", "--mode=immediate") // A kill would leave its shared memory.
	leftover{Folder: s.dir, Stop: stop.Args, Environment: stop.Env, Account: s.account}.register(tb)
	// The collation is one that does not sort by bytes, as on most real servers.
	s.run("initdb", "--username=batchhub", "--pwfile="+password, "--auth=scram-sha-256", "--no-sync",
		"--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en")
	s.Start()
	return s
}

func postgresPrograms(tb testing.TB) string {
	tb.Helper()
	control, err := exec.LookPath("pg_ctl")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl"); err != nil && len(debian) > 0 {
		control, err = debian[len(debian)-1], nil
	}
	if err != nil {
		tb.Fatalf("install PostgreSQL 15 or later, and put pg_ctl on PATH: %v", err)
	}
	control, err = filepath.EvalSymlinks(control)
	Must(tb, err)
	return filepath.Dir(control)
}

func (s *PostgresServer) chownToNobody(paths ...string) {
	s.tb.Helper()
	nobody, err := user.Lookup("nobody")
	Must(s.tb, err)
	uid, _ := strconv.ParseUint(nobody.Uid, 10, 32) // They are numbers on Unix.
	gid, _ := strconv.ParseUint(nobody.Gid, 10, 32)
	s.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	for _, path := range paths {
		Must(s.tb, os.Chown(path, int(s.account.Uid), int(s.account.Gid)))
	}
}

func (s *PostgresServer) url(database string) string {
	return fmt.Sprintf("postgres://batchhub:%s@127.0.0.1:%d/%s?sslmode=disable", s.Password, s.port, database)
}

func (s *PostgresServer) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), filepath.Join(s.bin, program), args...)
	command.Dir = s.dir
	command.SysProcAttr = &syscall.SysProcAttr{Credential: s.account}
	command.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "PGCTLTIMEOUT=120", "PGDATA=" + filepath.Join(s.dir, "data")}
	return command
}

func (s *PostgresServer) try(program string, args ...string) (string, error) {
	output, err := s.command(program, args...).CombinedOutput()
	return string(output), err
}

func (s *PostgresServer) run(program string, args ...string) {
	s.tb.Helper()
	if output, err := s.try(program, args...); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		s.tb.Fatalf("%s: %v\n%s%s", program, err, output, log)
	}
}

// Start returns once the server takes connections.
func (s *PostgresServer) Start() {
	s.tb.Helper()
	s.run("pg_ctl", "start", "--log=log", "--options",
		fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c shared_buffers=32MB", s.port))
}

// Crash ends the server with no checkpoint and no notice to its clients.
func (s *PostgresServer) Crash() {
	s.tb.Helper()
	s.run("pg_ctl", "stop", "--mode=immediate")
}

// NewDatabase gives the URL of another empty database.
func (s *PostgresServer) NewDatabase(tb testing.TB) string {
	tb.Helper()
	name := fmt.Sprint("database", s.databases.Add(1))
	if output, err := s.try("createdb", "--maintenance-db="+s.URL, name); err != nil {
		tb.Fatalf("createdb: %v\n%s", err, output)
	}
	return s.url(name)
}
