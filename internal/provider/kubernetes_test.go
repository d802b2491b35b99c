//go:build cluster

package provider_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const kubernetesSite = `
variable "image" { default = %q }
variable "extra_nodes" { default = 0 }

resource "batchhub_region" "lab" {
  name                = "lab"
  zones               = ["1", "2", "3"]
  heartbeat_timeout   = "5s"
  replace_nodes_after = "1s"
  vm_sizes            = { small = { cores = 2, memory_gb = 1 }, other = { cores = 1 } }

  kubernetes = {
    config_path = %q
    image       = var.image
    zones       = { 3 = { "topology.kubernetes.io/zone" = "north" } }
  }
}

resource "batchhub_account" "main" {
  name     = "main"
  location = batchhub_region.lab.name
}

resource "batchhub_pool" "p1" {
  name           = "p1"
  account_id     = batchhub_account.main.id
  vm_size        = "small"
  fixed_scale    = { target_dedicated_nodes = 3 }
  node_placement = { policy = "Zonal" }
}

# Its size is its own, since new nodes avoid a zone that has lately had no room for their size.
resource "batchhub_pool" "extra" {
  name        = "extra"
  account_id  = batchhub_account.main.id
  vm_size     = "other"
  fixed_scale = { target_dedicated_nodes = var.extra_nodes }
}

resource "batchhub_job" "work" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.p1.id
}
`

// podLab is kubernetesSite, on a cluster with one machine in each zone.
type podLab struct {
	*testbed.Workspace
	cluster     *testbed.KubernetesCluster
	pool, extra wire.PoolID
	job         wire.JobID
}

func TestTheDemoAndAPoolReplacementRunOnKubernetes(t *testing.T) {
	cluster := testbed.Kubernetes(t)
	for _, zone := range []string{"1", "2", "3"} {
		cluster.AddMachine("machine-"+zone, zone)
	}
	fleet := fmt.Sprintf(`kubernetes = { config_path = %q, image = %q }`, cluster.EngineConfig, testbed.NodeImage)
	runDemoAndReplacePool(t, fleet, func() int { return len(cluster.Pods()) + len(cluster.Secrets()) })
}

// The steps share a cluster and an engine, which take longer to start than most steps do to run.
func TestAPoolOnKubernetesOutlivesFailures(t *testing.T) {
	account := wire.NewAccountID("lab", "main")
	l := &podLab{
		cluster: testbed.Kubernetes(t), job: wire.JobID{Account: account, Name: "work"},
		pool: wire.PoolID{Account: account, Name: "p1"}, extra: wire.PoolID{Account: account, Name: "extra"},
	}
	machines := map[string]*testbed.Kubelet{
		"east": l.cluster.AddMachine("east", "1"), "west": l.cluster.AddMachine("west", "2"), "north": l.cluster.AddMachine("north", "north"),
	}
	l.Workspace = testbed.NewWorkspace(t)
	l.Configure(kubernetesSite, testbed.NodeImage, l.cluster.EngineConfig)
	l.Apply().Succeeds()
	l.PlanIsEmpty()
	l.awaitSettled(t, 0)

	l.printVariables(t)
	l.restartEngine(t)
	l.evictPod(t)
	l.failToResize(t)
	dead := l.loseZone(t, machines)

	l.Destroy().Succeeds()
	testbed.Eventually(t, "only the dead machine has a pod", func() bool {
		return !slices.ContainsFunc(l.cluster.Pods(), func(pod testbed.Pod) bool { return pod.Spec.NodeName != dead })
	})
	testbed.Must(t, l.cluster.Call(http.MethodDelete, testbed.InNamespace+"/pods?gracePeriodSeconds=0", "", nil))
	testbed.Eventually(t, "no Secret is left", func() bool { return len(l.cluster.Secrets()) == 0 })
}

// livePods gives the pods that have not been deleted, by the id of their node.
func (l *podLab) livePods() map[string]testbed.Pod {
	pods := map[string]testbed.Pod{}
	for _, pod := range l.cluster.Pods() {
		if _, serial, _ := strings.Cut(pod.Metadata.Name, "-node-"); pod.Metadata.DeletionTimestamp == "" {
			pods["node-"+serial] = pod
		}
	}
	return pods
}

// awaitSettled waits until the pools have their nodes and no error, each node is idle, and each has a pod and no other pod is live.
func (l *podLab) awaitSettled(t *testing.T, extraNodes int) {
	t.Helper()
	testbed.Eventually(t, fmt.Sprint("there are ", 3+extraNodes, " idle nodes, and as many pods"), func() bool {
		nodes := slices.Concat(must(l.Nodes(t.Context(), l.pool)), must(l.Nodes(t.Context(), l.extra)))
		errors := slices.Concat(must(l.Pool(t.Context(), l.pool)).ResizeErrors, must(l.Pool(t.Context(), l.extra)).ResizeErrors)
		pods := l.livePods()
		return len(nodes) == 3+extraNodes && len(pods) == len(nodes) && len(errors) == 0 &&
			!slices.ContainsFunc(nodes, func(n wire.Node) bool { return n.State != wire.NodeIdle || pods[n.ID].Status.Phase != "Running" })
	})
}

func (l *podLab) awaitResizeError(t *testing.T, phrase string) {
	t.Helper()
	testbed.Eventually(t, "the pool says: "+phrase, func() bool {
		return slices.ContainsFunc(must(l.Pool(t.Context(), l.extra)).ResizeErrors, func(e wire.ResizeError) bool {
			return e.Code == wire.AllocationFailed && strings.Contains(e.Message, phrase)
		})
	})
}

// occupy starts a task on each of the three nodes. finish lets them end, and checks that just the interrupted ones ran again.
func (l *podLab) occupy(t *testing.T, name string) (first []testbed.Entry, finish func(interrupted func(testbed.Entry) bool)) {
	ledger := testbed.NewLedger(t)
	for i := range 3 {
		testbed.Must(t, l.AddTask(t.Context(), l.job, testbed.TaskSpec(fmt.Sprint(name, i), ledger.Command())))
	}
	first = ledger.AwaitStarts(3)
	return first, func(interrupted func(testbed.Entry) bool) {
		t.Helper()
		ledger.OpenAll()
		for _, start := range first {
			run := l.AwaitTask(l.job, start.Task, wire.TaskComplete).ExecutionInfo
			starts, ends, want := len(ledger.Starts(start.Task)), len(ledger.Ends(start.Task)), map[bool]int{false: 1, true: 2}[interrupted(start)]
			if starts != want || ends != 1 || run.FailureInfo != nil || run.RetryCount != 0 {
				t.Fatalf("%+v started %d times and ended %d times: %+v", start, starts, ends, run)
			}
		}
	}
}

func (l *podLab) printVariables(t *testing.T) {
	testbed.Must(t, l.AddTask(t.Context(), l.job, testbed.TaskSpec("variables", `sh -c 'env | grep -e FROM_IMAGE -e BATCHHUB_NODE_'`)))
	printed := l.AwaitTask(l.job, "variables", wire.TaskComplete).Extra.Output.Stdout.Data
	equal(t, "a task has the image's variables, and none of the agent's", string(printed), "FROM_IMAGE=yes\n")
}

func (l *podLab) restartEngine(t *testing.T) {
	first, finish := l.occupy(t, "restart")
	before := l.livePods()
	own := before[first[0].Node].Metadata
	l.Kill(datadir.Engine)
	prefix, _, _ := strings.Cut(own.Name, "node-")
	const foreign = "batchhub-anotherengine-node-2"
	for name, engine := range map[string]string{prefix + "node-1": own.Labels["batchhub/engine"], foreign: "anotherengine"} {
		testbed.Must(t, l.cluster.Call(http.MethodPost, testbed.InNamespace+"/pods", fmt.Sprintf(
			`{"metadata": {"name": %q, "labels": {"batchhub/engine": %q}}, "spec": {"containers": [{"name": "a", "image": "a"}]}}`, name, engine), nil))
	}
	finish(func(testbed.Entry) bool { return false })
	testbed.Eventually(t, "the stray has been deleted", func() bool { return l.livePods()["node-1"].Metadata.Name == "" })
	after := l.livePods()
	for node, pod := range before {
		equal(t, "the pod of "+node, after[node].Metadata.UID, pod.Metadata.UID)
	}
	equal(t, "another engine's pod", after["node-2"].Metadata.Name, foreign)
	testbed.Must(t, l.cluster.Call(http.MethodDelete, testbed.InNamespace+"/pods/"+foreign, "", nil))
}

func (l *podLab) evictPod(t *testing.T) {
	first, finish := l.occupy(t, "eviction")
	evicted := first[0].Node
	name := l.livePods()[evicted].Metadata.Name
	testbed.Must(t, l.cluster.Call(http.MethodPost, testbed.InNamespace+"/pods/"+name+"/eviction",
		fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, name), nil))
	testbed.Eventually(t, "the node has left its pool", func() bool {
		if pod, isLive := l.livePods()[evicted]; isLive {
			t.Fatalf("the node got another pod: %+v", pod)
		}
		return !slices.ContainsFunc(must(l.Nodes(t.Context(), l.pool)), func(n wire.Node) bool { return n.ID == evicted })
	})
	finish(func(start testbed.Entry) bool { return start.Node == evicted })
	l.awaitSettled(t, 0)
	testbed.Eventually(t, "each pod has one Secret", func() bool { return len(l.cluster.Secrets()) == 3 })
}

// failToResize has a fourth node meet one obstacle after another. Each is in place before the last is taken away.
func (l *podLab) failToResize(t *testing.T) {
	const extraNode, missingImage = "-var=extra_nodes=1", "-var=image=registry.test/missing:1"
	kubectl := func(args ...string) { l.cluster.Kubectl(args...).Succeeds() }
	kubectl("cordon", "east", "west", "north")
	kubectl("create", "quota", "small", "--hard=pods=3")
	testbed.Eventually(t, "the quota is enforced", func() bool {
		return strings.Contains(fmt.Sprint(l.cluster.Call(http.MethodPost, testbed.InNamespace+"/pods?dryRun=All",
			`{"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}`, nil)), "exceeded quota")
	})
	testbed.Contains(t, l.Apply(extraNode, missingImage).Succeeds(), "exceeded quota: small, requested: pods=1")

	kubectl("delete", "rolebinding", "batchhub-engine")
	l.awaitResizeError(t, `"system:serviceaccount:batchhub:batchhub-engine" cannot list resource "pods"`)
	l.cluster.KillAPIServer()
	l.awaitResizeError(t, "connection refused")
	l.cluster.StartAPIServer()
	kubectl("delete", "quota", "small")
	kubectl("apply", "--validate=false", "--filename", filepath.Join(testbed.Root(), "deploy", "kubernetes", "rbac.yaml"))
	l.awaitResizeError(t, "were unschedulable")
	kubectl("uncordon", "east", "west", "north")
	l.awaitResizeError(t, "ErrImagePull: failed to pull image registry.test/missing:1")
	l.Apply(extraNode, "-var=image="+testbed.EmptyImage).Succeeds()
	l.awaitResizeError(t, `"batchhub": executable file not found`)

	l.Apply(extraNode).Succeeds()
	l.awaitSettled(t, 1)
	l.Apply().Succeeds()
	l.awaitSettled(t, 0)
}

// loseZone kills the one machine of a zone that has a node, and gives its name.
func (l *podLab) loseZone(t *testing.T, machines map[string]*testbed.Kubelet) (dead string) {
	first, finish := l.occupy(t, "zone")
	zone, dead := first[0].Zone, l.livePods()[first[0].Node].Spec.NodeName
	equal(t, "the zone's machine", dead, map[string]string{"1": "east", "2": "west", "3": "north"}[zone])
	machines[dead].Kill()
	machines[dead].MarkUnreachable()
	finish(func(start testbed.Entry) bool { return start.Zone == zone })
	testbed.Eventually(t, "the zone's nodes have left their pool", func() bool {
		return !slices.ContainsFunc(must(l.Nodes(t.Context(), l.pool)), func(n wire.Node) bool { return n.Extra.Zone == zone })
	})
	l.awaitSettled(t, 0)
	equal(t, "a pod is stuck on the dead machine", len(l.cluster.Pods()) > 3, true)
	return dead
}
