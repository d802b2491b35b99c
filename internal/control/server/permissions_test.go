package server_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// anyone stands for the role of a route that needs no credential.
const anyone wire.Role = "anyone"

// permissions gives the role that each route and gRPC call needs. In it, ADMIN, ACCOUNT, JOB, STORAGE, NODE and TASK are short for paths.
// A route that is listed with a query or a body names its account there.
var permissions = map[wire.Role]string{
	anyone: `GET /healthz`,
	wire.Viewer: `
		GET /metrics; POST ADMIN/passes; GET /ui/api/overview; GET /ui/api/jobs; GET /ui/api/hubs; GET /ui/api/faults
		GET /ui/api/job ?id={id}/jobs/work; GET /ui/api/task ?id={id}/jobs/work/tasks/t; GET /ui/api/hub ?id={id}/hubs/main
		GET /ui/api/instance ?id={id}/hubs/main/instances/i; GET /ui/api/payload ?id={id}/hubs/main/instances/i&part=input
		GET /ui/api/timeline ?scope={id}; GET /ui/api/report ?account={id}; GET /ui/api/attempt

		GET ADMIN/engine; GET ADMIN/principal; GET ADMIN/catalog; GET ADMIN/regions/{region}; POST ADMIN/audit/query {"limit":1000}
		GET ADMIN/history ?after=0; GET ADMIN/history/jobs/{name}; GET ADMIN/history/retention; POST ADMIN/history/report/query {"account":"{id}"}
		GET ADMIN/faults; GET ADMIN/faults/{fault}; GET ADMIN/failovers; GET ADMIN/failovers/{failover}
		GET ADMIN/accounts; GET ACCOUNT; GET ACCOUNT/resilience; GET ACCOUNT/leftovers; GET ACCOUNT/hubs; GET ACCOUNT/hubs/{hub}
		GET ACCOUNT/applications/{application}/versions/{version}
		GET JOB/tasks; GET JOB/forecast; POST JOB/attempts/query {"value":["t"]}; POST JOB/attempt/query {"task":"t"}
		GET JOB/arrays; GET JOB/arrays/{array} ?$expand=items; GET JOB/stages/{stage}; GET JOB/stages/{stage}/outputs
		GET JOB/stages/{stage}/outputs/lost; POST JOB/stages/{stage}/problems/query; POST JOB/stages/{stage}/prospects/query
		GET ADMIN/storage; GET STORAGE; GET STORAGE/blobs; GET STORAGE/blob; GET STORAGE/blob/bytes

		GET /applications; GET /applications/{application}; GET /supportedimages; GET /lifetimejobstats; GET /lifetimepoolstats
		GET /poolusagemetrics; GET /nodecounts; GET /pools; GET /pools/{pool}; HEAD /pools/{pool}; POST /pools/{pool}/evaluateautoscale
		GET /pools/{pool}/nodes; GET NODE; GET NODE/files; GET NODE/files/{path...}; HEAD NODE/files/{path...}
		GET /jobs; GET /jobs/{job}; GET /jobs/{job}/taskcounts; GET /jobs/{job}/jobpreparationandreleasetaskstatus
		GET /jobschedules; GET /jobschedules/{schedule}; HEAD /jobschedules/{schedule}; GET /jobschedules/{schedule}/jobs
		GET /jobs/{job}/tasks; GET TASK; GET TASK/subtasksinfo; GET TASK/files; GET TASK/files/{path...}; HEAD TASK/files/{path...}

		GET /certificates; POST /certificates; POST NODE/users; PUT NODE/users/{user}; DELETE NODE/users/{user}
		GET NODE/remoteloginsettings; GET NODE/rdp; GET NODE/extensions; GET NODE/extensions/{extension}

		gRPC Hello; gRPC GetInstance; gRPC WaitForInstanceStart; gRPC WaitForInstanceCompletion; gRPC QueryInstances; gRPC ListInstanceIds
		gRPC StreamInstanceHistory; gRPC GetEntity; gRPC QueryEntities`,
	wire.Submitter: `
		POST ACCOUNT/clean; POST ACCOUNT/prune; POST JOB/move; POST JOB/claim
		PUT JOB/arrays/{array}; DELETE JOB/arrays/{array}; POST JOB/arrays/{array}/terminate; PUT JOB/stages/{stage}; POST JOB/stages/{stage}/rerun
		PUT STORAGE/blob; DELETE STORAGE/blob; POST ACCOUNT/contents/missing; PUT ACCOUNT/contents; GET ADMIN/contents/{location}/{owner}/{sha256}
		PUT ACCOUNT/contents/small

		POST /jobs; PATCH /jobs/{job}; PUT /jobs/{job}; DELETE /jobs/{job}; POST /jobs/{job}/disable; POST /jobs/{job}/enable; POST /jobs/{job}/terminate
		POST /jobschedules; PATCH /jobschedules/{schedule}; PUT /jobschedules/{schedule}; DELETE /jobschedules/{schedule}
		POST /jobschedules/{schedule}/disable; POST /jobschedules/{schedule}/enable; POST /jobschedules/{schedule}/terminate
		POST /jobs/{job}/tasks; POST /jobs/{job}/addtaskcollection; PUT TASK; DELETE TASK; POST TASK/terminate; POST TASK/reactivate
		DELETE TASK/files/{path...}

		gRPC StartInstance; gRPC RestartInstance; gRPC RewindInstance; gRPC RaiseEvent; gRPC SuspendInstance; gRPC ResumeInstance
		gRPC TerminateInstance; gRPC SkipGracefulOrchestrationTerminations; gRPC PurgeInstances; gRPC SignalEntity; gRPC CleanEntityStorage
		gRPC CreateTaskHub; gRPC DeleteTaskHub; gRPC GetWorkItems; gRPC CompleteOrchestratorTask; gRPC CompleteActivityTask; gRPC CompleteEntityTask
		gRPC AbandonTaskOrchestratorWorkItem; gRPC AbandonTaskActivityWorkItem; gRPC AbandonTaskEntityWorkItem`,
	wire.Owner: `
		POST ADMIN/accounts {"location":"{location}","name":"{account}"}; PUT ACCOUNT; DELETE ACCOUNT; POST ACCOUNT/renewkey
		POST ACCOUNT/hubs; PUT ACCOUNT/hubs/{hub}; DELETE ACCOUNT/hubs/{hub}; PUT ACCOUNT/applications/{application}/versions/{version}
		PUT ACCOUNT/applications/{application}/versions/{version}/zip; DELETE ACCOUNT/applications/{application}/versions/{version}
		POST ADMIN/storage; PUT STORAGE; DELETE STORAGE
		POST ADMIN/failovers {"primaryJobId":"{id}/jobs/a","standbyJobId":"{id}/jobs/b"}; PUT ADMIN/failovers/{failover}
		DELETE ADMIN/failovers/{failover}; POST ADMIN/failovers/{failover}/switch; DELETE ADMIN/failovers/{failover}/switch; DELETE JOB/pairing

		POST /pools; PATCH /pools/{pool}; DELETE /pools/{pool}; POST /pools/{pool}/updateproperties; POST /pools/{pool}/resize
		POST /pools/{pool}/stopresize; POST /pools/{pool}/removenodes; POST /pools/{pool}/enableautoscale; POST /pools/{pool}/disableautoscale
		POST NODE/reboot; POST NODE/reimage; POST NODE/deallocate; POST NODE/start; POST NODE/disablescheduling; POST NODE/enablescheduling
		POST NODE/uploadbatchservicelogs; DELETE NODE/files/{path...}

		POST PEER/jobs/{job}/pair; POST PEER/jobs/{job}/changes; POST PEER/jobs/{job}/merge; POST PEER/contents/missing
		GET PEER/contents/sha256/{sha256}; PUT PEER/contents/sha256/{sha256}`,
	wire.Admin: `
		POST ADMIN/engine/shutdown; GET ADMIN/engine/backup; POST ADMIN/engine/restore; POST ADMIN/engine/token; PATCH ADMIN/history/retention
		POST ADMIN/tokens; GET ADMIN/tokens; DELETE ADMIN/tokens/{token}; POST ADMIN/faults; DELETE ADMIN/faults/{fault}
		POST ADMIN/regions; PUT ADMIN/regions/{region}; DELETE ADMIN/regions/{region}
		POST ADMIN/machines; PUT ADMIN/machine; GET ADMIN/machines; DELETE ADMIN/machines/{machine}
		POST ADMIN/machines/{machine}/drain; DELETE ADMIN/machines/{machine}/drain
		GET ADMIN/agent; GET ADMIN/program; GET ADMIN/runs/{run}; GET ADMIN/runs/{run}/inputs`,
}

var shorthands = strings.NewReplacer(
	"ADMIN", wire.AdminPrefix, "PEER", wire.PeerPrefix, "ACCOUNT", wire.AdminPrefix+"/accounts/{location}/{account}",
	"JOB", wire.AdminPrefix+"/accounts/{location}/{account}/jobs/{job}", "STORAGE", wire.AdminPrefix+"/storage/{location}/{storage}",
	"NODE", "/pools/{pool}/nodes/{node}", "TASK", "/jobs/{job}/tasks/{task}",
)

// operation is a row of permissions. extra is its query or its body.
type operation struct {
	method, path, extra string
	needs               wire.Role
}

func (o operation) String() string { return o.method + " " + o.path }

// operations lists the rows, with the deletes last and from the inside out, since those that are allowed take effect.
func operations() (all []operation) {
	for _, role := range slices.Sorted(maps.Keys(permissions)) {
		for row := range strings.FieldsFuncSeq(shorthands.Replace(permissions[role]), func(c rune) bool { return c == ';' || c == '\n' }) {
			if words := append(strings.Fields(row), ""); len(words) > 1 {
				all = append(all, operation{words[0], words[1], words[2], role})
			}
		}
	}
	turn := func(o operation) int {
		if o.method != "DELETE" {
			return 0
		}
		return 1 + strings.Count(o.path, "{account}")
	}
	slices.SortStableFunc(all, func(a, b operation) int { return cmp.Or(turn(a)-turn(b), len(b.path)-len(a.path)) })
	return all
}

var namesAccount = regexp.MustCompile(`\{(id|account|owner|storage|failover|fault)\}`)

// inAccount reports whether the operation is about something in one account.
func (o operation) inAccount() bool {
	ofEngine := strings.HasPrefix(o.path, wire.AdminPrefix) || strings.HasPrefix(o.path, wire.DashboardPath) || o.path == "/metrics"
	return o.needs != anyone && !ofEngine || namesAccount.MatchString(o.path+o.extra)
}

var placeholder = regexp.MustCompile(`\{[a-z0-9.]+\}`)

// send makes the operation's request in an account. names fills its placeholders, and any other stands for something that does not exist.
// A change has a malformed body unless the table gives one, so it gets no further than the check of its role.
func (o operation) send(rest testbed.Caller, token string, account wire.AccountID, names map[string]string) testbed.Reply {
	known := map[string]string{
		"id": account.String(), "location": account.Location, "path...": wire.StdoutFile, "name": "work", "hub": "main",
		"account": account.Name, "owner": account.Name, "storage": account.Name, "failover": account.Name, "fault": account.Name,
	}
	maps.Copy(known, names)
	fill := func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(known[strings.Trim(name, "{}")], "none") })
	}
	target, body := fill(o.path), ""
	if strings.HasPrefix(o.extra, "?") {
		target += fill(o.extra)
	} else if o.method == "POST" || o.method == "PUT" || o.method == "PATCH" {
		body = cmp.Or(fill(o.extra), "[")
	}
	if strings.HasPrefix(o.path, wire.DashboardPath) {
		pass := rest.Do("POST", wire.AdminPrefix+"/passes", "", "Authorization: Bearer "+token)
		if pass.Status != 201 {
			return pass
		}
		token = pass.At("pass")
	}
	return rest.Do(o.method, target, body, "Authorization: Bearer "+token, wire.AccountHeader+": "+account.String(), "Range: bytes=0-0")
}

func dialHubs(t *testing.T, a *testbed.Tenant) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+strings.TrimPrefix(a.REST.Endpoint, "http://"),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	testbed.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// asSDK adds all that an SDK sends: a hub's name and a token.
func asSDK(ctx context.Context, token string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "taskhub", "main", "authorization", "Bearer "+token)
}

// callHub sends a method an empty request. A worker's stream would not end, so that is sent one which the engine cannot decode.
func callHub(t *testing.T, conn *grpc.ClientConn, method, token string) *status.Status {
	t.Helper()
	request := &emptypb.Empty{}
	if method == "GetWorkItems" {
		request.ProtoReflect().SetUnknown([]byte{0xff})
	}
	name := "/" + dt.TaskHubSidecarService_ServiceDesc.ServiceName + "/" + method
	stream, err := conn.NewStream(asSDK(t.Context(), token), &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, name)
	testbed.Must(t, err)
	_ = stream.SendMsg(request) // RecvMsg gives the status.
	_ = stream.CloseSend()
	return status.Convert(stream.RecvMsg(&emptypb.Empty{}))
}

// newTeam makes an account with one of all that a list could give away, each named after the account, and a second one for its standby.
func newTeam(t *testing.T, site *testbed.Site, name string) (a *testbed.Tenant, accounts []wire.AccountID) {
	t.Helper()
	a, spare := site.TenantOf(t, site.NewAccount(name)).LinkStorage().WithJob(1, 1), site.TenantOf(t, site.NewAccount(name+"spare")).WithJob(0, 1)
	a.Complete(testbed.TaskSpec("t", "true"))
	a.Store("box", "note", "It keeps the storage account from being deleted.")
	a.NewHub(wire.HubSpec{}).Begin("flow", "i", nil)
	testbed.Must(t, a.AddFailover(t.Context(), wire.FailoverSpec{Name: name, PrimaryJobID: a.Work.String(), StandbyJobID: spare.Work.String()}))
	_, err := a.StageFault(t.Context(), wire.FaultSpec{
		ID: name, Kind: wire.ThrottleFault, AccountID: a.P1.Account.String(), CallsPerSecond: new(10_000),
	})
	testbed.Must(t, err)
	return a, []wire.AccountID{a.P1.Account, spare.P1.Account}
}

func TestEveryRouteAndCallNeedsItsRoleInItsAccount(t *testing.T) {
	t.Parallel()
	all, served := operations(), server.Routes()
	for _, method := range dt.TaskHubSidecarService_ServiceDesc.Methods {
		served = append(served, "gRPC "+method.MethodName)
	}
	for _, stream := range dt.TaskHubSidecarService_ServiceDesc.Streams {
		served = append(served, "gRPC "+stream.StreamName)
	}
	for _, route := range served {
		if !slices.ContainsFunc(all, func(o operation) bool { return o.String() == route }) {
			t.Errorf("%s has no permission. Decide which role it needs, and list it in this test's table.", route)
		}
	}

	site := testbed.NewSite(t)
	ours, accounts := newTeam(t, site, "ours")
	theirs, _ := newTeam(t, site, "theirs")
	conn := dialHubs(t, ours)
	// try gives the code of the refusal, if that was for the credential, and all that was said.
	try := func(o operation, token string, account wire.AccountID) (refusal wire.Code, text string) {
		if o.method == "gRPC" {
			result := callHub(t, conn, o.path, token+"@"+account.String())
			return map[codes.Code]wire.Code{codes.PermissionDenied: wire.PermissionDenied, codes.Unauthenticated: wire.AuthenticationFailed}[result.Code()],
				result.Message()
		}
		reply := o.send(ours.REST, token, account, nil)
		switch {
		case reply.Status != 403:
			return "", reply.Body
		case o.method == "HEAD":
			return "no body", ""
		}
		return wire.Code(reply.At("code")), reply.Body
	}

	revoked := site.NewToken("former", wire.Admin)
	testbed.Must(t, site.RevokeToken(t.Context(), "former"))
	for _, o := range all {
		if !slices.Contains(served, o.String()) {
			t.Errorf("%s is in the table, and does not exist", o)
		}
		if refusal, text := try(o, revoked, accounts[0]); o.needs != anyone && refusal != wire.AuthenticationFailed && refusal != "no body" {
			t.Errorf("%s takes a revoked token: %.300s", o, text)
		}
	}
	var holders []wire.NewToken
	for _, role := range wire.Roles() {
		holder := wire.Principal{Name: "the-" + string(role), Role: role, Accounts: accounts}
		if role == wire.Admin {
			holder.Accounts = nil
		}
		holders = append(holders, wire.NewToken{Principal: holder, Token: site.NewToken(holder.Name, role, holder.Accounts...)})
	}
	for _, o := range all {
		for _, holder := range holders {
			role := holder.Role
			for _, account := range []wire.AccountID{theirs.P1.Account, ours.P1.Account} {
				outside := o.inAccount() && !holder.Covers(account)
				refusal, text := try(o, holder.Token, account)
				what := fmt.Sprintf("%s by the %s, for %s,", o, role, account)
				switch allowed := o.needs == anyone || role.Includes(o.needs) && !outside; {
				case allowed && refusal != "":
					t.Errorf("%s is refused: %.300s", what, text)
				case allowed && holder.Limited() && strings.Contains(text, "theirs"):
					t.Errorf("%s gives away another account: %.2000s", what, text)
				case !allowed && refusal == "":
					t.Errorf("%s is not refused: %.300s", what, text)
				case allowed || refusal == "no body":
				case !strings.Contains(text, "Token "+holder.Name+" has the role "+string(role)) ||
					!strings.Contains(text, "needs the role "+string(o.needs)) && (!outside || !strings.Contains(text, "outside its accounts")):
					t.Errorf("%s is refused without saying what is missing: %.300s", what, text)
				}
			}
		}
	}
}
