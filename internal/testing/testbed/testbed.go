// Package testbed gives tests the real thing: the batchhub binary, an engine
// with its own data directory, and the Terraform CLI. Only tests import it.
package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
)

// waitTimeout ends a wait that would otherwise hang the suite. No test measures time by it.
const waitTimeout = 2 * time.Minute

// Root is the top of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// build shares one file between the test processes of all packages; go skips the work when it is up to date.
var build = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(Root(), ".build", "test", "terraform-provider-batchhub")
	if err := os.MkdirAll(filepath.Dir(binary), 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Dir(binary) + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	command := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", binary, ".")
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return binary, nil
})

// Binary is the path of batchhub, built from this source.
func Binary(tb testing.TB) string {
	tb.Helper()
	binary, err := build()
	Must(tb, err)
	return binary
}

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Eventually waits for a condition.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	if client.Poll(ctx, func() (bool, error) { return holds(), nil }) != nil {
		tb.Fatalf("gave up waiting until %s", what)
	}
}

// Contains checks a text for phrases, however Terraform has wrapped its lines.
func Contains(tb testing.TB, text string, phrases ...string) {
	tb.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(Unwrap(text), Unwrap(phrase)) {
			tb.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

// Unwrap makes each run of white space one blank.
func Unwrap(text string) string {
	return strings.Join(strings.Fields(text), " ")
}
