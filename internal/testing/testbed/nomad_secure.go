//go:build cluster

package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/hashicorp/nomad/api"
)

// NomadServerName is the only name that the certificate of a SecureNomad's server has.
const NomadServerName = "server.global.nomad"

const nomadSecurity = `
acl {
  enabled = true
}
tls {
  http                   = true
  rpc                    = true
  verify_server_hostname = true
  verify_https_client    = true
  ca_file                = %q
  cert_file              = %q
  key_file               = %q
}
`

// SecureNomad is Nomad with mutual TLS and ACLs. Its one datacenter has a client in the default node pool, and one in another.
// Each client is named after its node pool. The cluster's own calls have a management token, and use a namespace that it makes.
func SecureNomad(tb testing.TB, ca *Authority, namespace, nodePool string) *NomadCluster {
	tb.Helper()
	c := newNomadCluster(tb)
	security := func(name string) string {
		certificate, key := ca.IssueMutual(name)
		certFile, keyFile := filepath.Join(c.dir, name+".pem"), filepath.Join(c.dir, name+"-key.pem")
		Must(tb, os.WriteFile(certFile, certificate, 0o600))
		Must(tb, os.WriteFile(keyFile, key, 0o600))
		return fmt.Sprintf(nomadSecurity, ca.File, certFile, keyFile)
	}
	http, rpc := FreePort(tb), FreePort(tb)
	c.start(api.NodePoolDefault, "dc1", nomadServer+fmt.Sprintf(nomadClient, api.NodePoolDefault, rpc)+security(NomadServerName), http, rpc)
	c.Address = fmt.Sprint("https://127.0.0.1:", http)

	certificate, key := ca.IssueMutual("cli.global.nomad")
	management := uuid.NewString()
	var err error
	c.Client, err = api.NewClient(&api.Config{Address: c.Address, SecretID: management, Namespace: namespace, TLSConfig: &api.TLSConfig{
		CACertPEM: ca.PEM, ClientCertPEM: certificate, ClientKeyPEM: key, TLSServerName: NomadServerName,
	}})
	Must(tb, err)
	c.await("Nomad's ACLs are set up", func() bool {
		_, _, _ = c.ACLTokens().BootstrapOpts(management, nil) // The next call shows whether it has worked.
		_, err := c.Namespaces().Register(&api.Namespace{Name: namespace}, nil)
		return err == nil
	})
	// A client that finds no leader waits long before it tries again.
	c.start(nodePool, "dc1", fmt.Sprintf(nomadClient, nodePool, rpc)+security("client.global.nomad"), FreePort(tb), FreePort(tb))
	c.awaitClients(2)
	return c
}

// Token makes an ACL token that has only a policy with these rules.
func (c *NomadCluster) Token(rules string) *api.ACLToken {
	c.tb.Helper()
	policy := &api.ACLPolicy{Name: uuid.NewString(), Rules: rules}
	_, err := c.ACLPolicies().Upsert(policy, nil)
	Must(c.tb, err)
	token, _, err := c.ACLTokens().Create(&api.ACLToken{Type: "client", Policies: []string{policy.Name}}, nil)
	Must(c.tb, err)
	return token
}
