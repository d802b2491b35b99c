package batch

import (
	"fmt"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

// signalExitBase is what a shell adds to the number of the signal that ended its command.
const signalExitBase = 128

// signalNames has the signals that end a process, and that have the same number on Linux and macOS.
var signalNames = map[int]string{
	1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 8: "SIGFPE", 9: "SIGKILL",
	11: "SIGSEGV", 13: "SIGPIPE", 14: "SIGALRM", 15: "SIGTERM", 24: "SIGXCPU", 25: "SIGXFSZ",
}

// describeExit says how a program ended. A code alone proves no signal, since a program may exit with any.
func describeExit(result *agentwire.RunResult) string {
	signal, text := result.Signal, fmt.Sprintf("It exited with code %d.", result.ExitCode)
	if signal != "" {
		text = fmt.Sprintf("It was killed by %s (code %d).", signal, result.ExitCode)
	} else if signal = signalNames[result.ExitCode-signalExitBase]; signal != "" {
		text += fmt.Sprintf(" A shell gives that code when its command is killed by %s.", signal)
	}
	if signal == "SIGKILL" {
		text += " That signal usually means that memory ran out, or that something outside batchhub killed the process."
	}
	return text
}
