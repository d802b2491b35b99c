package cli_test

import (
	"encoding/json"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAccountEnvGivesKeysThatRenewKeyReplacesOneAtATime(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	const script = `eval "$("$0" account env)" && echo "$AZURE_BATCH_ACCOUNT $AZURE_BATCH_ENDPOINT $AZURE_BATCH_ACCESS_KEY"`
	wantText(t, testbed.Start(t, a.Dir, nil, "/bin/sh", "-c", script, testbed.Binary(t)).Succeeds(),
		a.REST.Account+" "+a.REST.Endpoint+" "+a.REST.Key+"\n")

	var variables map[string]string
	testbed.Must(t, json.Unmarshal([]byte(a.Batchhub("account", "env", a.REST.Account, "--key", "Secondary", "--json").Succeeds()), &variables))
	secondary := a.REST
	secondary.Key = variables["AZURE_BATCH_ACCESS_KEY"]
	a.Batchhub("account", "renew-key", "--key", "third").Fails(`--key takes primary or secondary, not "third"`)

	wantText(t, a.Batchhub("account", "renew-key").Succeeds(), "Account "+a.Work.Account.String()+" has a new primary key. The other key still works.\n")
	a.REST.Get("/jobs").Is(403)
	secondary.Get("/jobs").Is(200)
	a.Batchhub("account", "renew-key", a.Work.Account.String(), "--key", "secondary").Succeeds()
	secondary.Get("/jobs").Is(403)
}
