//go:build cluster

package kubernetes_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// The tests in internal/testing/vm run these manifests under a kubelet.
func TestTheEnginesManifestsMeetTheRestrictedPodSecurityLevel(t *testing.T) {
	t.Parallel()
	cluster := testbed.Kubernetes(t)
	// Kubernetes enforces a level only on pods. Of a StatefulSet that would break it, it warns.
	cluster.Kubectl("label", "namespace", testbed.KubernetesNamespace, "pod-security.kubernetes.io/warn=restricted").Succeeds()
	testbed.Eventually(t, "the level applies", func() bool {
		return strings.Contains(cluster.Kubectl("create", "deployment", "lax", "--image=none", "--dry-run=server").Wait().Output(), "would violate")
	})
	cluster.Kubectl("apply", "--warnings-as-errors", "--kustomize", filepath.Join(testbed.Root(), "deploy", "kubernetes")).Succeeds()

	command := cluster.Kubectl("get", "statefulset", "batchhub", "--output=jsonpath={.spec.template.spec.containers[0]['command','args'][*]}").Succeeds()
	testbed.Contains(t, command, "batchhub serve --")
	// An unknown flag is refused before --help is looked at.
	testbed.Start(t, t.TempDir(), nil, testbed.Binary(t), append(strings.Fields(command)[1:], "--help")...).Succeeds()
}
