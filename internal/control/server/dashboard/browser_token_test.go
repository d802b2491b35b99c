//go:build browser

package dashboard_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestThePageShowsANamedTokenItsOwnAccountsUntilItIsRevoked(t *testing.T) {
	r := newRig(t)
	other := r.addForeignAccount()
	r.WithJob(1, 1)
	ann, b := r.NewHolder("ann", wire.Viewer, r.P1.Account), newTab(t)
	b.load(chromedp.Navigate(r.address))
	b.shows("Sign in")
	b.do(chromedp.KeyEvent(ann.Token + "\r"))
	b.shows("ann · viewer", r.P1.Account.Name, "1 of 1 node usable")
	b.is(`document.body.innerText.includes("foreign")`, "false")
	b.is(fmt.Sprintf("JSON.stringify(localStorage).includes(%q)", ann.Token), "false")

	b.visit("job", "id", other.Work.String())
	b.shows("Not allowed", "outside its accounts", "ann · viewer")
	b.press("Jobs")
	b.shows("Live", "work")
	r.Batchhub("token", "revoke", "ann").Succeeds()
	b.shows("Sign in", "Token ann has been revoked")
	b.is("localStorage.length", "0")

	bob := r.NewHolder("bob", wire.Owner)
	b.eval(fmt.Sprintf("location.href = %q", strings.TrimSpace(bob.Batchhub("ui", "--print").Succeeds())))
	b.shows("bob · owner", "foreign")
}

func TestTheOverviewShowsJoinedMachinesToAnAdminAndEachNodesMachineToAll(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	testbed.Must(t, site.AddRegion(t.Context(), catalog.Declaration{Name: "westeurope", Fleet: wire.Fleet{Machines: &wire.Machines{}}}))
	region, err := site.Region(t.Context(), "westeurope")
	testbed.Must(t, err)
	r := rigOf(t, site, site.Tenant(t))
	joined := testbed.Start(t, r.Dir, []string{"BATCHHUB_JOIN_TOKEN=" + region.Machines.JoinToken}, testbed.Binary(t),
		"join", r.REST.Endpoint, "--name", "lab-1", "--zone", "1", "--cores", "4", "--memory", "16GiB", "--dir", t.TempDir())
	r.WithJob(1, 1)
	const tip = `document.querySelector("td .node")?.dataset.tip.includes("Machine: lab-1")`
	b := r.open()
	b.shows("Machines", "lab-1 ready westeurope 1 1 0 2 of 4 8.0 GiB of 16.0 GiB")
	b.is(tip, "true")

	b.eval(fmt.Sprintf("location.href = %q", strings.TrimSpace(r.NewHolder("ann", wire.Owner).Batchhub("ui", "--print").Succeeds())))
	b.shows("ann · owner")
	b.is(tip, "true")
	b.has(`table[aria-label="Joined machines"]`, 0)
	joined.Signal(os.Interrupt)
	joined.Succeeds()
}
