//go:build vm

package vm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// podGates holds the pipes of gated tasks in any pod, as the guest sees it.
const podGates = "/var/lib/kubelet/pods/*/volumes/kubernetes.io~empty-dir/files/nodes/*/shared/"

// deployment is the shipped manifests at work, with a region whose nodes are pods beside the engines.
type deployment struct {
	*cluster
	engines []client.Target
	site    *testbed.Site
	region  catalog.Declaration
	account wire.AccountID
}

func TestTheShippedEnginesRunNodesUnderARealKubelet(t *testing.T) {
	d := &deployment{cluster: newCluster(t)}
	d.engines = d.deployEngines(t)
	d.site = testbed.RemoteSite(t, func(ctx context.Context) (client.Target, error) {
		if leader := d.leader(ctx); leader >= 0 {
			return d.engines[leader], nil
		}
		return client.Target{}, client.Transient(errors.New("no engine leads"))
	})
	d.region = catalog.Declaration{
		Name: "lab", VMSizes: map[string]catalog.SizeDeclaration{"small": {Cores: new(1), MemoryGB: new(0.25)}},
		HeartbeatTimeout: new(wire.Duration(time.Minute)), ReplaceNodesAfter: new(wire.Duration(time.Second)),
		Fleet: wire.Fleet{Kubernetes: &wire.Kubernetes{Image: d.registry.Server + "/missing:1"}},
	}
	for _, name := range engineNames {
		d.region.Kubernetes.Engines = append(d.region.Kubernetes.Engines, "https://"+name+":8443")
	}
	account := wire.NewAccountSpec()
	account.Name, account.Location = "main", d.region.Name
	d.account = account.ID()
	testbed.Must(t, d.site.AddRegion(t.Context(), d.region))
	testbed.Must(t, d.site.AddAccount(t.Context(), account))
	testbed.Must(t, d.site.AddJob(t.Context(), d.account, testbed.JobSpec("work", "p1")))

	// Each step leaves the pool with one node, for the next.
	for _, step := range []struct {
		name  string
		check func(*testing.T, *testbed.Tenant)
	}{
		{"a failed pull is a resize error until the image is mended", d.checkFailedPull},
		{"a job runs in the image", d.checkJob},
		{"a task that passes the node's memory fails alone", d.checkMemory},
		{"an evicted pod's task runs again", d.checkEviction},
		{"tasks run on through a takeover and a rollout", d.checkTakeover},
		{"a job outlasts its pool's replacement", d.checkReplacement},
		{"a task that outruns the agent takes its pod with it, unless the kubelet kills single processes", d.checkKernelKill},
	} {
		t.Run(step.name, func(t *testing.T) { step.check(t, d.site.TenantOf(t, d.account)) })
	}
	d.site.TenantOf(t, d.account).RemovePool()
	awaitSlowly(t, "only the engines' pods and Secrets are left", func() bool {
		var secrets struct{ Items []any }
		testbed.Must(t, d.Call(http.MethodGet, testbed.InNamespace+"/secrets", "", &secrets))
		return len(d.nodePods(t)) == 0 && len(secrets.Items) == 2
	})
}

func addPodPool(t *testing.T, tenant *testbed.Tenant) {
	t.Helper()
	pool := testbed.PoolSpec("p1", 1, 3)
	pool.VMSize = "small"
	testbed.Must(t, tenant.AddPool(t.Context(), tenant.P1.Account, pool))
}

func awaitPool(t *testing.T, tenant *testbed.Tenant, what string, holds func(*wire.Pool) bool) {
	t.Helper()
	awaitSlowly(t, "the pool "+what, func() bool {
		pool, err := tenant.Pool(t.Context(), tenant.P1)
		return err == nil && holds(pool)
	})
}

func awaitEnd(t *testing.T, tenant *testbed.Tenant, name string) (ended *wire.Task) {
	t.Helper()
	awaitSlowly(t, name+" has ended", func() bool {
		var err error
		ended, err = tenant.TaskWithOutput(t.Context(), wire.TaskID{Job: tenant.Work, Name: name})
		return err == nil && ended.State == wire.TaskComplete
	})
	return ended
}

func complete(t *testing.T, tenant *testbed.Tenant, spec wire.TaskSpec) *wire.Task {
	t.Helper()
	tenant.Queue(spec)
	return awaitEnd(t, tenant, spec.ID)
}

// hold starts a task that prints its pod's name once it is released.
func (d *deployment) hold(t *testing.T, tenant *testbed.Tenant, name string) {
	t.Helper()
	tenant.Queue(task(name, gated(name)+"hostname", wire.Resources{}))
	d.awaitAttempt(t, tenant, name, 1)
}

func (d *deployment) awaitAttempt(t *testing.T, tenant *testbed.Tenant, name string, attempt int) {
	t.Helper()
	awaitSlowly(t, fmt.Sprint(name, " has begun attempt ", attempt), func() bool {
		found, err := tenant.Task(t.Context(), wire.TaskID{Job: tenant.Work, Name: name})
		if err != nil || found.Extra.Attempts < attempt {
			return false
		}
		_, err = d.root.try("test -p " + podGates + name)
		return err == nil
	})
}

// release gives the name of the pod in which a held task has ended.
func (d *deployment) release(t *testing.T, tenant *testbed.Tenant, name string, attempts int) string {
	t.Helper()
	d.awaitAttempt(t, tenant, name, attempts)
	d.root.run(t, `timeout 60 sh -c "echo >$(echo `+podGates+name+`)"`)
	ended := awaitEnd(t, tenant, name)
	if ended.Extra.Attempts != attempts {
		t.Errorf("%s started %d times, want %d", name, ended.Extra.Attempts, attempts)
	}
	return wantSuccess(t, ended)
}

func (d *deployment) checkFailedPull(t *testing.T, tenant *testbed.Tenant) {
	addPodPool(t, tenant)
	awaitPool(t, tenant, "has a resize error", func(pool *wire.Pool) bool {
		for _, problem := range pool.ResizeErrors {
			t.Log(problem.Message)
			testbed.Contains(t, problem.Message, "cannot pull image "+d.region.Kubernetes.Image, "not found")
		}
		return len(pool.ResizeErrors) > 0
	})
	d.region.Kubernetes.Image = batchhubImage
	testbed.Must(t, tenant.UpdateRegion(t.Context(), d.region))
	awaitPool(t, tenant, "is usable", func(pool *wire.Pool) bool { return pool.Extra.UsableNodes == 1 && len(pool.ResizeErrors) == 0 })
}

func (d *deployment) checkJob(t *testing.T, tenant *testbed.Tenant) {
	for name, c := range map[string]struct{ script, want string }{
		"user":    {`id -un; touch "$HOME/file" /tmp/file; hostname`, "batchhub " + d.nodePods(t)[0].Metadata.Name},
		"size":    {`cd /sys/fs/cgroup; cat memory.max cpu.max`, "268435456 100000 100000"},
		"secrets": {`env | grep -c BATCHHUB_NODE_TOKEN; test -e /var/run/secrets || echo none`, "0 none"},
		// A zombie keeps its folder in /proc until it has been reaped.
		"orphan": {`pid=$(sh -c 'sleep 1 >/dev/null & echo $!'); while test -e /proc/$pid; do sleep 1; done; echo reaped`, "reaped"},
	} {
		if got := testbed.Unwrap(wantSuccess(t, complete(t, tenant, task(name, c.script, wire.Resources{})))); got != c.want {
			t.Errorf("%s printed %q, want %q", name, got, c.want)
		}
	}
	wantEnforcement(t, tenant, wire.BySampling)
}

func (d *deployment) checkMemory(t *testing.T, tenant *testbed.Tenant) {
	d.hold(t, tenant, "neighbour")
	// It passes what the node has for tasks and stops short of the pod's limit, since an agent in the guest may take seconds to measure it.
	const large = "dd if=/dev/zero bs=200M count=1 | sleep 600"
	wantFailure(t, complete(t, tenant, task("large", large, wire.Resources{})), wire.OutOfMemory)
	wantFailure(t, complete(t, tenant, task("limited", large, wire.Resources{Memory: limits.Memory})), wire.OutOfMemory)
	d.release(t, tenant, "neighbour", 1)
}

// By default a kubelet has the kernel kill all of a container's processes together. The setting holds for the pods that start afterwards.
func (d *deployment) checkKernelKill(t *testing.T, tenant *testbed.Tenant) {
	// With the agent stopped, the kernel comes first, as it does when a task grows faster than the agent samples.
	const quick = `until grep -qx 1000 /proc/$$/oom_score_adj; do sleep 1; done; kill -STOP $PPID
		dd if=/dev/zero of=/dev/null bs=300M count=1; code=$?; (sleep 1; kill -CONT $PPID) >/dev/null 2>&1 & exit $code`
	outrun := func(name, message string) {
		ended := complete(t, tenant, task(name, quick, wire.Resources{}))
		wantFailure(t, ended, wire.OutOfMemory)
		testbed.Contains(t, ended.ExecutionInfo.FailureInfo.Message, message)
	}
	// This comes before the restart, after which the guest's kubelet may take longer than the heartbeat timeout to report a kill.
	outrun("with-its-pod", "on a node that was killed")
	d.hold(t, tenant, "placeholder")
	d.root.run(t, "echo 'singleProcessOOMKill: true' >>/etc/kubelet.yaml"+kubeletStart)
	d.evict(t, tenant, "placeholder")
	outrun("alone", "it was killed")
}

func (d *deployment) checkEviction(t *testing.T, tenant *testbed.Tenant) {
	d.hold(t, tenant, "evicted")
	d.evict(t, tenant, "evicted")
}

// evict evicts the pod of a task that is held, and lets that task end in the next pod.
func (d *deployment) evict(t *testing.T, tenant *testbed.Tenant, held string) {
	awaitSlowly(t, "the pool has just one pod", func() bool { return len(d.nodePods(t)) == 1 })
	victim := d.nodePods(t)[0].Metadata.Name
	testbed.Must(t, d.Call(http.MethodPost, testbed.InNamespace+"/pods/"+victim+"/eviction",
		fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, victim), nil))
	if ranIn := d.release(t, tenant, held, 2); ranIn == victim {
		t.Errorf("the task ended in the evicted pod %s", victim)
	}
	awaitSlowly(t, "the pool has just one pod", func() bool { return len(d.nodePods(t)) == 1 })
}

// leader gives its index, or -1. A client that is given both engines asks them more often than the guest can answer.
func (d *deployment) leader(ctx context.Context) int {
	return slices.IndexFunc(d.engines, func(engine client.Target) bool {
		reply, _ := engine.Probe(ctx, time.Minute, "")
		return reply.Leads
	})
}

func (d *deployment) checkTakeover(t *testing.T, tenant *testbed.Tenant) {
	d.hold(t, tenant, "survivor")
	content := []byte("hello")
	sha := fmt.Sprintf("%x", sha256.Sum256(content))
	testbed.Must(t, tenant.PutContent(t.Context(), d.account, sha, bytes.NewReader(content)))

	first := d.leader(t.Context())
	log := fmt.Sprintf("/var/log/pods/batchhub_batchhub-%d_*", first)
	d.root.run(t, `uid=$(echo `+log+` | sed 's/.*_//; s/-/_/g')
		for pid in $(cat /sys/fs/cgroup/kubepods.slice/*/*$uid.slice/*/cgroup.procs); do
			if grep -qx batchhub /proc/$pid/comm; then kill -KILL $pid; fi
		done`)
	awaitSlowly(t, "the standby leads", func() bool { return d.leader(t.Context()) == 1-first })
	d.awaitRollout(t)
	d.Kubectl("rollout", "restart", "statefulset/batchhub").Succeeds()
	d.awaitRollout(t)

	d.release(t, tenant, "survivor", 1)
	reader := testbed.TaskSpec("reader", "cat greeting")
	reader.ResourceFiles = []wire.ResourceFile{{FilePath: "greeting", Extra: wire.ResourceFileExtra{SHA256: sha}}}
	testbed.Contains(t, wantSuccess(t, complete(t, tenant, reader)), string(content))
}

func (d *deployment) checkReplacement(t *testing.T, tenant *testbed.Tenant) {
	d.hold(t, tenant, "moved")
	old := d.nodePods(t)[0].Metadata.Name
	tenant.RemovePool()
	awaitSlowly(t, "the old pod is gone", func() bool { return len(d.nodePods(t)) == 0 })
	addPodPool(t, tenant)
	if ranIn := d.release(t, tenant, "moved", 2); ranIn == old || !strings.HasPrefix(ranIn, "batchhub-") {
		t.Errorf("the task ended in %s, and the old pod was %s", ranIn, old)
	}
}
