//go:build pipelines

package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// writeNomadPEMs writes the files that the reference example reads, and gives the line that holds most of the key.
func writeNomadPEMs(t *testing.T, w *testbed.Workspace, asSaved func(string) string) string {
	ca := testbed.NewAuthority(t)
	certificate, key := ca.IssueMutual("cli.global.nomad")
	for name, text := range map[string][]byte{"nomad-agent-ca.pem": ca.PEM, "global-cli-nomad.pem": certificate, "global-cli-nomad-key.pem": key} {
		w.Write(name, asSaved(string(text)))
	}
	return strings.Split(string(key), "\n")[1]
}

func asIs(text string) string { return text }

// No cluster answers for these regions, and none has to.
const everyFleet = `
resource "batchhub_region" "lab" {
  name     = "lab"
  machines = {}
}
resource "batchhub_region" "pods" {
  name  = "pods"
  zones = ["a"]
  kubernetes = {
    config_path = abspath("absent"), context = "c", namespace = "n", image = "agent:1", service_account = "s"
    zones = { a = { "example.com/hall" = "one" } }, engines = ["https://%[1]s"]
  }
}
resource "batchhub_region" "site" {
  name = "site"
  nomad = {
    address = "https://%[1]s", token = "hush\n", node_pool = "batch", tls_server_name = "server.global.nomad"
    ca = file("nomad-agent-ca.pem"), client_cert = file("global-cli-nomad.pem"), client_key = file("global-cli-nomad-key.pem")
  }
}
data "batchhub_regions" "all" { depends_on = [batchhub_region.lab, batchhub_region.pods, batchhub_region.site] }
output "fleets" {
  value = { for r in data.batchhub_regions.all.regions : r.name => r.fleet if contains(["lab", "pods", "site", "eastus"], r.name) }
}
output "token" { value = nonsensitive(batchhub_region.lab.join_token) }
output "no_token" { value = nonsensitive(batchhub_region.pods.join_token == null) }`

func TestEachKindOfFleetReadsBackIsExportedAndShowsAViewerNoDrift(t *testing.T) {
	t.Parallel()
	w, ctx := testbed.NewWorkspace(t), t.Context()
	w.Environment = append(w.Environment, w.ServeTLS(testbed.NewAuthority(t)).Environment()...)
	key := writeNomadPEMs(t, w, func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", " \r\n\t  ") })
	w.Configure(everyFleet, testbed.FreeAddress(t))
	w.Apply().Succeeds()
	joinToken := must(w.Region(ctx, "lab")).Machines.JoinToken
	equal(t, "outputs", outputs(w, "fleets", "token", "no_token"), "map[eastus:local lab:machines pods:kubernetes site:nomad] "+joinToken+" true")
	equal(t, "Nomad's token", must(w.Region(ctx, "site")).Nomad.Token, "hush")
	w.PlanIsEmpty()

	other := adopting(t, w.Site)
	export := exportTo(t, other, w.Site, "--secrets", "secrets.auto.tfvars")
	testbed.Contains(t, export.Stdout, "machines = {}", "client_key = var.region_site_nomad_client_key", `"example.com/hall" = "one"`)
	lacks(t, export.Output(), "hush", key, joinToken, "ca_pem")
	testbed.Contains(t, other.Plan().Succeeds(), "3 to import, 0 to add, 0 to change, 0 to destroy.")

	viewer := must(w.AddToken(ctx, wire.Principal{Name: "ann", Role: wire.Viewer}))
	w.Environment = append(w.Environment, "BATCHHUB_TOKEN="+viewer)
	w.PlanIsEmpty()
	export = testbed.Start(t, w.Dir, w.Environment, testbed.Binary(t), "export").Wait()
	testbed.Contains(t, export.Output(), "machines = {}", `left out region "site": only an admin can read`)
}

func TestAJoinTokenChangesOnlyWithItsVersion(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	apply := func(arguments string) (plan, token string) {
		w.Configure(`
resource "batchhub_region" "lab" {
  name = "lab"
  %s
}
output "token" { value = nonsensitive(coalesce(batchhub_region.lab.join_token, sensitive("none"))) }`, arguments)
		return testbed.Unwrap(w.Apply().Succeeds()), outputs(w, "token")
	}
	plan, none := apply("")
	testbed.Contains(t, plan, `+ token = "none"`)
	_, first := apply("machines = {}")
	plan, same := apply("machines = { join_token_version = 0 }\nzones = [\"a\"]")
	lacks(t, plan, "known after apply")
	_, second := apply("machines = { join_token_version = 1 }")
	equal(t, "the engine's token", must(w.Region(t.Context(), "lab")).Machines.JoinToken, second)
	equal(t, "made, kept and renewed", [3]bool{first != none, same == first, second != first}, [3]bool{true, true, true})
	plan, _ = apply("")
	testbed.Contains(t, plan, `-> "none"`)
}

func TestMistakesInAFleetAreRefusedAtPlan(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	writeNomadPEMs(t, w, asIs)
	_, otherKey := testbed.NewAuthority(t).IssueMutual("other")
	w.Write("other-key.pem", string(otherKey))
	const cert, key = `client_cert = file("global-cli-nomad.pem")`, `client_key = file("global-cli-nomad-key.pem")`
	address := testbed.FreeAddress(t)
	nomad := func(arguments ...string) string {
		return `nomad = { address = "https://` + address + `", ` + strings.Join(arguments, ", ") + " }"
	}
	// Terraform plans nothing until all is valid, so what only a plan can tell gets a second run.
	for _, mistakes := range []map[string]string{{
		"machines = {}\n" + nomad():                                    "has both machines and nomad",
		`kubernetes = { image = "a", config_path = "~/.kube/config" }`: `"~/.kube/config" is not an absolute path`,
		`kubernetes = { image = "a", config_path = "kubeconfig" }`:     `"kubeconfig" is not an absolute path`,
		nomad(`ca = "nomad-agent-ca.pem"`):                             "Invalid nomad.ca with",
		nomad(`ca_pem = "nomad-agent-ca.pem"`):                         "Invalid nomad.ca_pem with",
		nomad(`ca = file("nomad-agent-ca.pem")`, `ca_pem = "x"`):       "ca_pem is an older name of ca",
		nomad(cert, `client_key = file("other-key.pem")`):              "This is not the key of the client certificate",
		nomad(cert, `client_key = "key.pem"`):                          "This is not a PEM private key",
		nomad(`client_cert = file("global-cli-nomad-key.pem")`, key):   "Invalid nomad.client_cert",
		nomad(`node_pool = "a b"`):                                     "not the name of a node pool",
		strings.Replace(nomad(cert, key), "https://", "http://", 1):    "needs an address that begins with https://",
		nomad(`tls_server_name = "https://server.global.nomad"`):       "is not a host name",
	}, {
		nomad(cert):                           "client_cert needs its key",
		nomad(key):                            "A client key needs its certificate",
		nomad(`datacenters = { x = "east" }`): `The region has no zone "x"`,
		`kubernetes = { image = "a", context = "c" }`:                                       "A context is part of a kubeconfig",
		`kubernetes = { image = "a", config_path = abspath("absent"), zones = { y = {} } }`: `The region has no zone "y"`,
	}} {
		var config strings.Builder
		var refusals []string
		for arguments, refusal := range mistakes {
			refusals = append(refusals, refusal)
			fmt.Fprintf(&config, "resource \"batchhub_region\" \"r%[1]d\" {\n  name = \"r%[1]d\"\n  %[2]s\n}\n", len(refusals), arguments)
		}
		w.Configure("%s", config.String())
		output := w.Plan().Fails(refusals...)
		equal(t, "errors in "+output, strings.Count(output, "Error: "), len(refusals))
	}
}

func TestAStateOfTheFirstReleaseKeepsItsNameForNomadsAuthority(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	writeNomadPEMs(t, w, asIs)
	w.Configure(`
resource "batchhub_region" "lab" {
  name  = "lab"
  nomad = { address = "https://%s", ca_pem = file("nomad-agent-ca.pem") }
}`, testbed.FreeAddress(t))
	w.Apply().Succeeds()
	var older strings.Builder
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))))) {
		switch name, _, _ := strings.Cut(strings.TrimSpace(line), ": null,"); strings.Trim(name, `"`) {
		case "ca", "client_cert", "client_key", "node_pool", "tls_server_name", "join_token", "kubernetes", "machines":
		default:
			older.WriteString(line)
		}
	}
	w.Write("terraform.tfstate", older.String())
	w.PlanIsEmpty("-refresh=false")
	w.PlanIsEmpty()
}

// These name clusters, so they are only planned.
func TestTheReferenceExamplesOfFleetsPlan(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure("")
	writeNomadPEMs(t, w, asIs)
	addExamples(w, "resources/batchhub_region/resource_*.tf")
	testbed.Contains(t, w.Plan("-var=nomad_token=made-up").Succeeds(), "3 to add")
}
