//go:build clients

package hubrpc_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// Between them the profiles have partitions and none, and a cache and none.
var profiles = []wire.HubProfile{wire.AzureStorage, wire.Netherite, wire.MSSQL}

func inEachProfile(t *testing.T, script string) {
	t.Helper()
	site := testbed.NewSite(t)
	for _, profile := range profiles {
		t.Run(string(profile), func(t *testing.T) {
			// The scripts hold some functions back, which would use up the few slots that mssql has by default.
			settings := wire.HubSettings{Profile: profile, MaxActivities: new(20), MaxOrchestrators: new(20)}
			site.Tenant(t).NewHub(wire.HubSpec{HubSettings: settings}).Node(nil, "testdata/"+script).Succeeds()
		})
	}
}

func TestTheSDKRunsActivitiesTimersEventsChildrenAndRetries(t *testing.T) {
	t.Parallel()
	inEachProfile(t, "orchestrations.js")
}

func TestTheSDKManagesAndQueriesInstances(t *testing.T) {
	t.Parallel()
	inEachProfile(t, "management.js")
}

func TestTheSDKCallsSignalsAndLocksEntities(t *testing.T) {
	t.Parallel()
	inEachProfile(t, "entities.js")
}

func TestEachVersionAndNameFindsTheWorkerThatHasIt(t *testing.T) {
	t.Parallel()
	inEachProfile(t, "versions.js")
}

func TestLargePayloadsPassAndLargerOnesFailWithTheLimit(t *testing.T) {
	t.Parallel()
	testbed.NewSite(t).Tenant(t).NewHub(wire.HubSpec{}).Node(nil, "testdata/sizes.js").Succeeds()
}

func TestWhatOtherSDKsSendIsUnderstoodInMicrosoftsOwnMessages(t *testing.T) {
	t.Parallel()
	testbed.NewSite(t).Tenant(t).WithJob(1, 1).NewHub(tasksGoToWork).Node(nil, "testdata/protocol.js").Succeeds()
}

func TestTheSDKTakesANamedTokenInPlaceOfTheKey(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	site.Tenant(t).NewHub(wire.HubSpec{})
	hub := site.Tenant(t).NewHub(wire.HubSpec{})
	hub.Key = site.NewHolder("sam", wire.Submitter, hub.ID.Account).Token
	hub.Node([]string{"VIEWER=" + site.NewHolder("vic", wire.Viewer).Token + "@" + hub.ID.Account.String()}, "testdata/tokens.js").Succeeds()
}
