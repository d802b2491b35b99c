//go:build cluster || vm

package testbed

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// KubernetesNamespace is the namespace of deploy/kubernetes/rbac.yaml, and InNamespace begins the paths of its pods and Secrets.
const (
	KubernetesNamespace = "batchhub"
	InNamespace         = "/api/v1/namespaces/" + KubernetesNamespace
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: %s}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: test, user: {token: %q}}]
`

// KubernetesCluster is a control plane on loopback, to which deploy/kubernetes/rbac.yaml has been applied. It has no machines at first.
type KubernetesCluster struct {
	// Server is the API server's URL. Authority has issued its certificate.
	Server    string
	Authority *Authority
	// AdminToken and AdminConfig may do anything. EngineConfig has the rights of the service account batchhub-engine.
	AdminToken, AdminConfig, EngineConfig string

	tb            testing.TB
	dir           string
	http          *http.Client
	apiServer     *Process
	apiServerArgs []string
	servers       []*Process
}

// Kubernetes starts etcd, an API server with RBAC, a scheduler, and the controllers of garbage, quotas and service accounts.
// The API server's certificate is for 127.0.0.1 and any more names. All end with the test.
func Kubernetes(tb testing.TB, names ...string) *KubernetesCluster {
	tb.Helper()
	c := &KubernetesCluster{tb: tb, dir: TempDir(tb), Authority: NewAuthority(tb), AdminToken: rand.Text()}
	port, etcd, peers := strconv.Itoa(FreePort(tb)), "http://"+FreeAddress(tb), "http://"+FreeAddress(tb)
	c.Server = "https://127.0.0.1:" + port
	c.AdminConfig = c.writeConfig("admin", c.AdminToken)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.Authority.PEM)
	c.http = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}
	tb.Cleanup(c.http.CloseIdleConnections)

	c.start("etcd", "--name=test", "--data-dir=etcd", "--unsafe-no-fsync", "--log-level=error",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=test="+peers)
	cert, key := c.Authority.Issue(c.dir, append(names, "127.0.0.1")...)
	Must(tb, os.WriteFile(filepath.Join(c.dir, "tokens.csv"), []byte(c.AdminToken+",admin,admin,system:masters\n"), 0o600))
	c.apiServerArgs = []string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--secure-port=" + port, "--tls-cert-file=" + cert, "--tls-private-key-file=" + key,
		// Kubernetes refuses a loopback address as the endpoint of its own service.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--authorization-mode=RBAC", "--token-auth-file=tokens.csv", "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--service-account-issuer=" + c.Server, "--service-account-key-file=" + cert, "--service-account-signing-key-file=" + key,
	}
	c.StartAPIServer()
	common := []string{"--kubeconfig=" + c.AdminConfig, "--leader-elect=false", "--bind-address=127.0.0.1", "--secure-port=0"}
	c.start("kube-scheduler", common...)
	c.start("kube-controller-manager", append(common,
		"--controllers=garbage-collector-controller,resourcequota-controller,serviceaccount-controller")...)

	c.Kubectl("apply", "--validate=false", "--filename", filepath.Join(Root(), "deploy", "kubernetes", "rbac.yaml")).Succeeds()
	var issued struct{ Status struct{ Token string } }
	Must(tb, c.Call(http.MethodPost, InNamespace+"/serviceaccounts/batchhub-engine/token", `{"spec": {"expirationSeconds": 86400}}`, &issued))
	c.EngineConfig = c.writeConfig("engine", issued.Status.Token)
	c.await("pods have a service account", InNamespace+"/serviceaccounts/default")
	return c
}

func (c *KubernetesCluster) start(program string, args ...string) {
	c.tb.Helper()
	c.servers = append(c.servers, Start(c.tb, c.dir, nil, program, args...))
}

func (c *KubernetesCluster) writeConfig(user, token string) string {
	c.tb.Helper()
	file := filepath.Join(c.dir, user+".kubeconfig")
	text := fmt.Appendf(nil, kubeconfig, KubernetesNamespace, c.Server, base64.StdEncoding.EncodeToString(c.Authority.PEM), token)
	Must(c.tb, os.WriteFile(file, text, 0o600))
	return file
}

func (c *KubernetesCluster) await(what, path string) {
	c.tb.Helper()
	Eventually(c.tb, what, func() bool {
		for _, server := range append(c.servers, c.apiServer) {
			if server.Ended() {
				c.tb.Fatalf("%s has ended:\n%s", server.command, server.Output())
			}
		}
		return c.Call(http.MethodGet, path, "", nil) == nil
	})
}

// StartAPIServer starts it again after KillAPIServer.
func (c *KubernetesCluster) StartAPIServer() {
	c.tb.Helper()
	c.apiServer = Start(c.tb, c.dir, nil, "kube-apiserver", c.apiServerArgs...)
	c.await("the API server is ready", "/readyz")
}

// KillAPIServer leaves the pods running.
func (c *KubernetesCluster) KillAPIServer() {
	c.tb.Helper()
	c.apiServer.Signal(syscall.SIGKILL)
	c.apiServer.Wait()
}

// Kubectl starts kubectl as the admin, in the namespace batchhub.
func (c *KubernetesCluster) Kubectl(args ...string) *Process {
	c.tb.Helper()
	return Start(c.tb, c.dir, []string{"KUBERC=off"}, "kubectl", append([]string{"--kubeconfig=" + c.AdminConfig, "--cache-dir=cache"}, args...)...)
}

// Call sends JSON as the admin, and reads the answer into answer unless that is nil. A PATCH is a strategic merge.
func (c *KubernetesCluster) Call(method, path, body string, answer any) error {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.Server+path, bytes.NewBufferString(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.AdminToken)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s", method, path, text)
	case err != nil || answer == nil:
		return err
	default:
		return json.Unmarshal(text, answer)
	}
}
