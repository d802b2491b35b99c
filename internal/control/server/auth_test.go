package server_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func bearer(t *testing.T, site *testbed.Site) string {
	t.Helper()
	token, err := site.Data.Token()
	testbed.Must(t, err)
	return "Authorization: Bearer " + token
}

func TestAuthentication(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"either key works, and one is renewed while the other is in use": func(t *testing.T, a *testbed.Tenant) {
			account, err := a.Account(t.Context(), a.Work.Account)
			testbed.Must(t, err)
			primary, secondary := a.REST, a.REST
			secondary.Key = account.Keys.Secondary
			primary.Get("/jobs").Is(200)
			secondary.Get("/jobs").Is(200)

			testbed.Must(t, a.RenewKey(t.Context(), a.Work.Account, wire.PrimaryKey))
			primary.Get("/jobs").Refuses(403, "AuthenticationFailed")
			secondary.Get("/jobs").Is(200)
			renewed := a.Caller(t, a.Work.Account)
			renewed.Get("/jobs").Is(200)

			testbed.Must(t, a.RenewKey(t.Context(), a.Work.Account, wire.SecondaryKey))
			secondary.Get("/jobs").Refuses(403, "AuthenticationFailed")
			renewed.Get("/jobs").Is(200)
		},
		"a wrong key or account name is refused and changes nothing": func(t *testing.T, a *testbed.Tenant) {
			wrongKey, wrongName := a.REST, a.REST
			wrongKey.Key, wrongName.Account = a.Tenant(t).REST.Key, "nobody"
			wrongKey.Post("/jobs", `{"id": "j", "poolInfo": {"poolId": "p"}}`).Refuses(403, "AuthenticationFailed", "matches no key")
			wrongName.Get("/jobs").Refuses(403, "AuthenticationFailed", `account named "nobody"`)
			a.REST.Get("/jobs").Is(200).Has("value=[]")
		},
		"a wrong, missing or malformed credential is refused": func(_ *testing.T, a *testbed.Tenant) {
			account := "Batchhub-Account: " + a.Work.Account.String()
			a.REST.Get("/jobs", "Authorization: Bearer wrong", account).Refuses(403, "AuthenticationFailed", "not this engine's")
			a.REST.Get("/jobs", "Authorization: Bearer", account).Refuses(403, "AuthenticationFailed")
			a.REST.Get("/jobs", "Authorization: ").Refuses(403, "AuthenticationFailed", "no Authorization header")
			a.REST.Get("/jobs", "Authorization: SharedKey nocolon").Refuses(400, "InvalidAuthenticationInfo")
		},
		"an old request is refused": func(_ *testing.T, a *testbed.Tenant) {
			a.REST.Get("/jobs", "ocp-date: Tue, 04 Mar 2025 05:06:07 GMT").Refuses(403, "AuthenticationFailed", "within 15 minutes")
		},
		"admin routes take the token and no account key": func(t *testing.T, a *testbed.Tenant) {
			for _, route := range []string{"/admin/v1/engine", "/admin/v1/accounts", "/admin/v1/accounts/" + a.Work.Account.String(), "/admin/v1/agent"} {
				a.REST.Get(route).Refuses(403, "AuthenticationFailed")
				a.REST.Get(route, "Authorization: Bearer wrong").Refuses(403, "AuthenticationFailed")
			}
			a.REST.Get("/admin/v1/accounts", bearer(t, a.Site)).Is(200).Has("value.0.poolAllocationMode=BatchService", "value.0.keys=<nil>")
		},
		"an account without SharedKey takes the token alone": func(t *testing.T, a *testbed.Tenant) {
			account, err := a.Account(t.Context(), a.Work.Account)
			testbed.Must(t, err)
			account.AllowedAuthenticationModes = []wire.AuthenticationMode{wire.TaskAuthenticationToken}
			testbed.Must(t, a.UpdateAccount(t.Context(), account.AccountSpec))
			a.REST.Get("/jobs").Refuses(403, "AuthenticationFailed", "does not allow SharedKey")
			a.REST.Get("/jobs", bearer(t, a.Site), "Batchhub-Account: "+a.Work.Account.String()).Is(200)
			a.REST.Get("/jobs", bearer(t, a.Site)).Refuses(400, "InvalidHeaderValue", "Batchhub-Account must name the account")
		},
		"namesakes in two regions are told apart by key and share nothing": func(t *testing.T, a *testbed.Tenant) {
			spec := wire.NewAccountSpec()
			spec.Name, spec.Location = a.REST.Account, "East US"
			testbed.Must(t, a.AddAccount(t.Context(), spec))
			europe, america := a.WithJob(1, 1).REST, a.Caller(t, spec.ID())
			a.Complete(testbed.TaskSpec("here", "true"))

			america.Get("/pools").Is(200).Has("value=[]")
			america.Get("/jobs/work").Refuses(404, "JobNotFound")
			america.Post("/jobs", `{"id": "work", "poolInfo": {"poolId": "p1"}}`).Is(201)
			america.Post("/jobs/work/tasks", `{"id": "there", "commandLine": "true"}`).Is(201)
			america.Get("/jobs/work/tasks/there").Is(200).Has("state=active", "batchhub.waiting.reason=missing_pool")
			america.Do("DELETE", "/jobs/work", "").Is(202)
			europe.Get("/jobs/work/tasks").Is(200).Has("value.0.id=here", "value.1=<nil>")
		},
	})
}
