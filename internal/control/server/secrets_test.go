package server_test

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// planted finds the secrets of a test. Each is hush-ROLE-WHERE, with the least role that may read it.
var planted = regexp.MustCompile(`hush-[a-z]+-[a-z]+`)

// secretProgram is a program with every kind of secret. It is not to run.
func secretProgram(reader wire.Role, where, endpoint string) string {
	return strings.NewReplacer("HUSH", "hush-"+string(reader)+"-"+where, "URL", endpoint).Replace(`
		"commandLine": "fetch 'URL/a?sv=1&sig=HUSHcommand'", "environmentSettings": [{"name": "A", "value": "HUSHvariable"}],
		"resourceFiles": [{"httpUrl": "URL/a?token=HUSHfile", "filePath": "a"}, {"storageContainerUrl": "URL/acct/box?sig=HUSHcontainer"},
			{"filePath": "b", "batchhub": {"content": "HUSHcontent"}}],
		"containerSettings": {"imageName": "127.0.0.1:1/app", "containerRunOptions": "--env A=HUSHoption",
			"registry": {"registryServer": "127.0.0.1:1", "username": "u", "password": "hush-nobody-password"}}`)
}

// plantSecrets fills an account. Pool "p1" and job "work" run, and the rest waits for a pool that has no nodes.
func plantSecrets(t *testing.T, a *testbed.Tenant) {
	t.Helper()
	admin, account, endpoint := bearer(t, a.Site), wire.AdminPrefix+"/accounts/"+a.P1.Account.String(), a.REST.Endpoint
	program := func(where string) string { return secretProgram(wire.Submitter, where, endpoint) }
	task := func(id, where string) string {
		return fmt.Sprintf(`{"id": %q, %s, "batchhub": {"triggers": {"a": "hush-submitter-%[3]strigger"}},
			"outputFiles": [{"filePattern": "o", "uploadOptions": {"uploadCondition": "taskcompletion"}, "destination": {"container": {
				"containerUrl": "%s/acct/box?sig=hush-submitter-%[3]soutput",
				"uploadHeaders": [{"name": "x-ms-meta-a", "value": "hush-submitter-%[3]sheader"}]}}}]}`,
			id, program(where), where, endpoint)
	}
	job := func(where string) string {
		return fmt.Sprintf(`"poolInfo": {"poolId": "idle"}, "commonEnvironmentSettings": [{"name": "B", "value": "hush-submitter-%s"}],
			"jobManagerTask": {"id": "boss", %s}, "jobPreparationTask": {%s}, "jobReleaseTask": {%s}`,
			where, program(where+"manager"), program(where+"preparation"), program(where+"release"))
	}
	idle, live := testbed.PoolSpec("idle", 0, 1), testbed.PoolSpec("p1", 1, 1)
	idle.StartTask = &wire.StartTask{}
	testbed.Must(t, wire.Decode([]byte("{"+secretProgram(wire.Owner, "pool", endpoint)+"}"), idle.StartTask))
	secretFile := func(value string) wire.Program {
		return wire.Program{
			CommandLine: "echo printed", EnvironmentSettings: []wire.NameValue{{Name: "A", Value: value + "variable"}},
			ResourceFiles: []wire.ResourceFile{{FilePath: "secret", Extra: wire.ResourceFileExtra{Content: new(value + "file")}}},
		}
	}
	live.StartTask = &wire.StartTask{Program: secretFile("hush-owner-node")}
	for _, pool := range []wire.PoolSpec{idle, live} {
		testbed.Must(t, a.AddPool(t.Context(), a.P1.Account, pool))
	}
	testbed.Must(t, a.AddJob(t.Context(), a.P1.Account, testbed.JobSpec("work", "p1")))
	ran, failed := testbed.TaskSpec("t", ""), testbed.TaskSpec("failed", "true")
	ran.Program = secretFile("hush-submitter-ran")
	failed.ResourceFiles = []wire.ResourceFile{{HTTPURL: endpoint + "/a?key=hush-submitter-failed", FilePath: "a"}}
	a.Complete(ran)
	a.Complete(failed)

	a.REST.Post("/jobs", `{"id": "waits", `+job("job")+"}").Is(201)
	a.REST.Post("/jobs/waits/tasks", task("t", "task")).Is(201)
	a.REST.Post("/jobschedules", `{"id": "nightly", "schedule": {}, "jobSpecification": {`+job("schedule")+"}}").Is(201)
	a.REST.Do("PUT", account+"/jobs/waits/arrays/each",
		`{"items": {"a": "`+endpoint+`/a?sig=hush-submitter-item"}, "template": `+task("each", "array")+"}", admin).Is(200)
	a.REST.Do("POST", account+"/hubs", `{"name": "main", "hostJson": "{\"key\": \"hush-submitter-hostjson\"}", "tasks": {"jobId": "waits"},
		"workers": {"poolId": "idle", "min": 1, "max": 1, "targetLatency": "PT1S", "idleTimeout": "PT1M", `+program("hub")+"}}", admin).Is(201)
	testbed.Must(t, a.AddRegion(t.Context(), catalog.Declaration{Name: "cluster", Fleet: wire.Fleet{
		Nomad: &wire.Nomad{Address: "http://" + testbed.FreeAddress(t), Token: "hush-admin-nomad"},
	}}))
}

// plantTaskCall has orchestration "i" declare a task with a secret.
func plantTaskCall(t *testing.T, a *testbed.Tenant) {
	t.Helper()
	hub, err := a.DialHub(t.Context(), wire.HubID{Account: a.P1.Account, Name: "main"})
	testbed.Must(t, err)
	defer hub.Close()
	_, err = hub.StartInstance(t.Context(), &dt.StartRequest{Name: "flow", InstanceId: "i"})
	testbed.Must(t, err)
	items, err := hub.GetWorkItems(t.Context(), &dt.WorkerHello{})
	testbed.Must(t, err)
	item, err := items.Recv()
	testbed.Must(t, err)
	input := wrapperspb.String(`{"commandLine": "true", "environmentSettings": [{"name": "A", "value": "hush-submitter-call"}]}`)
	_, err = hub.CompleteOrchestratorTask(t.Context(), &dt.EpisodeResult{InstanceId: "i", Token: item.Token, Actions: []*dt.Action{
		{Kind: &dt.Action_ScheduleTask{ScheduleTask: &dt.ScheduleTask{Name: wire.RunTaskActivity, Input: input}}},
	}})
	testbed.Must(t, err)
}

// readEverything gives the reply to each route that reads, about each object of plantSecrets, by request.
func readEverything(t *testing.T, a *testbed.Tenant, token string) map[string]string {
	t.Helper()
	nodes, err := a.Nodes(t.Context(), a.P1)
	testbed.Must(t, err)
	hub, err := a.Hub(t.Context(), wire.HubID{Account: a.P1.Account, Name: "main"})
	testbed.Must(t, err)
	replies := map[string]string{}
	for i, names := range []map[string]string{
		{"job": "waits", "task": "t", "array": "each", "stage": "each", "pool": "idle", "schedule": "nightly", "region": "cluster", "failover": "pair"},
		{"job": "work", "task": "t", "pool": "p1", "node": nodes[0].ID, "path...": "wd/secret"},
		{"job": hub.Fleet.Job, "pool": "p1", "node": nodes[0].ID, "path...": "startup/wd/secret"},
	} {
		for _, o := range operations() {
			reads := o.method == "GET" || strings.HasSuffix(o.path, "/query") || strings.HasSuffix(o.path, "/changes")
			if reads && o.needs != wire.Admin {
				replies[fmt.Sprint(o, " of set ", i)] = o.send(a.REST, token, a.P1.Account, names).Body
			}
		}
	}
	for _, o := range []operation{
		{method: "GET", path: "/jobs/waits/tasks", extra: "?$select=environmentSettings,resourceFiles"},
		{method: "GET", path: "/ui/api/task", extra: "?id={id}/jobs/waits/tasks/each-a"},
		{method: "GET", path: "/ui/api/task", extra: "?id={id}/jobs/waits/tasks/t"},
		{method: "GET", path: "/ui/api/task", extra: "?id={id}/jobs/work/tasks/failed"},
		{method: "GET", path: "/ui/api/job", extra: "?id={id}/jobs/waits"},
	} {
		replies[o.String()+o.extra] = o.send(a.REST, token, a.P1.Account, nil).Is(200).Body
	}
	hubs := dt.NewTaskHubSidecarServiceClient(dialHubs(t, a))
	history, err := hubs.StreamInstanceHistory(asSDK(t.Context(), token), &dt.HistoryRequest{InstanceId: "i"})
	for err == nil {
		var chunk *dt.HistoryChunk
		chunk, err = history.Recv()
		replies["the history"] += chunk.String()
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return replies
}

func TestEachRoleReadsItsOwnSecretsAndNoOthers(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	a, spare := site.Tenant(t), site.Tenant(t).WithJob(0, 1)
	plantSecrets(t, a)
	plantTaskCall(t, a)
	testbed.Must(t, a.AddJob(t.Context(), a.P1.Account, testbed.JobSpec("paired", "idle")))
	testbed.Must(t, a.AddFailover(t.Context(), wire.FailoverSpec{
		Name: "pair", PrimaryJobID: spare.Work.String(), StandbyJobID: a.P1.Account.String() + "/jobs/paired",
		PrimaryEndpoint: a.REST.Endpoint, PrimaryAccessKey: spare.REST.Key,
	}))
	failover, err := a.Failover(t.Context(), "pair")
	testbed.Must(t, err)
	hub, err := a.Hub(t.Context(), wire.HubID{Account: a.P1.Account, Name: "main"})
	testbed.Must(t, err)
	keys := strings.NewReplacer(a.REST.Key, "hush-owner-accountkey", hub.Key, "hush-owner-hubkey",
		failover.Key, "hush-admin-failoverkey", spare.REST.Key, "hush-admin-primarykey")

	read := map[wire.Role][]string{}
	for _, role := range wire.Roles() {
		var accounts []wire.AccountID
		if role != wire.Admin {
			accounts = append(accounts, a.P1.Account)
		}
		for request, reply := range readEverything(t, a, site.NewToken(string(role), role, accounts...)) {
			for _, secret := range planted.FindAllString(keys.Replace(reply), -1) {
				read[role] = append(read[role], secret)
				if !role.Includes(wire.Role(strings.Split(secret, "-")[1])) {
					t.Errorf("the %s reads %s in %s", role, secret, request)
				}
			}
		}
	}
	for _, secret := range append(read[wire.Admin],
		"hush-submitter-call", "hush-submitter-hubvariable", "hush-submitter-arrayoutput", "hush-submitter-schedulereleaseoption",
		"hush-owner-nodefile", "hush-owner-accountkey", "hush-owner-hubkey", "hush-admin-nomad", "hush-admin-failoverkey", "hush-admin-primarykey",
	) {
		if role := wire.Role(strings.Split(secret, "-")[1]); !slices.Contains(read[role], secret) {
			t.Errorf("the %s reads %s nowhere", role, secret)
		}
	}

	viewer := "Authorization: Bearer " + site.NewToken("guesser", wire.Viewer, a.P1.Account)
	a.REST.Get("/jobs/work/tasks/t/files/stdout.txt", viewer).Is(200)
	a.REST.Get("/jobs/waits/tasks/t", viewer).Is(200).Has("environmentSettings.0.name=A", "environmentSettings.0.value=***")
	search := wire.AdminPrefix + "/accounts/" + a.P1.Account.String() + "/jobs/waits/tasks?match=hush-submitter-it"
	a.REST.Get(search, bearer(t, site)).Is(200).Has("tasks.0.name=each-a")
	a.REST.Get(search, viewer).Is(200).Has("tasks=[]")
	const guess = "/jobs/waits/tasks?$filter=startswith(containerSettings/containerRunOptions,'--env%20A=hush-submitter-task')"
	a.REST.Get(guess, bearer(t, site), wire.AccountHeader+": "+a.P1.Account.String()).Is(200).Has("value.0.id=t")
	a.REST.Get(guess, viewer).Is(200).Has("value=[]")
}
