package server_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// tokenFor makes a token that is named after the tenant's account and a role, and covers that account and any others.
func tokenFor(a *testbed.Tenant, role wire.Role, others ...wire.AccountID) (name, secret string) {
	name = a.P1.Account.Name + "-" + string(role)
	return name, a.NewToken(name, role, append(others, a.P1.Account)...)
}

func clientFor(a *testbed.Tenant, role wire.Role, others ...wire.AccountID) *client.Client {
	_, secret := tokenFor(a, role, others...)
	return a.With(secret)
}

func as(token string) string { return "Authorization: Bearer " + token }

func denied(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if !wire.HasCode(err, wire.PermissionDenied) {
		t.Fatalf("got %v, want PermissionDenied", err)
	}
	testbed.Contains(t, err.Error(), phrases...)
}

func wantStatus(t *testing.T, err error, code codes.Code, phrases ...string) {
	t.Helper()
	if status.Code(err) != code {
		t.Fatalf("got %v, want %s", err, code)
	}
	testbed.Contains(t, status.Convert(err).Message(), phrases...)
}

func TestNamedTokensAsSDKsSendThem(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"the account is the only one that exists, or else is chosen": func(t *testing.T, a *testbed.Tenant) {
			second := wire.NewAccountSpec()
			second.Name, second.Location = a.P1.Account.Name+"b", "eastus"
			_, token := tokenFor(a.WithJob(0, 1), wire.Viewer, second.ID())
			a.REST.Get("/jobs", as(token)).Is(200).Has("value.0.id=work")

			testbed.Must(t, a.AddAccount(t.Context(), second))
			a.REST.Get("/jobs", as(token)).Refuses(400, "InvalidHeaderValue", "Several accounts", "TOKEN@"+second.ID().String())
			a.REST.Get("/jobs", as(token+"@"+second.ID().String())).Is(200).Has("value=[]")
			a.REST.Get("/jobs", as(token+"@"+strings.ToUpper(a.P1.Account.Name))).Is(200).Has("value.0.id=work")
			a.REST.Get("/jobs", as(token), wire.AccountHeader+": "+a.P1.Account.String()).Is(200).Has("value.0.id=work")
			a.REST.Get("/jobs", as(token+"@nobody")).Refuses(404, "AccountNotFound", `is named "nobody"`)
			a.REST.Get("/jobs", as(token+"@a/b/c")).Refuses(400, "InvalidHeaderValue", "LOCATION/NAME")
			a.REST.Get("/jobs", as(token[:len(token)-1])).Refuses(403, "AuthenticationFailed", "copied whole")
		},
		"the hub is the only one of its name, or else is chosen": func(t *testing.T, a *testbed.Tenant) {
			b, hubs := a.Tenant(t), dt.NewTaskHubSidecarServiceClient(dialHubs(t, a))
			_, token := tokenFor(a, wire.Submitter, b.P1.Account)
			start := func(token, id string) error {
				_, err := hubs.StartInstance(asSDK(t.Context(), token), &dt.StartRequest{Name: "sum", InstanceId: id})
				return err
			}
			wantStatus(t, start(token, "early"), codes.PermissionDenied, `no task hub named "main"`)
			first := a.NewHub(wire.HubSpec{})
			testbed.Must(t, start(token, "one"))
			second := b.NewHub(wire.HubSpec{})
			wantStatus(t, start(token, "two"), codes.InvalidArgument, "Several accounts have a task hub named main", "TOKEN@")
			testbed.Must(t, start(token+"@"+b.P1.Account.Name, "two"))

			for id, hub := range map[string]*testbed.TaskHub{"one": first, "two": second} {
				worker, err := a.With(token).DialHub(t.Context(), hub.ID)
				testbed.Must(t, err)
				stop := testbed.ServeSums(t, worker, testbed.Steps)
				testbed.Contains(t, hub.Output(id), "15")
				stop()
				testbed.Must(t, worker.Close())
			}
		},
		"a revocation ends a download and a worker's stream, and spares the channel's other calls": func(t *testing.T, a *testbed.Tenant) {
			const size = 32 << 20 // More than the buffers of a connection hold.
			a.LinkStorage().Store("box", "large", strings.Repeat("x", size))
			hub, hubs := a.NewHub(wire.HubSpec{}), dt.NewTaskHubSidecarServiceClient(dialHubs(t, a))
			name, token := tokenFor(a, wire.Submitter)
			items, err := hubs.GetWorkItems(asSDK(t.Context(), token), &dt.WorkerHello{})
			testbed.Must(t, err)
			spared, err := hubs.GetWorkItems(asSDK(t.Context(), hub.Key), &dt.WorkerHello{})
			testbed.Must(t, err)
			hub.Await("has both workers", func(h *wire.Hub) bool { return len(h.Load.Workers) == 2 })
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet,
				a.REST.Endpoint+wire.AdminPrefix+"/storage/"+a.P1.Account.String()+"/blob/bytes?container=box&name=large", nil)
			testbed.Must(t, err)
			testbed.Bearer(token)(request)
			download, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
			testbed.Must(t, err)
			defer download.Body.Close()

			testbed.Must(t, a.RevokeToken(t.Context(), name))
			if got, err := io.Copy(io.Discard, download.Body); err == nil || download.ContentLength != size {
				t.Errorf("the download gave %d of %d bytes, and %v", got, download.ContentLength, err)
			}
			_, err = items.Recv()
			wantStatus(t, err, codes.Unauthenticated, "Token "+name+" has been revoked")
			a.REST.Get("/jobs", as(token)).Refuses(403, "AuthenticationFailed", "Token "+name+" was revoked at")
			hub.Await("has one worker", func(h *wire.Hub) bool { return len(h.Load.Workers) == 1 })
			hub.Begin("sum", "after", nil)
			_, err = spared.Recv()
			testbed.Must(t, err)
		},
		"expiry ends a wait": func(t *testing.T, a *testbed.Tenant) {
			a.NewHub(wire.HubSpec{}).Begin("sum", "waits", nil)
			hubs := dt.NewTaskHubSidecarServiceClient(dialHubs(t, a))
			holder := wire.Principal{Name: "brief", Role: wire.Viewer, Accounts: []wire.AccountID{a.P1.Account}}
			var token string
			testbed.Eventually(t, "a token is made before it expires", func() bool {
				var err error
				holder.Expires = time.Now().Add(time.Second)
				token, err = a.AddToken(t.Context(), holder)
				return err == nil
			})
			_, err := hubs.WaitForInstanceCompletion(asSDK(t.Context(), token), &dt.GetRequest{InstanceId: "waits"})
			wantStatus(t, err, codes.Unauthenticated, "Token brief expired at")
			a.REST.Get("/metrics", as(token)).Refuses(403, "AuthenticationFailed", "Token brief expired at")
		},
		"an admin may revoke its own token": func(_ *testing.T, a *testbed.Tenant) {
			token := a.NewToken("leaving", wire.Admin)
			a.REST.Do("DELETE", wire.AdminPrefix+"/tokens/Leaving", "", as(token)).Is(204)
			a.REST.Get(wire.AdminPrefix+"/principal", as(token)).Refuses(403, "AuthenticationFailed", "revoked")
		},
		"the audit names the token, and no file holds it": func(t *testing.T, a *testbed.Tenant) {
			a.WithJob(0, 1).NewHub(wire.HubSpec{})
			hubs, auditor := dt.NewTaskHubSidecarServiceClient(dialHubs(t, a)), clientFor(a, wire.Viewer)
			name, token := tokenFor(a, wire.Submitter)
			a.REST.Do("POST", "/jobs/work/tasks", `{"id": "t", "commandLine": "true"}`, as(token)).Is(201)
			a.REST.Do("DELETE", "/pools/p1", "", as(token)).Is(403)
			_, err := hubs.StartInstance(asSDK(t.Context(), token), &dt.StartRequest{Name: "sum", InstanceId: "i"})
			testbed.Must(t, err)
			testbed.Must(t, a.RevokeToken(t.Context(), name))
			a.REST.Do("DELETE", "/jobs/work", "", as(token)).Is(403)
			_, err = hubs.PurgeInstances(asSDK(t.Context(), token), &dt.PurgeRequest{})
			wantStatus(t, err, codes.Unauthenticated, "revoked")

			read := func(reader *client.Client) (lines []string) {
				entries, err := reader.Audit(t.Context(), wire.AuditQuery{Match: name, Limit: 100})
				testbed.Must(t, err)
				for _, e := range entries {
					lines = append(lines, strings.Join([]string{e.Credential, e.Name, e.Operation, e.Object, e.Status}, " "))
				}
				return lines
			}
			by := "named token " + name
			inAccount := []string{by + " POST /jobs/work/tasks/t 201", by + " DELETE /pools/p1 403", by + " StartInstance /hubs/main/instances/i OK"}
			all := append(slices.Clone(inAccount), "engine token  POST /admin/v1/tokens/"+name+" 201", "engine token  DELETE /admin/v1/tokens/"+name+" 204",
				by+" DELETE /jobs/work 403", by+" PurgeInstances /hubs/main Unauthenticated")
			testbed.Eventually(t, "every call is in the audit", func() bool { return len(read(a.Client)) == len(all) })
			testbed.Contains(t, strings.Join(read(a.Client), "\n"), all...)
			if got := read(auditor); len(got) != len(inAccount) {
				t.Errorf("a viewer of the account reads %q, want %q", got, inAccount)
			}
			data := os.DirFS(string(a.Data))
			testbed.Must(t, fs.WalkDir(data, ".", func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() && (entry.Name() == "bin" || entry.Name() == "storage") {
					return fs.SkipDir
				}
				if text, _ := fs.ReadFile(data, path); bytes.Contains(text, []byte(token)) {
					return errors.New(path + " holds the token")
				}
				return nil
			}))
		},
	})
}

func TestNoRoleGainsAHigherOne(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"a submitter makes no pool by way of a job or a schedule": func(t *testing.T, a *testbed.Tenant) {
			submitter, owner, account := clientFor(a, wire.Submitter), clientFor(a, wire.Owner), a.P1.Account
			job := wire.NewJobSpec()
			job.PoolInfo.AutoPool = &wire.AutoPool{Lifetime: wire.JobLifetime, Pool: testbed.PoolSpec("", 0, 1)}
			later := &wire.Recurrence{DoNotRunUntil: time.Now().Add(time.Hour)}
			withPool := wire.ScheduleSettings{Schedule: later, JobSpecification: new(job)}
			denied(t, submitter.AddSchedule(t.Context(), account, wire.ScheduleSpec{ID: "s", ScheduleSettings: withPool}), "needs the role owner")
			plain := wire.ScheduleSettings{Schedule: later, JobSpecification: new(testbed.JobSpec("", "p1"))}
			testbed.Must(t, submitter.AddSchedule(t.Context(), account, wire.ScheduleSpec{ID: "s", ScheduleSettings: plain}))
			denied(t, submitter.PatchSchedule(t.Context(), wire.ScheduleID{Account: account, Name: "s"}, withPool), "auto pool")
			job.ID = "auto"
			denied(t, submitter.AddJob(t.Context(), account, job), "needs the role owner", "auto pool")
			job.PoolInfo.AutoPool.Pool.StartTask = &wire.StartTask{Program: wire.Program{
				CommandLine: "true", EnvironmentSettings: []wire.NameValue{{Name: "KEY", Value: "the-owners"}},
			}}
			testbed.Must(t, owner.AddJob(t.Context(), account, job))
			withPool.JobSpecification.PoolInfo = job.PoolInfo
			testbed.Must(t, owner.PatchSchedule(t.Context(), wire.ScheduleID{Account: account, Name: "s"}, withPool))
			other := a.NewToken("reader", wire.Submitter, account)
			for _, path := range []string{"/jobs", "/jobs/auto", "/jobschedules/s"} {
				if strings.Contains(a.REST.Get(path, as(other)).Is(200).Body, "the-owners") || !strings.Contains(a.REST.Get(path).Body, "the-owners") {
					t.Errorf("%s should show the start task's variable to the account's key, and not to a submitter", path)
				}
			}
			job.PoolInfo.AutoPool.KeepAlive = true
			denied(t, submitter.PatchJob(t.Context(), wire.JobID{Account: account, Name: "auto"}, wire.JobPatch{PoolInfo: &job.PoolInfo}), "keepAlive")
		},
		"a submitter gives a hub's workers nothing to run": func(t *testing.T, a *testbed.Tenant) {
			submitter, hub := clientFor(a.WithJob(0, 1), wire.Submitter), wire.HubID{Account: a.P1.Account, Name: "hub"}
			workers := wire.HubWorkers{PoolID: "p1", Max: 1, TargetLatency: wire.Duration(time.Second), IdleTimeout: wire.Duration(time.Minute)}
			workers.CommandLine = "true"
			testbed.Must(t, a.AddHub(t.Context(), hub.Account, wire.HubSpec{Name: hub.Name, Workers: &workers}))
			job := wire.JobID{Account: hub.Account, Name: "hub:workers"}
			a.AwaitJob(job, "exists", func(*wire.Job) bool { return true })
			variables := &wire.JobUpdate{CommonEnvironmentSettings: []wire.NameValue{{Name: "NODE_OPTIONS", Value: "--require ./mine"}}}
			denied(t, submitter.PatchJob(t.Context(), job, wire.JobPatch{Extra: variables}), "runs the workers of a task hub")
			denied(t, submitter.MoveJob(t.Context(), job, "p2"), "needs the role owner")
		},
		"a submitter leaves packages alone": func(t *testing.T, a *testbed.Tenant) {
			submitter := clientFor(a.LinkStorage(), wire.Submitter)
			_, err := submitter.PutBlob(t.Context(), a.LinkedBlob("box", "a"), strings.NewReader("a"))
			testbed.Must(t, err)
			_, err = submitter.PutBlob(t.Context(), a.LinkedBlob(wire.PackageContainer, "a"), strings.NewReader("a"))
			denied(t, err, "needs the role owner")
			denied(t, submitter.DeleteBlob(t.Context(), a.LinkedBlob(wire.PackageContainer, "a")), "holds application packages")
			task := testbed.TaskSpec("overwrites", "touch a")
			task.OutputFiles = []wire.OutputFile{testbed.Output("a", wire.PackageContainer, "")}
			testbed.Contains(t, a.WithJob(1, 1).Complete(task).ExecutionInfo.FailureInfo.Message, "holds application packages")
		},
		"an owner's storage account comes before its account and goes after it": func(t *testing.T, a *testbed.Tenant) {
			account := wire.NewAccountSpec()
			account.Name, account.Location = a.P1.Account.Name+"new", "eastus"
			owner, stranger := clientFor(a, wire.Owner, account.ID()), clientFor(a.Tenant(t), wire.Owner)
			storage := wire.StorageSpec{Name: account.Name + "data", Location: "eastus"}
			if _, err := owner.Storage(t.Context(), storage.ID()); !wire.IsNotFound(err) {
				t.Fatalf("a plan's look at a new storage account gives %v", err)
			}
			testbed.Must(t, owner.AddStorage(t.Context(), storage))
			denied(t, stranger.DeleteStorage(t.Context(), storage.ID(), true), "outside its accounts")
			account.StorageAccountID = storage.ID().String()
			testbed.Must(t, owner.AddAccount(t.Context(), account))
			testbed.Must(t, owner.DeleteAccount(t.Context(), account.ID()))
			testbed.Eventually(t, "the account is gone", func() bool {
				_, err := owner.Account(t.Context(), account.ID())
				return wire.IsNotFound(err)
			})
			denied(t, stranger.DeleteStorage(t.Context(), storage.ID(), true), "outside its accounts")
			testbed.Must(t, owner.DeleteStorage(t.Context(), storage.ID(), false))
			testbed.Must(t, owner.AddAccount(t.Context(), wire.AccountSpec{
				Name: account.Name, Location: "eastus", PoolAllocationMode: wire.BatchService, Quotas: account.Quotas,
			}))
		},
		"an owner links no one else's storage account, and manages none that it shares": func(t *testing.T, a *testbed.Tenant) {
			b, owner := a.Tenant(t).LinkStorage(), clientFor(a, wire.Owner)
			b.Store("box", "note", "theirs")
			account, err := a.Account(t.Context(), a.P1.Account)
			testbed.Must(t, err)
			theirs, linked := wire.StorageID(b.P1.Account), account.AccountSpec
			linked.StorageAccountID = theirs.String()
			denied(t, owner.UpdateAccount(t.Context(), linked), "an account that links storage account "+theirs.String())

			testbed.Must(t, a.UpdateAccount(t.Context(), linked))
			testbed.Must(t, owner.UpdateAccount(t.Context(), linked))
			_, err = owner.Blob(t.Context(), b.LinkedBlob("box", "note"))
			testbed.Must(t, err)
			denied(t, owner.DeleteStorage(t.Context(), theirs, true), "every account that links")

			testbed.Must(t, a.UpdateAccount(t.Context(), account.AccountSpec))
			_, err = owner.Blob(t.Context(), b.LinkedBlob("box", "note"))
			denied(t, err, "outside its accounts")

			testbed.Must(t, a.DeleteStorage(t.Context(), theirs, true))
			denied(t, owner.AddStorage(t.Context(), wire.StorageSpec{Name: theirs.Name, Location: theirs.Location}), "links the name")
		},
		"only an admin gives a storage account a url": func(t *testing.T, a *testbed.Tenant) {
			owner := clientFor(a.LinkStorage(), wire.Owner)
			storage := wire.StorageSpec{Name: a.P1.Account.Name + "disk", Location: a.P1.Account.Location, URL: "file://" + t.TempDir()}
			denied(t, owner.AddStorage(t.Context(), storage), "needs the role admin", "engine's own disk")
			storage.Name = a.P1.Account.Name
			denied(t, owner.UpdateStorage(t.Context(), storage), "needs the role admin")
			testbed.Must(t, a.UpdateStorage(t.Context(), storage))
			storage.ForceDestroy = true
			testbed.Must(t, owner.UpdateStorage(t.Context(), storage))
		},
		"a failover takes an owner of both sides, and an admin to reach another engine": func(t *testing.T, a *testbed.Tenant) {
			b := a.WithJob(0, 1).Tenant(t).WithJob(0, 1)
			both, one := clientFor(a, wire.Owner, b.P1.Account), clientFor(b, wire.Owner)
			spec := wire.FailoverSpec{Name: "pair", PrimaryJobID: a.Work.String(), StandbyJobID: b.Work.String()}
			denied(t, one.AddFailover(t.Context(), spec), "in account "+a.P1.Account.String())
			remote := spec
			remote.PrimaryEndpoint, remote.PrimaryAccessKey = a.REST.Endpoint, a.REST.Key
			denied(t, both.AddFailover(t.Context(), remote), "needs the role admin")
			testbed.Must(t, both.AddFailover(t.Context(), spec))
			denied(t, both.UpdateFailover(t.Context(), remote), "needs the role admin")
			_, err := one.Failover(t.Context(), "pair")
			denied(t, err, "every account of failover pair")

			b.RemovePool()
			for reader, want := range map[*client.Client]bool{both: true, one: false} {
				findings, err := reader.Findings(t.Context(), b.P1.Account)
				testbed.Must(t, err)
				if slices.ContainsFunc(findings, func(f wire.Finding) bool { return strings.Contains(f.Message, "failover pair") }) != want {
					t.Errorf("the findings should mention the failover: %t, and are %v", want, findings)
				}
			}
		},
	})
}

func TestNamedTokensOutlastTheEnginesOwnWhichAnAdminMayRotate(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	before, admin := bearer(t, a.Site), a.NewToken("operator", wire.Admin)
	testbed.Must(t, a.With(admin).RotateToken(t.Context(), wire.TokenRotation{Token: "the-engines-next-token"}))
	a.REST.Get(wire.AdminPrefix+"/principal", before).Refuses(403, "AuthenticationFailed", "was replaced")
	a.REST.Get(wire.AdminPrefix+"/principal", as("the-engines-next-token")).Is(200).Has("role=admin", "name=<nil>")
	a.REST.Get(wire.AdminPrefix+"/principal", as(admin)).Is(200).Has("role=admin", "name=operator")
}

func TestDuringAnOutageAnyRoleReadsAndEndsWorkAndOnlyAnAdminAddsAny(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t).WithJob(0, 1)
	_, token := tokenFor(a, wire.Submitter)
	_, err := a.StageFault(t.Context(), wire.FaultSpec{Kind: wire.RegionFault, Location: a.P1.Account.Location})
	testbed.Must(t, err)
	const past, task = wire.PastFaultsHeader + ": true", `{"id": "t", "commandLine": "true"}`
	a.REST.Get("/jobs", as(token)).Is(503)
	a.REST.Get("/jobs", past).Is(503)
	a.REST.Get("/jobs", as(token), past).Is(200)
	a.REST.Do("POST", "/jobs/work/tasks", task, as(token), past).Is(503)
	a.REST.Do("POST", "/jobs/work/tasks", task, as(a.NewToken("operator", wire.Admin)), past).Is(201)
	a.REST.Do("POST", "/jobs/work/terminate", "", as(token), past).Is(202)
}
