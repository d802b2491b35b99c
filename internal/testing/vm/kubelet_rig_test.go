//go:build vm

package vm

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	// apiServerIP is the first address of the cluster's services. Pods find it in their variables.
	apiServerIP = "10.96.0.1"
	databaseIP  = "10.96.0.2"
	// podTimeout allows for pods that start on an emulated processor.
	podTimeout = 10 * time.Minute
)

var engineNames = []string{"batchhub-0.engines.batchhub.svc", "batchhub-1.engines.batchhub.svc"}

// machineSetup needs the pause image, and the host's addresses of the API server and the database.
// Two rules of iptables do the work of kube-proxy, and dnsmasq that of the cluster's DNS.
const machineSetup = `
mkdir -p /etc/cni/net.d /run/names /srv/shared /srv/own-0 /srv/own-1
cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { SystemdCgroup = true } }
END
cat >/etc/cni/net.d/10-pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}
}]}
END
cat >/etc/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
clusterDNS: [10.0.2.15]
clusterDomain: cluster.local
enableServer: false
runtimeRequestTimeout: 10m
localStorageCapacityIsolation: false
END
sysctl -q net.ipv4.conf.all.route_localnet=1
iptables -t nat -A PREROUTING -p tcp -d ` + apiServerIP + ` --dport 443 -j DNAT --to %s
iptables -t nat -A PREROUTING -p tcp -d ` + databaseIP + ` -j DNAT --to %s
echo nameserver 10.0.2.15 >/etc/resolv.conf
systemd-run --unit names dnsmasq --keep-in-foreground --no-resolv --no-hosts --local=/#/ --hostsdir=/run/names
systemctl set-environment GOMAXPROCS=1
# The kubelet's polling must leave time for pods, and for the login that carries their connections to the host.
systemctl set-property --runtime system.slice CPUWeight=20
systemctl start containerd
ctr --namespace k8s.io images import /usr/local/bin/image.tar`

// kubeletStart shows the kubelet every processor while it counts them. One alone is far quicker to emulate.
const kubeletStart = `
if systemctl is-active --quiet kubelet; then systemctl stop kubelet; fi
echo 1 | tee /sys/devices/system/cpu/cpu[1-9]/online
systemd-run --collect --unit kubelet --service-type notify --property TimeoutStartSec=10m \
	kubelet --config /etc/kubelet.yaml --kubeconfig /usr/local/bin/admin.kubeconfig --node-ip 10.0.2.15 --housekeeping-interval 1m
echo 0 | tee /sys/devices/system/cpu/cpu[1-9]/online`

const localVolume = `{"metadata": {"name": %[1]q}, "spec": {
	"accessModes": [%[2]q], "capacity": {"storage": "50Gi"}, "local": {"path": "/srv/%[1]s"},
	"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["guest"]}]}]}}}}`

// overlay is the guide's, with a lease that allows for the guest's pace.
const overlay = `resources: [shipped]
images: [{name: batchhub, newName: localhost/batchhub, newTag: "1"}]
patches:
  - target: {kind: StatefulSet}
    patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--lease=40s"}]'
`

// cluster is a control plane on the host's loopback, whose one machine is a guest with a kubelet and containerd.
type cluster struct {
	*testbed.KubernetesCluster
	*guest
	registry *testbed.Registry
	database *url.URL
}

type pod struct {
	Metadata struct{ Name, UID string }
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	kubelet, err := exec.LookPath("kubelet")
	testbed.Must(t, err)
	archive := imageArchive(t)
	c := &cluster{KubernetesCluster: testbed.Kubernetes(t, apiServerIP), registry: testbed.NewRegistry(t)}
	c.database, err = url.Parse(testbed.Postgres(t).URL)
	testbed.Must(t, err)
	testbed.Start(t, t.TempDir(), nil, "kube-controller-manager",
		"--kubeconfig="+c.AdminConfig, "--leader-elect=false", "--bind-address=127.0.0.1", "--secure-port=0", "--root-ca-file="+c.Authority.File,
		"--controllers=statefulset-controller,endpointslice-controller,persistentvolume-binder-controller,root-ca-certificate-publisher-controller")

	// A node's pod asks for a whole processor, and its replacement may start before it has gone.
	c.guest = newGuestOfSize(t, size{processors: 3, memoryMiB: 3072}, kubelet, archive, c.AdminConfig)
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := c.root.try("tail -n 25 /var/log/pods/*/*/*.log")
			t.Log(c.Kubectl("get", "pods,events").Wait().Output(), logs)
		}
	})
	apiServer := strings.TrimPrefix(c.Server, "https://")
	for _, address := range []string{apiServer, c.database.Host, c.registry.Server} {
		c.root.expose(t, address)
	}
	// Like Kubernetes' own pause program, a shell that waits reaps every orphan.
	pause := c.registry.Add("pause", testbed.ImageConfig{User: "65535", Entrypoint: []string{"sh", "-c", "trap exit TERM; sleep 1000000 & wait"}})
	c.root.run(t, fmt.Sprintf(machineSetup, pause, apiServer, c.database.Host)+kubeletStart)
	// No controller watches over machines here, so that a slow guest is never taken for a lost one. It would lift this taint.
	awaitSlowly(t, "the kubelet has registered", func() bool {
		return c.Call(http.MethodPatch, "/api/v1/nodes/guest", `{"spec": {"taints": null}}`, nil) == nil
	})
	for name, mode := range map[string]string{"shared": "ReadWriteMany", "own-0": "ReadWriteOnce", "own-1": "ReadWriteOnce"} {
		testbed.Must(t, c.Call(http.MethodPost, "/api/v1/persistentvolumes", fmt.Sprintf(localVolume, name, mode), nil))
	}
	go c.publishNames(t.Context())
	return c
}

func awaitSlowly(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), podTimeout)
	defer cancel()
	for !holds() {
		select {
		case <-ctx.Done():
			t.Fatalf("gave up waiting until %s", what)
		case <-time.After(2 * time.Second): // Each question takes time from the guest.
		}
	}
}

// publishNames gives dnsmasq the names of the pods that the engines' Service selects. The guest's own programs have no search path.
func (c *cluster) publishNames(ctx context.Context) {
	published := ""
	for ; ctx.Err() == nil; time.Sleep(time.Second) {
		var list struct {
			Items []struct {
				Endpoints []struct {
					Addresses []string
					Hostname  string
				}
			}
		}
		const path = "/apis/discovery.k8s.io/v1/namespaces/batchhub/endpointslices?labelSelector=kubernetes.io/service-name=engines"
		hosts, err := "", c.Call(http.MethodGet, path, "", &list)
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				hosts += fmt.Sprintf("%s %[2]s.cluster.local %[2]s\n", endpoint.Addresses[0], endpoint.Hostname+".engines.batchhub.svc")
			}
		}
		if err == nil && hosts != published {
			if _, err := c.root.try("echo '" + hosts + "' >/run/names/engines; systemctl kill --signal=HUP names"); err == nil {
				published = hosts
			}
		}
	}
}

// deployEngines follows the guide, and gives the way to each engine.
func (c *cluster) deployEngines(t *testing.T) (engines []client.Target) {
	t.Helper()
	dir, ca, database := t.TempDir(), testbed.NewAuthority(t), *c.database
	database.Host = databaseIP
	target := client.Target{Token: rand.Text(), CA: ca.PEM}
	cert, key := ca.Issue(dir, "*.engines.batchhub.svc", "127.0.0.1")
	c.Kubectl("label", "namespace", testbed.KubernetesNamespace, "pod-security.kubernetes.io/enforce=restricted").Succeeds()
	c.Kubectl("create", "secret", "generic", "batchhub", "--from-literal=token="+target.Token, "--from-literal=database="+database.String()).Succeeds()
	c.Kubectl("create", "secret", "generic", "batchhub-tls", "--from-file=tls.crt="+cert, "--from-file=tls.key="+key, "--from-file=ca.crt="+ca.File).
		Succeeds()
	testbed.Must(t, os.CopyFS(filepath.Join(dir, "shipped"), os.DirFS(filepath.Join(testbed.Root(), "deploy", "kubernetes"))))
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(overlay), 0o600))
	c.Kubectl("apply", "--kustomize", dir).Succeeds()
	c.awaitRollout(t)
	for _, name := range engineNames {
		target.Endpoint = c.root.forward(t, "https://"+name+":8443")
		engines = append(engines, target)
	}
	return engines
}

func (c *cluster) awaitRollout(t *testing.T) {
	t.Helper()
	awaitSlowly(t, "both engines are available and up to date", func() bool {
		var set struct {
			Metadata struct{ Generation int }
			Status   struct{ ObservedGeneration, AvailableReplicas, UpdatedReplicas int }
		}
		testbed.Must(t, c.Call(http.MethodGet, "/apis/apps/v1/namespaces/batchhub/statefulsets/batchhub", "", &set))
		return set.Status.ObservedGeneration == set.Metadata.Generation && set.Status.AvailableReplicas == 2 && set.Status.UpdatedReplicas == 2
	})
}

func (c *cluster) pods(t *testing.T, selector string) []pod {
	t.Helper()
	var list struct{ Items []pod }
	testbed.Must(t, c.Call(http.MethodGet, testbed.InNamespace+"/pods?labelSelector="+selector, "", &list))
	return list.Items
}

func (c *cluster) nodePods(t *testing.T) []pod {
	t.Helper()
	return c.pods(t, "batchhub/engine")
}
