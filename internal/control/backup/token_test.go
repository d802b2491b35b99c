package backup_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestARestoreBringsTheBackupsTokensWhichFollowTheirAccounts(t *testing.T) {
	t.Parallel()
	from, to := testbed.NewSite(t), testbed.NewSite(t)
	account := from.NewAccount("main")
	owner, revoked, admin := from.NewToken("owner", wire.Owner, account), from.NewToken("former", wire.Viewer), to.NewToken("admin", wire.Admin)
	testbed.Must(t, from.With(owner).AddStorage(t.Context(), storage))
	testbed.Must(t, from.RevokeToken(t.Context(), "former"))
	var saved bytes.Buffer
	testbed.Must(t, from.Backup(t.Context(), &saved))
	for _, e := range unpack(saved.Bytes()) {
		equal(t, e.name+" holds a token", strings.Contains(e.text, owner), false)
	}

	must(to.With(admin).Restore(t.Context(), bytes.NewReader(saved.Bytes()),
		wire.RestoreRequest{Locations: []string{"westeurope=northeurope"}, KeepAddress: true}))
	equal(t, "the owner's account", must(to.With(owner).Accounts(t.Context()))[0].Location, "northeurope")
	equal(t, "the owner's storage account", must(to.With(owner).Storages(t.Context()))[0].Location, "northeurope")
	for token, phrase := range map[string]string{revoked: "was revoked", admin: "no such named token"} {
		_, err := to.With(token).Principal(t.Context())
		equal(t, phrase, err != nil && strings.Contains(err.Error(), phrase), true)
	}
}
