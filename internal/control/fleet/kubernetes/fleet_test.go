package kubernetes

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	engineID  = "0123456789abcdef0123456789abcdef"
	podPrefix = "batchhub-0123456789ab-"
)

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	testbed.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func newFleet(t *testing.T, settings wire.Kubernetes) *Fleet {
	t.Helper()
	program, err := fleet.OpenProgram(writeFile(t, filepath.Join(t.TempDir(), "program"), "a program"))
	testbed.Must(t, err)
	t.Cleanup(func() { _ = program.Close() })
	return New(fleet.Home{EngineID: engineID, Endpoint: "https://127.0.0.1:1", Program: program}, settings)
}

func agentOf(number int) batch.Agent {
	return batch.Agent{
		Host: fmt.Sprint("node-", number), Zone: "1", Token: fmt.Sprint("credential-", number),
		Pool: wire.PoolID{Account: wire.NewAccountID("lab", "main"), Name: "p1"}, Size: catalog.VMSize{Name: "small", Cores: 2, MemoryGB: 8},
	}
}

func list(t *testing.T, f *Fleet) []string {
	t.Helper()
	hosts, err := f.List(t.Context())
	testbed.Must(t, err)
	return hosts
}

// apiServer lists the pods that it is given, and notes each call.
type apiServer struct {
	// config is a kubeconfig whose context "other" names a namespace, and whose current one does not.
	config string

	mu    sync.Mutex
	pods  string
	calls []string
	// refusal, if it is set, is the message with which whatever is created is forbidden.
	refusal string
}

func newAPIServer(t *testing.T) *apiServer {
	s := &apiServer{}
	server := httptest.NewTLSServer(s)
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	s.config = fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: main
contexts:
- {name: main, context: {cluster: test, user: test}}
- {name: other, context: {cluster: test, user: test, namespace: team}}
clusters:
- {name: test, cluster: {server: %q, certificate-authority-data: %s}}
users:
- name: test
  user:
    token: secret
`, server.URL, base64.StdEncoding.EncodeToString(authority))
	return s
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, r.Method+" "+strings.TrimPrefix(r.URL.Path, "/api/v1/namespaces/"))
	w.Header().Set("Content-Type", "application/json")
	refuse := func(code int, message string) {
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(object{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": message})
	}
	switch {
	case r.Header.Get("Authorization") != "Bearer secret":
		refuse(http.StatusUnauthorized, "Unauthorized")
	case r.Method == http.MethodPost && s.refusal != "":
		refuse(http.StatusForbidden, s.refusal)
	default:
		_, _ = io.WriteString(w, `{"items": [`+s.pods+`]}`)
	}
}

func (s *apiServer) takeCalls() (calls []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls, s.calls = s.calls, nil
	return calls
}

func (s *apiServer) fleet(t *testing.T) *Fleet {
	return newFleet(t, wire.Kubernetes{Image: "tool:1", ConfigPath: writeFile(t, filepath.Join(t.TempDir(), "config"), s.config)})
}

// setPod has the server hold the pod that the fleet would make for node 1, with more metadata and the rest of its fields.
func (s *apiServer) setPod(t *testing.T, f *Fleet, metadata, rest string) {
	variables, err := f.variablesOf(agentOf(1))
	testbed.Must(t, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pods = fmt.Sprintf(`{"metadata": {%s "name": "%snode-1", "uid": "u", "annotations": {%q: %q}}, %s}`,
		metadata, podPrefix, digestAnnotation, f.digestOf(agentOf(1), variables), rest)
}

const deleted = `"deletionTimestamp": "2030-01-01T00:00:00Z",`

func TestAPodsStatusBecomesItsNodesHosting(t *testing.T) {
	withState := func(phase, state string) string {
		return fmt.Sprintf(`"status": {"phase": %q, "containerStatuses": [{"name": "sidecar"}, {"name": "agent", "state": %s}]}`, phase, state)
	}
	for name, c := range map[string]struct {
		metadata, rest string
		// The error is there after delay, and the node is given up after end, if that is set.
		error      string
		delay, end time.Duration
		unplaced   bool
	}{
		"new":     {rest: `"status": {"phase": "Pending"}`},
		"pulling": {rest: withState("Pending", `{"waiting": {"reason": "ContainerCreating"}}`)},
		"unschedulable": {
			rest: `"status": {"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
				"message": "0/3 nodes are available: 3 Insufficient cpu. preemption: 0/3 nodes are available."}]}`,
			error: "in zone 1 (topology.kubernetes.io/zone=1): 0/3 nodes are available: 3 Insufficient cpu. Add room", unplaced: true,
		},
		"on a dead machine": {
			rest: `"spec": {"nodeName": "m7"}, "status": {"phase": "Pending"}`, error: "machine m7", delay: pickupTimeout, end: pickupTimeout,
		},
		"a failed pull": {
			rest:  withState("Pending", `{"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling image"}}`),
			error: "cannot pull image tool:1: ImagePullBackOff: Back-off pulling image. Check",
		},
		"without its Secret": {
			rest:  withState("Pending", `{"waiting": {"reason": "CreateContainerConfigError", "message": "secret `+podPrefix+`node-1-abc not found"}}`),
			error: "secret " + podPrefix + "* not found", delay: failurePause,
		},
		"crashed beside a sidecar": {
			rest:  withState("Running", `{"terminated": {"reason": "Error", "exitCode": 1, "message": "starting\nbatchhub: no room\n"}}`),
			error: "engine: Error: batchhub: no room (exit code 1). Check", end: failurePause,
		},
		"refused by its kubelet": {
			rest: `"status": {"phase": "Failed", "reason": "OutOfcpu", "message": "Pod was rejected"}`, error: "OutOfcpu: Pod was rejected", end: failurePause,
		},
		"running, and silent": {rest: withState("Running", `{"running": {}}`), error: "has not reached the engine at https://", delay: connectTimeout},
		"stuck terminating": {
			metadata: deleted, rest: `"status": {"phase": "Pending"}`, error: "was deleted", delay: terminationTimeout, end: terminationTimeout,
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := newAPIServer(t)
			f := server.fleet(t)
			server.setPod(t, f, c.metadata, c.rest)
			for age := time.Duration(0); age < 3*time.Minute; age += 10 * time.Second {
				f.now = func() time.Time { return time.Unix(0, 0).Add(age) }
				list(t, f)
				got, err := f.Diagnose(t.Context(), agentOf(1))
				testbed.Must(t, err)
				if (got.Error != "") != (c.error != "" && age >= c.delay) || got.Error != "" && !strings.Contains(got.Error, c.error) ||
					got.Unplaced != c.unplaced || got.Ended != (c.end > 0 && age >= c.end) {
					t.Fatalf("after %v: %+v", age, got)
				}
			}
			if calls := server.takeCalls(); slices.ContainsFunc(calls, func(call string) bool { return strings.Contains(call, "/pods") && call[0] != 'G' }) {
				t.Errorf("pods were made or deleted: %v", calls)
			}
		})
	}
}

func TestOnlyAPodThatWasKilledAtItsLimitRanOutOfMemory(t *testing.T) {
	server := newAPIServer(t)
	f := server.fleet(t)
	for state, want := range map[string]bool{
		`"running": {}`: false,
		`"terminated": {"reason": "OOMKilled", "exitCode": 137}`: true,
		`"terminated": {"reason": "OOMKilled", "exitCode": 0}`:   false,
		`"terminated": {"reason": "Error", "exitCode": 137}`:     false,
	} {
		server.setPod(t, f, "", `"status": {"containerStatuses": [{"name": "agent", "state": {`+state+`}}]}`)
		if got := fleet.MemoryWitness(f).RanOutOfMemory(list(t, f)[0]); got != want {
			t.Errorf("got %t for %s", got, state)
		}
	}
}

func TestAPodIsDeletedOnlyOnce(t *testing.T) {
	server := newAPIServer(t)
	f := server.fleet(t)
	for _, metadata := range []string{"", deleted, deleted} {
		server.setPod(t, f, metadata, `"status": {"phase": "Running"}`)
		testbed.Must(t, f.Stop(t.Context(), list(t, f)[0]))
	}
	want := []string{"GET batchhub/pods", "DELETE batchhub/pods/" + podPrefix + "node-1", "GET batchhub/pods", "GET batchhub/pods"}
	if calls := server.takeCalls(); !slices.Equal(calls, want) {
		t.Errorf("the calls were %v", calls)
	}
}

func TestARefusedPoolAsksOncePerPassAndHasOneError(t *testing.T) {
	server := newAPIServer(t)
	server.refusal = `pods "` + podPrefix + `node-0" is forbidden: exceeded quota: small`
	f := server.fleet(t)
	for range 2 {
		list(t, f)
		for i := range 100 {
			testbed.Contains(t, fmt.Sprint(f.Start(t.Context(), agentOf(i))), podPrefix+`*" is forbidden: exceeded quota: small. Raise`)
		}
		if calls := server.takeCalls(); len(calls) != 2 {
			t.Errorf("the calls were %v", calls)
		}
	}
}

func TestOnlyTheRegionsOwnKubeconfigIsUsed(t *testing.T) {
	server := newAPIServer(t)
	t.Setenv("KUBECONFIG", writeFile(t, filepath.Join(t.TempDir(), "config"), server.config))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	_, err := newFleet(t, wire.Kubernetes{}).List(t.Context())
	testbed.Contains(t, fmt.Sprint(err), "does not run in a pod, so config_path must name a kubeconfig")
	if calls := server.takeCalls(); len(calls) > 0 {
		t.Errorf("the calls were %v", calls)
	}
}

func TestAKubeconfigIsUsedOrItsFaultIsNamed(t *testing.T) {
	server := newAPIServer(t)
	changed := func(from, to string) string { return strings.Replace(server.config, from, to, 1) }
	for name, c := range map[string]struct{ text, context, namespace, want string }{
		"the default namespace":    {text: server.config, want: "GET batchhub/pods"},
		"its context's namespace":  {text: server.config, context: "other", want: "GET team/pods"},
		"the region's namespace":   {text: server.config, context: "other", namespace: "own", want: "GET own/pods"},
		"saved on Windows":         {text: "\uFEFF" + strings.ReplaceAll(server.config, "\n", "\r\n"), want: "GET batchhub/pods"},
		"a token's file beside it": {text: changed("token: secret", "tokenFile: token"), want: "GET batchhub/pods"},
		"another context":          {text: server.config, context: "Main", want: `no context "Main". Set context to one of: [main, other]`},
		"no current context":       {text: changed("current-context: main", ""), want: "has no current context. Set context to one of: [main, other]"},
		"no such cluster":          {text: changed("cluster: test", "cluster: gone"), want: `has no cluster "gone"`},
		"no such user":             {text: changed("user: test", "user: gone"), want: `has no user "gone"`},
		"not a kubeconfig":         {text: "a: [", want: "cannot be read as a kubeconfig on the engine's machine"},
		"a wrong token":            {text: changed("token: secret", "token: old"), want: "Unauthorized. Renew the engine's credentials."},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeFile(t, filepath.Join(dir, "token"), "secret\n")
			path := writeFile(t, filepath.Join(dir, "config"), c.text)
			_, err := newFleet(t, wire.Kubernetes{ConfigPath: path, Context: c.context, Namespace: c.namespace}).List(t.Context())
			if calls := server.takeCalls(); err == nil {
				testbed.Contains(t, fmt.Sprint(calls), c.want)
			} else {
				testbed.Contains(t, err.Error(), c.want)
			}
		})
	}
}

func TestAMendedKubeconfigIsReadAgain(t *testing.T) {
	server, path := newAPIServer(t), filepath.Join(t.TempDir(), "config")
	f := newFleet(t, wire.Kubernetes{ConfigPath: path})
	_, err := f.List(t.Context())
	testbed.Contains(t, fmt.Sprint(err), "no such file")
	writeFile(t, path, strings.Replace(server.config, "token: secret", "token: old", 1))
	_, err = f.List(t.Context())
	testbed.Contains(t, fmt.Sprint(err), "Unauthorized")
	writeFile(t, path, server.config)
	list(t, f)
}

func TestASizeIsRequestsAndLimits(t *testing.T) {
	for want, size := range map[string]catalog.VMSize{
		"map[limits:map[cpu:2 memory:1536Mi] requests:map[cpu:2 memory:1536Mi]]": {Cores: 2, MemoryGB: 1.5},
		"map[limits:map[cpu:1 memory:256Mi] requests:map[cpu:1 memory:256Mi]]":   {Cores: 1, MemoryGB: 0.01},
		"map[limits:map[cpu:1] requests:map[cpu:1 memory:256Mi]]":                {Cores: 1},
	} {
		if got := fmt.Sprint(resourcesOf(size)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
