package batch

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// policy is the task's own, with its job's filling the gaps.
func (t *task) policy() wire.AttemptPolicy {
	policy := t.job.Spec.Declared.AttemptPolicy
	if own := t.Spec.Constraints.Policy; own != nil {
		policy.RetryBackoff = cmp.Or(own.RetryBackoff, policy.RetryBackoff)
		policy.KillGrace = cmp.Or(own.KillGrace, policy.KillGrace)
	}
	return policy
}

// pausing reports whether the task sits out the pause before a retry. It is queued then, but not ready.
func (t *task) pausing() bool { return t.State == wire.TaskActive && !t.RetryAt.IsZero() }

// nextRetryAt gives the end of the pause before the retry that has just been counted, or zero if there is no pause.
func (t *task) nextRetryAt(now time.Time) time.Time {
	backoff := t.policy().RetryBackoff
	if backoff == nil || backoff.Initial == 0 {
		return time.Time{}
	}
	pause, longest := backoff.Initial, backoff.Longest()
	for retry := 1; retry < t.Execution.RetryCount && pause < longest; retry++ {
		pause = min(2*pause, longest)
	}
	// A hash stands in for randomness: tasks that failed together come back apart, and a simulation repeats itself.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", t.home(), t.key(), t.Execution.RetryCount))
	jitter := wire.Duration(binary.BigEndian.Uint64(sum[:])>>1) % (pause/2 + 1)
	return (pause - jitter).After(now)
}

// watchPause gives the task's one timer to the end of its pause, unless its time limit comes first.
// The timer also keeps the task from being offloaded.
func (s *State) watchPause(t *task) {
	if t.pausing() && (t.timer == nil || t.RetryAt.Before(t.timer.at)) {
		s.setTimer(&t.entity, t.RetryAt, func() { s.changeTask(t, func() { t.RetryAt = time.Time{} }) })
	}
}

// pauseWait is nil unless the task is pausing.
func (t *task) pauseWait() *wire.Waiting {
	if !t.pausing() {
		return nil
	}
	wait := waiting(wire.WaitRetryBackoff, wire.Moving, "Its last try failed. It pauses until %s, before retry %d.",
		t.RetryAt.UTC().Format(time.RFC3339), t.Execution.RetryCount)
	wait.Until = t.RetryAt
	return wait
}

func (t *task) mirroredPause() *wire.RetryPause {
	if !t.pausing() {
		return nil
	}
	return &wire.RetryPause{Retry: t.Execution.RetryCount, Until: t.RetryAt}
}

// mergePause has a queued copy sit out the other side's pause, and count on from its retries.
func (t *task) mergePause(pause *wire.RetryPause) {
	if pause != nil && t.State == wire.TaskActive && pause.Retry > t.Execution.RetryCount {
		t.Execution.RetryCount, t.RetryAt = pause.Retry, wire.ClampTime(pause.Until)
	}
}
