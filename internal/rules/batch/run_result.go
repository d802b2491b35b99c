package batch

import (
	"fmt"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// stderrTailSize is how much of a failed run's stderr is kept to explain the failure.
const stderrTailSize = 2 << 10

// shouldRetry reports whether a result calls for a retry: only a non-zero exit does, and only while retries are left.
func shouldRetry(result *agentwire.RunResult, used, limit int) bool {
	return result.Failure == nil && result.ExitCode != 0 && (limit == wire.NoLimit || used < limit)
}

func recordResult(execution *wire.Execution, result *agentwire.RunResult, now time.Time) {
	execution.EndTime = now
	execution.Result = wire.Failure
	execution.FailureInfo = result.Failure
	if result.Failure != nil {
		return
	}
	execution.ExitCode = new(result.ExitCode)
	exited := describeExit(result)
	switch {
	case result.UploadFailure != nil:
		execution.FailureInfo = new(*result.UploadFailure)
		execution.FailureInfo.Message = exited + " " + result.UploadFailure.Message
	case result.ExitCode != 0:
		execution.FailureInfo = &wire.FailureInfo{Category: wire.UserError, Code: wire.FailureExitCode, Message: exited}
	default:
		execution.Result = wire.Success
	}
}

func terminationFailure(why string) *wire.FailureInfo {
	return &wire.FailureInfo{Category: wire.UserError, Code: wire.TaskEnded, Message: why}
}

func timeLimitReached(limit wire.Duration) string {
	return fmt.Sprintf("It reached its time limit of %s.", time.Duration(limit))
}

func stderrOfFailure(execution *wire.Execution, result *agentwire.RunResult) string {
	if execution.Result != wire.Failure {
		return ""
	}
	return stderrTail(result.Output.Stderr)
}

func stderrTail(stderr wire.Tail) string {
	return strings.TrimSpace(strings.ToValidUTF8(string(stderr.Data[max(0, len(stderr.Data)-stderrTailSize):]), ""))
}

func withStderr(text, stderr string) string {
	if stderr == "" {
		return text
	}
	return text + " The end of its stderr:\n" + stderr
}
