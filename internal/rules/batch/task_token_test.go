package batch_test

import (
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func withToken(spec *wire.TaskSpec) { spec.AuthenticationTokenSettings.Access = []string{"job"} }

func authentication(mode wire.AuthenticationMode) func(*wire.AccountSpec) {
	return func(spec *wire.AccountSpec) { spec.AllowedAuthenticationModes = []wire.AuthenticationMode{mode} }
}

func (w *world) tokenOf(task string) string {
	return w.processes(task)[0].variable("AZ_BATCH_AUTHENTICATION_TOKEN")
}

func TestATokenOpensOneJobForAsLongAsItsTry(t *testing.T) {
	w := busyWorld(t, 3, "plain")
	w.addTask("a", withToken, retries(1))
	w.addJob("led", "pool", withManager(func(task *wire.JobManagerTask) { task.AuthenticationTokenSettings.Access = []string{"job"} }))
	first := w.tokenOf("a")
	w.must(w.RenewKey(accountID, wire.PrimaryKey, "renewed"))
	w.restartEngine()
	w.equal("scopes", []wire.JobID{get(w.TokenScope(first)), get(w.TokenScope(w.tokenOf(manager)))}, []wire.JobID{theJob, jobID("led")})
	w.equal("a token that nobody asked for", w.tokenOf("plain"), "")

	w.finish("a", 1)
	second := w.tokenOf("a")
	w.equal("scope", get(w.TokenScope(second)), theJob)
	cut := strings.LastIndex(second, ".")
	for _, bad := range []string{"", "job.", first, second[:cut], second[:cut] + first[cut:]} {
		w.refused(errorOf(w.TokenScope(bad)), wire.AuthenticationFailed)
	}
	w.agent.slow = true
	w.must(w.DeleteTask(w.taskID("a")))
	w.refused(errorOf(w.TokenScope(second)), wire.AuthenticationFailed)
}

func TestAnAccountThatAllowsNoTokensGivesAndTakesNone(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addTask("a", withToken)
	w.must(w.UpdateAccount(accountSpec(authentication(wire.SharedKey))))
	w.refused(errorOf(w.TokenScope(w.tokenOf("a"))), wire.AuthenticationFailed)
	w.invalid(w.tryTask("b", withToken), "authenticationTokenSettings", "does not allow")
}
