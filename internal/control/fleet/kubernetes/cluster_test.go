//go:build cluster

package kubernetes

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// This cluster has no machines, so its pods stay pending. The provider's tests run them.
func TestPodsAndSecretsInARealAPIServer(t *testing.T) {
	cluster := testbed.Kubernetes(t)
	settings := wire.Kubernetes{ConfigPath: cluster.EngineConfig, Image: testbed.NodeImage}
	open := func(t *testing.T, settings wire.Kubernetes) *Fleet {
		f := newFleet(t, settings)
		list(t, f)
		t.Cleanup(func() {
			testbed.Must(t, cluster.Call(http.MethodDelete, testbed.InNamespace+"/pods", "", nil))
			testbed.Eventually(t, "no Secret is left", func() bool { return len(cluster.Secrets()) == 0 })
		})
		return f
	}
	readPod := func(t *testing.T, number int) string {
		var text json.RawMessage
		testbed.Must(t, cluster.Call(http.MethodGet, testbed.InNamespace+"/pods/"+podPrefix+agentOf(number).Host, "", &text))
		return string(text)
	}
	lacks := func(t *testing.T, text string, phrases ...string) {
		for _, phrase := range phrases {
			if strings.Contains(text, phrase) {
				t.Errorf("%q is in %s", phrase, text)
			}
		}
	}

	t.Run("a pod has its size and zone, and no credential", func(t *testing.T) {
		agent := agentOf(1)
		agent.Size.GPUs = 1
		testbed.Must(t, open(t, settings).Start(t.Context(), agent))
		const size = `{"cpu":"2","memory":"8Gi","nvidia.com/gpu":"1"}`
		testbed.Contains(t, readPod(t, 1), `"limits":`+size, `"requests":`+size, `"topology.kubernetes.io/zone":"1"`, `"restartPolicy":"Never"`)
		lacks(t, readPod(t, 1), agent.Token, "kube-api-access", "runAsUser", "ownerReferences")
	})

	t.Run("a service account and a zone's own selector take effect", func(t *testing.T) {
		own := settings
		own.ServiceAccount, own.Zones = "tasks", map[string]map[string]string{"1": {"rack": "a"}}
		f := open(t, own)
		testbed.Contains(t, fmt.Sprint(f.Start(t.Context(), agentOf(1))), `serviceaccount "tasks" not found`)
		testbed.Must(t, cluster.Call(http.MethodPost, testbed.InNamespace+"/serviceaccounts", `{"metadata": {"name": "tasks"}}`, nil))
		list(t, f)
		testbed.Must(t, f.Start(t.Context(), agentOf(1)))
		testbed.Contains(t, readPod(t, 1), `"serviceAccountName":"tasks"`, "kube-api-access", `"rack":"a"`)
		lacks(t, readPod(t, 1), "topology.kubernetes.io/zone")
	})

	t.Run("the engine cannot read Secrets, or use another namespace", func(t *testing.T) {
		f, elsewhere := open(t, settings), settings
		err := f.client.rest.Get().Namespace(testbed.KubernetesNamespace).Resource("secrets").Do(t.Context()).Error()
		testbed.Contains(t, fmt.Sprint(err), `cannot list resource "secrets"`)
		elsewhere.Namespace = "default"
		_, err = newFleet(t, elsewhere).List(t.Context())
		testbed.Contains(t, fmt.Sprint(err), `cannot list resource "pods"`, "rbac.yaml")
	})

	t.Run("the next engine makes the Secret that a crash left unmade, and no second one", func(t *testing.T) {
		crashed := open(t, settings)
		variables, err := crashed.variablesOf(agentOf(1))
		testbed.Must(t, err)
		testbed.Must(t, crashed.client.create(t.Context(), "pods", crashed.podOf(agentOf(1), crashed.digestOf(agentOf(1), variables), false), &pod{}))
		testbed.Must(t, crashed.Start(t.Context(), agentOf(1)))
		for range 2 {
			_, err = open(t, settings).Diagnose(t.Context(), agentOf(1))
			testbed.Must(t, err)
			if secrets := cluster.Secrets(); len(secrets) != 1 || !strings.Contains(readPod(t, 1), `"secretRef":{"name":"`+secrets[0]) {
				t.Errorf("the Secrets are %v", secrets)
			}
		}
	})

	t.Run("a Secret that is made after its pod has gone is removed", func(t *testing.T) {
		f, p := open(t, settings), &pod{}
		testbed.Must(t, f.client.create(t.Context(), "pods", f.podOf(agentOf(1), "", false), p))
		testbed.Must(t, f.client.deletePod(t.Context(), p.Metadata.Name))
		testbed.Must(t, f.ensureSecret(t.Context(), p, agentOf(1), nil))
		testbed.Eventually(t, "it is gone", func() bool { return len(cluster.Secrets()) == 0 })
	})

	t.Run("120 pods come and go", func(t *testing.T) {
		f := open(t, settings)
		for i := range 120 {
			testbed.Must(t, f.Start(t.Context(), agentOf(i)))
		}
		hosts := list(t, f)
		if secrets := cluster.Secrets(); len(hosts) != 120 || len(secrets) != 120 || !slices.Contains(hosts, "node-119") {
			t.Fatalf("there are %d pods and %d Secrets", len(hosts), len(secrets))
		}
		for _, host := range hosts {
			testbed.Must(t, f.Stop(t.Context(), host))
		}
		if left := list(t, f); len(left) > 0 {
			t.Errorf("%v are left", left)
		}
	})

	t.Run("a restricted namespace gets a pod that it admits", func(t *testing.T) {
		const label = `{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`
		testbed.Must(t, cluster.Call(http.MethodPatch, testbed.InNamespace, label, nil))
		f := open(t, settings)
		ordinary, err := json.Marshal(f.podOf(agentOf(2), "", false))
		testbed.Must(t, err)
		testbed.Eventually(t, "the level is enforced", func() bool {
			return cluster.Call(http.MethodPost, testbed.InNamespace+"/pods?dryRun=All", string(ordinary), nil) != nil
		})
		testbed.Must(t, f.Start(t.Context(), agentOf(1)))
		list(t, f)
		_, err = f.Diagnose(t.Context(), agentOf(1))
		testbed.Must(t, err)
		testbed.Contains(t, readPod(t, 1), `"runAsUser":65532`)
	})
}
