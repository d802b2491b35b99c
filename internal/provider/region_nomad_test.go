//go:build cluster

package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/hashicorp/nomad/api"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const onSecureNomad = `
variable "revision" {}
variable "token" { ephemeral = true }
variable "key" { ephemeral = true }
resource "batchhub_region" "lab" {
  name              = "lab"
  heartbeat_timeout = "2m"
  nomad = {
    address               = %q
    namespace             = "batchhub"
    node_pool             = "batch"
    token_wo              = var.token
    token_wo_version      = var.revision
    ca                    = file("ca.pem")
    client_cert           = file("cert.pem")
    client_key_wo         = var.key
    client_key_wo_version = var.revision
    tls_server_name       = "server.global.nomad"
  }
}` + inLab + `
resource "batchhub_pool" "main" {
  name        = "p1"
  account_id  = batchhub_account.main.id
  vm_size     = "Standard_D2s_v3"
  fixed_scale = { target_dedicated_nodes = 1 }
}
resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.main.id
}
resource "batchhub_task" "main" {
  name                = "hello"
  job_id              = batchhub_job.main.id
  command_line        = "env"
  wait_for_completion = true
}`

func policyOfTheGuide() string {
	guide := must(os.ReadFile(filepath.Join(testbed.Root(), "templates", "guides", "cluster.md")))
	return string(regexp.MustCompile("(?s)```hcl\n(.*?)```").FindSubmatch(guide)[1])
}

func TestAJobRunsOnNomadWithMutualTLSACLsAndANodePool(t *testing.T) {
	writeOnlyArguments.require(t)
	ca, ledger, ctx := testbed.NewAuthority(t), testbed.NewLedger(t), t.Context()
	cluster, w := testbed.SecureNomad(t, ca, "batchhub", "batch"), testbed.NewWorkspace(t)
	w.Write("ca.pem", "\ufeff"+strings.ReplaceAll(string(ca.PEM), "\n", "\r\n"))
	w.Configure(onSecureNomad, cluster.Address)
	var secrets []string
	var shown string
	applyNewCredentials := func(revision int) *api.ACLToken {
		token := cluster.Token(policyOfTheGuide())
		certificate, key := ca.IssueMutual("cli.global.nomad")
		secrets = append(secrets, token.SecretID, strings.Split(string(key), "\n")[1])
		w.Write("cert.pem", string(certificate))
		w.Write("terraform.tfvars", fmt.Sprintf("revision = %d\ntoken = %q\nkey = %q", revision, token.SecretID+"\n", key))
		log := debugLog(w, func() { shown += w.Apply().Succeeds() })
		shown += log + string(must(os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))))
		return token
	}
	first := applyNewCredentials(1)
	shown += string(must(w.ReadTaskFile(ctx, wire.TaskID{Job: labJob, Name: "hello"}, wire.StdoutFile, 0)))
	testbed.Must(t, w.AddTask(ctx, labJob, testbed.TaskSpec("long", ledger.Command())))
	ledger.AwaitStarts(1)

	applyNewCredentials(2)
	must(cluster.ACLTokens().Delete(first.AccessorID, nil))
	eachMistakeIsNamedUntilItIsCorrected(t, w, cluster)

	ledger.OpenAll()
	w.AwaitTask(labJob, "long", wire.TaskComplete)
	equal(t, "starts of the task that ran through it all", len(ledger.Starts("long")), 1)
	allocations, _, err := cluster.Allocations().List(nil)
	testbed.Must(t, err)
	equal(t, "allocations", len(allocations), 2)
	for _, allocation := range allocations {
		equal(t, "the client, which is named after its node pool", allocation.NodeName, "batch")
	}

	shown += w.Batchhub("export", "--data-dir", string(w.Data)).Succeeds() + string(must(os.ReadFile(w.Data.EngineLog())))
	testbed.Contains(t, shown, "client_key_wo = var.region_lab_nomad_client_key_wo", "cannot start or stop agents")
	for _, secret := range secrets {
		equal(t, "a secret is in a log, the state, a task's environment or the export", strings.Contains(shown, secret), false)
	}
	testbed.Must(t, w.DeleteAccount(ctx, labAccount))
	testbed.Eventually(t, "Nomad has no job", func() bool { return len(cluster.JobIDs()) == 0 })
}

// eachMistakeIsNamedUntilItIsCorrected has the pool wait for a second node through one mistake after another.
func eachMistakeIsNamedUntilItIsCorrected(t *testing.T, w *testbed.Workspace, cluster *testbed.NomadCluster) {
	ctx, stranger := t.Context(), testbed.NewAuthority(t)
	region := must(w.Region(ctx, "lab"))
	right := *region.Nomad
	strangeCertificate, strangeKey := stranger.IssueMutual("cli.global.nomad")
	without := func(capability string) string {
		return cluster.Token(strings.Replace(policyOfTheGuide(), capability, "read-logs", 1)).SecretID
	}
	must(cluster.NodePools().Register(&api.NodePool{Name: "empty"}, nil))
	for i, mistake := range []struct {
		make            func(*wire.Nomad)
		cause, argument string
	}{
		{func(n *wire.Nomad) { n.CA = string(stranger.PEM) }, "authority that the engine does not trust", "nomad.ca"},
		{func(n *wire.Nomad) { n.TLSServerName = "" }, "not for 127.0.0.1, but for [server.global.nomad]", "nomad.tls_server_name"},
		{func(n *wire.Nomad) { n.TLSServerName = "other.example" }, "not for other.example", "nomad.tls_server_name"},
		{func(n *wire.Nomad) { n.ClientCert, n.ClientKey = "", "" }, "asks for a client certificate", "nomad.client_cert"},
		{func(n *wire.Nomad) { n.ClientCert, n.ClientKey = string(strangeCertificate), string(strangeKey) },
			"refused the client certificate", "nomad.client_cert"},
		{func(n *wire.Nomad) { *n = wire.Nomad{Address: strings.Replace(n.Address, "https", "http", 1)} }, "it speaks TLS", "nomad.address"},
		{func(n *wire.Nomad) { n.Token = "" }, "the region has no token", "nomad.token"},
		{func(n *wire.Nomad) { n.Token = uuid.NewString() }, "the token is unknown there", "nomad.token"},
		{func(n *wire.Nomad) { n.Token = without("submit-job") }, "lacks submit-job in namespace batchhub", "nomad.token"},
		{func(n *wire.Nomad) { n.Token = without("list-jobs") }, "lacks list-jobs in namespace batchhub", "nomad.token"},
		{func(n *wire.Nomad) {
			n.Namespace, n.Token = "absent", cluster.Token(`namespace "*" { policy = "write" }`).SecretID
		},
			`no namespace "absent"`, "nomad.namespace"},
		{func(n *wire.Nomad) { n.NodePool = "absent" }, `no node pool "absent"`, "nomad.node_pool"},
		{func(n *wire.Nomad) { n.NodePool = "empty" }, "of node pool empty: no client there is ready", "nomad.node_pool"},
	} {
		region.Nomad = new(right)
		mistake.make(region.Nomad)
		testbed.Must(t, w.UpdateRegion(ctx, *region))
		if i == 0 {
			resize := wire.NewPoolResize()
			resize.TargetDedicatedNodes = new(2)
			testbed.Must(t, w.ResizePool(ctx, labPool, resize))
		}
		var last string
		awaitPool(t, w.Site, labPool, "says: "+mistake.cause, func(p *wire.Pool) bool {
			if errors := fmt.Sprint(p.ResizeErrors); errors != last {
				t.Log(errors)
				last = errors
			}
			return strings.Contains(last, mistake.cause)
		})
		testbed.Contains(t, last, mistake.argument)
	}
	region.Nomad = &right
	testbed.Must(t, w.UpdateRegion(ctx, *region))
	awaitPool(t, w.Site, labPool, "has both nodes and no error", func(p *wire.Pool) bool { return p.Extra.UsableNodes == 2 && len(p.ResizeErrors) == 0 })
}
