package provider_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// debugLog gives all that Terraform and the provider log with TF_LOG=debug while run runs.
func debugLog(w *testbed.Workspace, run func()) string {
	usual, path := w.Environment, filepath.Join(w.Dir, "debug.log")
	w.Environment = append(slices.Clip(usual), "TF_LOG=debug", "TF_LOG_PATH="+path)
	run()
	w.Environment = usual
	return string(must(os.ReadFile(path)))
}

// logged checks that one line of a log has a message with all the fields, which come in any order.
func logged(t *testing.T, log, message string, fields ...string) {
	t.Helper()
	var candidates []string
	for line := range strings.Lines(log) {
		if !strings.Contains(line, ": "+message+":") {
			continue
		}
		if !slices.ContainsFunc(fields, func(field string) bool { return !strings.Contains(strings.TrimSpace(line)+" ", " "+field) }) {
			return
		}
		candidates = append(candidates, line)
	}
	t.Errorf("want %q with %q among:\n%s", message, fields, strings.Join(candidates, ""))
}
