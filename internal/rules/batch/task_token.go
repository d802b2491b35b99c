package batch

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// JobTokenPrefix tells a task's token from the engine's.
const JobTokenPrefix = "job."

func sign(secret, text string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// token gives the authentication token of the task's attempt. It signs the run's number, so it needs no record and ends with the attempt.
func (t *task) token() string {
	run := strconv.FormatInt(t.Attempt.Run, 10)
	return JobTokenPrefix + run + "." + sign(t.job.account.TokenSecret, run)
}

func (a *account) allowsTokens() bool {
	return slices.Contains(a.Spec.AllowedAuthenticationModes, wire.TaskAuthenticationToken)
}

func (a *account) checkTokensAllowed(settings wire.TokenSettings) error {
	if len(settings.Access) == 0 || a.allowsTokens() {
		return nil
	}
	return wire.Errorf(wire.InvalidPropertyValue, "Account %s does not allow TaskAuthenticationToken. Add it to its authentication modes.",
		a.Spec.ID()).About("authenticationTokenSettings")
}

// TokenScope checks a task's token, and gives the one job that it may access.
func (s *State) TokenScope(token string) (wire.JobID, error) {
	number, _, _ := strings.Cut(strings.TrimPrefix(token, JobTokenPrefix), ".")
	run, _ := strconv.ParseInt(number, 10, 64) // No attempt has the number 0.
	t := s.attempts[run]
	if t == nil || t.gone || len(t.Spec.AuthenticationTokenSettings.Access) == 0 || !hmac.Equal([]byte(token), []byte(t.token())) {
		return wire.JobID{}, wire.Errorf(wire.AuthenticationFailed,
			"This is not the token of a running task. A token ends with the try that it was given to.")
	}
	if a := t.job.account; !a.allowsTokens() {
		return wire.JobID{}, wire.Errorf(wire.AuthenticationFailed,
			"Account %s does not allow TaskAuthenticationToken. Add it to its authentication modes.", a.Spec.ID())
	}
	return t.job.id(), nil
}
