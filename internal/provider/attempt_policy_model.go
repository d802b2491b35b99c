package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// attemptPolicyModel is how the tries of a task, or of all a job's tasks, are spaced and stopped.
type attemptPolicyModel struct {
	RetryBackoff *retryBackoffModel `tfsdk:"retry_backoff"`
	KillGrace    string             `tfsdk:"kill_grace"`
}

type retryBackoffModel struct {
	Initial string `tfsdk:"initial"`
	Max     string `tfsdk:"max"`
}

// attemptPolicyAttributes end their descriptions with scope.
func attemptPolicyAttributes(prefix, scope string) tfschema.Attributes {
	return tfschema.Attributes{
		"retry_backoff": {
			Description: "A pause before each retry, which doubles each time. Jitter takes up to half off each pause. " + scope,
			SingleNested: tfschema.Attributes{
				"initial": {Type: types.StringType, Required: true, Spelling: duration, APIProperty: prefix + "retryBackoff.initial",
					Description: "The first pause. With `0s` there are none."},
				"max": {Type: types.StringType, Spelling: duration, APIProperty: prefix + "retryBackoff.max",
					Description: "The longest pause, up to 7 days. Default: 10 minutes, or `initial` if that is longer."},
			}},
		"kill_grace": {Type: types.StringType, Spelling: duration, APIProperty: prefix + "killGrace",
			Description: "When a running task is stopped, all its processes get SIGTERM, and SIGKILL this much later, up to an hour. " +
				"With `0s` or none, they get SIGKILL at once. " + scope},
	}
}

func (m attemptPolicyModel) policy() wire.AttemptPolicy {
	return wire.AttemptPolicy{
		KillGrace: durationOf(m.KillGrace),
		RetryBackoff: mapPointer(m.RetryBackoff, func(m retryBackoffModel) wire.RetryBackoff {
			return wire.RetryBackoff{Initial: orZero(durationOf(m.Initial)), Max: durationOf(m.Max)}
		}),
	}
}

func attemptPolicyOf(policy wire.AttemptPolicy) attemptPolicyModel {
	return attemptPolicyModel{
		KillGrace: durationText(policy.KillGrace),
		RetryBackoff: mapPointer(policy.RetryBackoff, func(backoff wire.RetryBackoff) retryBackoffModel {
			return retryBackoffModel{backoff.Initial.String(), durationText(backoff.Max)}
		}),
	}
}
