package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestANamedTokenIsCreatedListedAuditedAndRevoked(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	job := site.NewJob(0, 1)
	wantText(t, command(site, "token list").Succeeds(), "The engine has no named tokens.\n")
	wantText(t, command(site, "whoami").Succeeds(), "This is the engine's own token, which has the role admin.\n")

	created := site.Batchhub("token", "create", "ci", "--role", " Submitter", "--account", "Main", "--account", "East US/later", "--expires", "30d")
	token := created.Succeeds()
	if !regexp.MustCompile(`^batchhub_\w+\n$`).MatchString(token) {
		t.Fatalf("it prints %q", token)
	}
	testbed.Contains(t, created.Wait().Stderr, "Token ci has the role submitter in westeurope/main, eastus/later. It expires at")
	testbed.Contains(t, command(site, "token create ann --role viewer --json").Succeeds(), `"token": "batchhub_`, `"accounts": []`)
	testbed.Contains(t, command(site, "token list").Succeeds(), "ann viewer every account", "never ci submitter eastus/later, westeurope/main")
	var listed []struct {
		Name, Token string
		Expires     time.Time
	}
	testbed.Must(t, json.Unmarshal([]byte(command(site, "token list --json").Succeeds()), &listed))
	if len(listed) != 2 || listed[1].Token != "" || time.Until(listed[1].Expires).Round(time.Hour) != 30*24*time.Hour {
		t.Errorf("it lists %+v", listed)
	}
	wantText(t, pressTab(site, "token revoke "), "ann ci :4")
	wantText(t, pressTab(site, "token create x --role "), "viewer submitter owner admin :4")
	wantText(t, pressTab(site, "token create x --account "), "main :4")

	// With no endpoint the token counts at the data directory's engine, also as a file saved on Windows gives it.
	asCI := func(line string, more ...string) *testbed.Process {
		more = append(more, "BATCHHUB_TOKEN="+strings.TrimSpace(token)+"\r\n")
		return testbed.Start(t, site.Dir, more, testbed.Binary(t), strings.Fields(line)...)
	}
	testbed.Contains(t, asCI("whoami --json").Succeeds(), `"name": "ci"`, `"role": "submitter"`)
	asCI("token list").Fails("needs the role admin")
	testbed.Contains(t, asCI("whoami --data-dir .batchhub", "BATCHHUB_ENDPOINT=http://"+testbed.FreeAddress(t)).Succeeds(), "the engine's own token")
	asCI("serve --data-dir other").Fails("BATCHHUB_TOKEN holds a named token")
	testbed.Must(t, site.AddTask(t.Context(), job, testbed.TaskSpec("t", "true")))
	asCI("cancel work t").Succeeds()
	testbed.Contains(t, command(site, "audit terminate --since 7d").Succeeds(), "named token ci")

	testbed.Must(t, site.AddTask(t.Context(), job, testbed.TaskSpec("queued", "true")))
	watcher := asCI("status --watch")
	awaitOutput(t, watcher, "work")
	wantText(t, command(site, "token revoke ci").Succeeds(), "Token ci is revoked.\n")
	watcher.Fails("Token ci was revoked")
	command(site, "token revoke ci").Fails(`no token named "ci"`)
}

func TestTheAccountThatAnSDKsTokenEndsInDoesNotRedirectACommand(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	job := site.NewJob(0, 1)
	holder := site.NewHolder("ann", wire.Viewer)
	holder.Environment = append(holder.Environment, "BATCHHUB_TOKEN="+holder.Token+"@"+site.NewAccount("other").String())
	testbed.Contains(t, holder.Batchhub("status", "--json").Succeeds(), job.String())
}

func TestAMistakenTokenIsRefusedWithTheFlagToMend(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	site.NewAccount("main")
	site.NewHolder("taken", wire.Viewer)
	for line, want := range map[string]string{
		"x":                                    "--role takes viewer, submitter, owner or admin",
		"x --role reader":                      `not "reader"`,
		"--role viewer":                        "usage: batchhub token create NAME",
		"a/b --role viewer":                    "A token's name takes",
		"Taken --role viewer":                  "There is a token named taken already",
		"x --role admin --account main":        "Name no account, or give the role owner",
		"x --role viewer --account absent":     "LOCATION/NAME",
		"x --role viewer --account moon/main":  "moon",
		"x --role viewer --account=":           "--account is empty",
		"x --role viewer --account main,,main": "--account is empty",
		"x --role viewer --expires=":           "--expires",
		"x --role viewer --expires 0s":         "above zero",
		"x --role viewer --expires soon":       "write it like 30d",
	} {
		if refused := command(site, "token create "+line); refused.Fails(want) != refused.Wait().Stderr {
			t.Errorf("%s prints %q", line, refused.Wait().Stdout)
		}
	}
}

// leastRoles gives the role that each command needs. They run in this order, which leaves each something to work on.
var leastRoles = []struct {
	role  wire.Role
	lines []string
}{
	{wire.Viewer, []string{
		"whoami", "status", "tasks", "logs done", "why done", "report", "report work", "wait work", "node list", "fault list", "failover list",
		"storage list", "storage list main/in", "storage get main/in/text -", "hub list", "hub show", "hub instances", "hub history one",
		"export", "export --records", "export --history", "audit", "ui --print",
	}},
	{wire.Submitter, []string{
		"run -- true", "rerun", "clean", "prune --older-than 1h", "storage put text main/in/more", "storage delete main/in/more",
		"hub start Wait --id two", "hub raise one Go", "hub terminate one", "hub purge one", "cancel work",
	}},
	{wire.Owner, []string{
		"account env", "account renew-key", "hub env", "node stop-scheduling NODE", "node resume-scheduling NODE", "node save-logs NODE",
		"node reboot NODE",
	}},
	{wire.Admin, []string{
		"token list", "token create x --role viewer", "token revoke x", "machine list", "fault stage zone --zone 3", "fault end", "backup copy.zip",
		"token rotate", "stop",
	}},
}

func TestEachCommandWorksForItsRoleAndNamesThatToTheOneBelow(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	site.ServeTLS(testbed.NewAuthority(t), "--allow-faults")
	site.TenantOf(t, site.NewAccount("foreign")).WithJob(0, 1).LinkStorage().NewHub(wire.HubSpec{})
	a := site.TenantOf(t, site.NewAccount("main")).WithJob(1, 1).LinkStorage()
	task := testbed.TaskSpec("done", "echo hello")
	task.EnvironmentSettings = []wire.NameValue{{Name: "PASSWORD", Value: "hush-41"}}
	node := a.Complete(task).NodeInfo.NodeID
	a.Store("in", "text", "words")
	a.NewHub(wire.HubSpec{}).Begin("Wait", "one", nil)
	testbed.Must(t, os.WriteFile(filepath.Join(a.Dir, "text"), nil, 0o600))

	var below *testbed.Holder
	for _, level := range leastRoles {
		accounts := []wire.AccountID{a.P1.Account}
		if level.role == wire.Admin {
			accounts = nil
		}
		holder := site.NewHolder("the-"+string(level.role), level.role, accounts...)
		for _, line := range level.lines {
			args := strings.Fields(strings.Replace(line, "NODE", node, 1))
			if below != nil {
				below.Batchhub(args...).Fails("needs the role " + string(level.role))
			}
			p := holder.Batchhub(args...)
			p.Succeeds()
			if level.role != wire.Admin && strings.Contains(p.Output(), "foreign") || strings.Contains(p.Output(), "hush-41") {
				t.Errorf("%s shows a %s too much:\n%s", line, level.role, p.Output())
			}
		}
		if level.role == wire.Owner {
			holder.Batchhub("drill", "zone", "--zone", "1").Fails("needs the role admin")
			holder.Batchhub("tasks", "westeurope/foreign/jobs/work").Fails("in account westeurope/foreign, which is outside its accounts")
		}
		below = holder
	}
}

func TestAViewersExportHasAVariableWithNoValueForEachSecret(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	a := site.TenantOf(t, site.NewAccount("main")).WithJob(0, 1)
	task := testbed.TaskSpec("t", "true")
	task.EnvironmentSettings = []wire.NameValue{{Name: "PASSWORD", Value: "hush"}}
	task.ResourceFiles = []wire.ResourceFile{{FilePath: "f", HTTPURL: "http://ann:hush@" + testbed.FreeAddress(t) + "/f"}}
	a.Queue(task)
	export := site.NewHolder("ann", wire.Viewer).Batchhub("export", "--secrets", "values.tfvars")
	hcl := export.Succeeds()
	testbed.Contains(t, hcl, "PASSWORD = var.task_t_environment_password", "http_url = var.task_t_resource_files_http_url")
	testbed.Contains(t, export.Wait().Stderr, "needs the role submitter: set variable task_t_environment_password", "task_t_resource_files_http_url")
	values, err := os.ReadFile(filepath.Join(a.Dir, "values.tfvars"))
	if err != nil || len(values) > 0 || strings.Contains(hcl, "***") {
		t.Errorf("the values are %q (%v), for:\n%s", values, err, hcl)
	}
}
