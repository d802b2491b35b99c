package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// runningToken starts task "boss" of job "work", and gives its token.
func runningToken(t *testing.T, a *testbed.Tenant) (token string) {
	t.Helper()
	boss := testbed.TaskSpec("boss", `sh -c 'echo $AZ_BATCH_AUTHENTICATION_TOKEN; exec tail -f /dev/null'`)
	boss.AuthenticationTokenSettings.Access = []string{"job"}
	a.WithJob(1, 1).Queue(boss)
	testbed.Eventually(t, "the task has printed its token", func() (whole bool) {
		reply := a.REST.Get("/jobs/work/tasks/boss/files/stdout.txt")
		token, whole = strings.CutSuffix(reply.Body, "\n")
		return reply.Status == 200 && whole
	})
	return token
}

func TestJobTokens(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"a script may put a slash after the account's URL": func(t *testing.T, a *testbed.Tenant) {
			token := "Authorization: Bearer " + runningToken(t, a)
			a.REST.Do("POST", "//jobs/work/tasks", `{"id": "child", "commandLine": "true"}`, token).Is(201)
			a.REST.Get("//pools", token).Refuses(403, "AuthenticationFailed")
		},
		"a token opens its own job and nothing else": func(t *testing.T, a *testbed.Tenant) {
			token, neighbour := "Authorization: Bearer "+runningToken(t, a), a.Tenant(t).WithJob(0, 1)
			testbed.Must(t, a.AddJob(t.Context(), a.Work.Account, testbed.JobSpec("other", "p1")))
			a.REST.Do("POST", "/jobs/WORK/tasks", `{"id": "child", "commandLine": "true"}`,
				token, "Batchhub-Account: "+neighbour.Work.Account.String()).Is(201)
			a.REST.Get("/jobs/work/taskcounts", token).Is(200).Has("taskCounts.active=1")
			neighbour.REST.Get("/jobs/work/tasks").Is(200).Has("value=[]")

			for _, route := range []string{
				"/jobs", "/jobs/other", "/jobs/other/tasks", "/jobs/work%2F..%2Fother", "/pools", "/pools/work", "/jobschedules/work",
				"/applications", "/lifetimejobstats", "/certificates", "/pools/p1/nodes/n/files/shared/x",
			} {
				a.REST.Get(route, token).Refuses(403, "AuthenticationFailed", "only the routes under /jobs/work")
			}
			a.REST.Do("POST", "/jobs", `{"id": "work", "poolInfo": {"poolId": "p1"}}`, token).Refuses(403, "AuthenticationFailed")
			a.REST.Get("/admin/v1/accounts", token).Refuses(403, "AuthenticationFailed")
		},
		"a token ends with its try, and an altered one never works": func(t *testing.T, a *testbed.Tenant) {
			token := "Authorization: Bearer " + runningToken(t, a)
			for _, wrong := range []string{token + "0", token[:len(token)-1], "Authorization: Bearer job."} {
				a.REST.Get("/jobs/work", wrong).Refuses(403, "AuthenticationFailed")
			}
			a.REST.Post("/jobs/work/tasks/boss/terminate", "").Is(204)
			a.REST.Get("/jobs/work", token).Refuses(403, "AuthenticationFailed", "not the token of a running task")
		},
		"a token stops working when its account stops allowing them": func(t *testing.T, a *testbed.Tenant) {
			token := "Authorization: Bearer " + runningToken(t, a)
			account, err := a.Account(t.Context(), a.Work.Account)
			testbed.Must(t, err)
			account.AllowedAuthenticationModes = []wire.AuthenticationMode{wire.SharedKey}
			testbed.Must(t, a.UpdateAccount(t.Context(), account.AccountSpec))
			a.REST.Get("/jobs/work", token).Refuses(403, "AuthenticationFailed", "does not allow TaskAuthenticationToken")
		},
		"no token, key or SAS reaches a log": func(t *testing.T, a *testbed.Tenant) {
			token := runningToken(t, a)
			a.REST.Get("/pools", "Authorization: Bearer "+token).Is(403)
			a.REST.Post("/jobs/work/tasks/boss/terminate", "").Is(204)
			fetcher := testbed.TaskSpec("fetcher", "true")
			fetcher.ResourceFiles = []wire.ResourceFile{{HTTPURL: a.REST.Endpoint + "/absent?sig=hush-hush", FilePath: "in"}}
			a.Complete(fetcher)
			for _, name := range []string{"engine.log", "agent.log"} {
				log, err := os.ReadFile(filepath.Join(string(a.Data), name))
				testbed.Must(t, err)
				for _, secret := range []string{token, a.REST.Key, "hush-hush"} {
					if strings.Contains(string(log), secret) {
						t.Errorf("%s holds %s", name, secret)
					}
				}
			}
		},
	})
}
