package wire_test

import (
	"fmt"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestIDsAreReadInAnySpellingAndKeepTheCaseOfNames(t *testing.T) {
	t.Parallel()
	for want, got := range map[string]string{
		"westeurope/main <nil>":            fmt.Sprint(wire.ParseAccountID(" West Europe/Main ")),
		"eastus/a/pools/P1 <nil>":          fmt.Sprint(wire.ParsePoolID("EastUS/a/Pools/P1")),
		"eastus/a/jobs/J <nil>":            fmt.Sprint(wire.ParseJobID("eastus/a/jobs/J")),
		"eastus/a/jobs/J/tasks/T <nil>":    fmt.Sprint(wire.ParseTaskID("eastus/a/jobs/J/tasks/T")),
		"eastus/a/jobs/J/arrays/A <nil>":   fmt.Sprint(wire.ParseArrayID("eastus/a/jobs/J/arrays/A")),
		"eastus/a/jobs/J/arrays/Two <nil>": fmt.Sprint(wire.ParseArrayID("eastus/a/jobs/J/tasks/Two")),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAMalformedIDIsRefusedWithTheRightForm(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "p1", "eastus/a", "eastus/a/jobs/p1", "eastus/a/pools/", "eastus//pools/p1", "eastus/a/pools/p1/nodes/n"} {
		if _, err := wire.ParsePoolID(text); fmt.Sprint(err) != `"`+text+`" is not the id of a pool, which has the form LOCATION/ACCOUNT/pools/NAME` {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
