package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

func TestAFailureNamesItsSignalAndClaimsNoMoreThanIsKnown(t *testing.T) {
	const cause = " That signal usually means that memory ran out, or that something outside batchhub killed the process."
	for want, result := range map[string]agentwire.RunResult{
		"It was killed by SIGKILL (code 137)." + cause: {ExitCode: 137, Signal: "SIGKILL"},
		"It was killed by SIGSEGV (code 139).":         {ExitCode: 139, Signal: "SIGSEGV"},
		"It exited with code 255.":                     {ExitCode: 255},

		"It exited with code 137. A shell gives that code when its command is killed by SIGKILL." + cause: {ExitCode: 137},
	} {
		w := busyWorld(t, 1, "a")
		w.finishWith("a", result)
		w.equal("the message", w.task("a").ExecutionInfo.FailureInfo.Message, want)
		w.equal("the exit code", *w.task("a").ExecutionInfo.ExitCode, result.ExitCode)
	}
}
