package catalog_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

func region(t *testing.T, name string) *catalog.Region {
	t.Helper()
	found, err := catalog.Builtin().Region(name)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestAnUnknownNameIsRefusedWithTheNearest(t *testing.T) {
	t.Parallel()
	_, location := catalog.Builtin().Region("West Eurpoe")
	_, size := region(t, "East US 2").VMSize("standard_d4s_v33")
	_, image := region(t, "eastus").Image(wire.ImageReference{Publisher: "Canonical", Offer: "ubuntu-24_04", SKU: "server"})
	for want, err := range map[string]*wire.Error{
		`location: The catalog has no region "westeurpoe". Did you mean "westeurope"?`:              location,
		`vmSize: Region eastus2 has no VM size "standard_d4s_v33". Did you mean "Standard_D4s_v3"?`: size,
		`Did you mean "canonical/ubuntu-24_04-lts/server"?`:                                         image,
	} {
		if err == nil || !strings.Contains(err.Property()+": "+err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhereAPoolMayBePlaced(t *testing.T) {
	t.Parallel()
	const small, infiniBand, oneZone, restricted = "standard_d2s_v3", "Standard_HB120rs_v3", "Standard_A1_v2", "Standard_A2_v2"
	for _, c := range []struct {
		location, size string
		placement      wire.Placement
		mode           wire.AllocationMode
		interNode      bool
		slots          int
		want           string
	}{
		{"eastus", small, wire.Zonal, wire.BatchService, true, 8, ""},
		{"eastus", small, wire.Zonal, wire.BatchService, false, 9, "at most 8 slots"},
		{"westus", small, wire.Regional, wire.BatchService, false, 1, ""},
		{"westus", small, wire.Zonal, wire.BatchService, false, 1, "region westus has no zones"},
		{"eastus", oneZone, wire.Zonal, wire.BatchService, false, 1, "in fewer than two zones"},
		{"eastus", restricted, wire.Zonal, wire.BatchService, false, 1, ""},
		{"eastus", restricted, wire.Zonal, wire.UserSubscription, false, 1, "restricted in zone 2"},
		{"eastus", infiniBand, wire.Zonal, wire.BatchService, false, 1, ""},
		{"eastus", infiniBand, wire.Regional, wire.BatchService, true, 1, ""},
		{"eastus", infiniBand, wire.Zonal, wire.BatchService, true, 1, "InfiniBand does not cross zones"},
	} {
		r := region(t, c.location)
		scarce, _ := r.VMSize(oneZone)
		closed, _ := r.VMSize(restricted)
		scarce.Zones, closed.RestrictedZones = []string{"1"}, []string{"2"}
		problems := r.CheckPool(&wire.PoolSpec{
			VMSize: c.size, EnableInterNodeCommunication: c.interNode, TaskSlotsPerNode: c.slots,
			VirtualMachineConfiguration: wire.VirtualMachineConfiguration{
				ImageReference: catalog.DefaultImage.Reference(), NodeAgentSKUID: "batch.node.ubuntu 22.04",
				NodePlacement: wire.NodePlacement{Policy: c.placement},
			},
		}, c.mode, time.Now())
		if len(problems) != min(len(c.want), 1) || !strings.Contains(fmt.Sprint(problems), c.want) {
			t.Errorf("%+v gives %v", c, problems)
		}
	}
}

func TestRestrictedZonesAreClosedToUserSubscriptionAccountsAlone(t *testing.T) {
	t.Parallel()
	size, zonal := &catalog.VMSize{Zones: []string{"1", "2", "3"}, RestrictedZones: []string{"2"}}, region(t, "eastus")
	got := fmt.Sprintf("%q %q %q", zonal.OpenZones(size, wire.UserSubscription), zonal.OpenZones(size, wire.BatchService),
		region(t, "westus").OpenZones(size, wire.BatchService))
	if got != `["1" "3"] ["1" "2" "3"] [""]` {
		t.Errorf("got %s", got)
	}
}

func TestEveryObstacleToAZonalPoolIsReportedAtOnce(t *testing.T) {
	t.Parallel()
	spec := wire.NewPoolSpec()
	spec.VMSize, spec.EnableInterNodeCommunication = "Standard_HB120rs_v3", true
	spec.VirtualMachineConfiguration = wire.VirtualMachineConfiguration{
		ImageReference: catalog.DefaultImage.Reference(), NodeAgentSKUID: catalog.DefaultImage.NodeAgentSKU,
		NodePlacement: wire.NodePlacement{Policy: wire.Zonal},
	}
	zonal := region(t, "eastus")
	size, _ := zonal.VMSize(spec.VMSize)
	size.Zones, size.RestrictedZones = []string{"1"}, []string{"1"}
	if problems := zonal.CheckPool(&spec, wire.UserSubscription, time.Time{}); len(problems) != 3 {
		t.Errorf("want three obstacles, got %v", problems)
	}
	spec.VMSize = ""
	if problems := fmt.Sprint(region(t, "westus").CheckPool(&spec, wire.BatchService, time.Time{})); !strings.Contains(problems, "has no zones") {
		t.Errorf("without a size, got %s", problems)
	}
}

// Stored pools and users' configurations name these, so none may go.
func TestTheBuiltInCatalogKeepsItsPromisedNames(t *testing.T) {
	t.Parallel()
	for name, zones := range map[string]string{
		"westeurope": "123", "northeurope": "123", "eastus": "123", "eastus2": "123", "westus2": "123", "westus": "",
	} {
		r := region(t, name)
		if got := strings.Join(r.Zones, ""); got != zones {
			t.Errorf("%s has zones %q, want %q", name, got, zones)
		}
		for size, infiniBand := range map[string]bool{
			"Standard_D2s_v3": false, "Standard_D4s_v3": false, "Standard_F2s_v2": false, "Standard_HB120rs_v3": true,
		} {
			if found, err := r.VMSize(size); err != nil || found.InfiniBand != infiniBand {
				t.Errorf("%s in %s: got %+v, %v", size, name, found, err)
			}
		}
		image, err := r.Image(wire.ImageReference{Publisher: "canonical", Offer: "0001-com-ubuntu-server-jammy", SKU: "22_04-lts"})
		if err != nil || image.NodeAgentSKU != "batch.node.ubuntu 22.04" || image.EndOfLife != "" {
			t.Errorf("the default image in %s: got %+v, %v", name, image, err)
		}
	}
}

func TestAHugeMemoryDoesNotWrap(t *testing.T) {
	t.Parallel()
	for gigabytes, want := range map[float64]int{0.5: 512, 1e16: math.MaxInt32, math.MaxFloat64: math.MaxInt32} {
		if got := (&catalog.VMSize{MemoryGB: gigabytes}).MemoryMB(); got != want {
			t.Errorf("%v GB are %d MB, want %d", gigabytes, got, want)
		}
	}
}
