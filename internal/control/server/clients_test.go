//go:build clients

package server_test

import (
	"archive/zip"
	"bytes"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// withoutProxy is for a client that would send even a call to loopback through one.
var withoutProxy = []string{"HTTP_PROXY=", "HTTPS_PROXY=", "ALL_PROXY=", "http_proxy=", "https_proxy=", "all_proxy="}

// withApplications links a storage account, and uploads "tool" 1.0 and "data" 1.0, each with its name in name.txt.
func withApplications(t *testing.T, a *testbed.Tenant) {
	t.Helper()
	storage := wire.StorageSpec{Name: "files", Location: a.Work.Account.Location, Replication: wire.LRS}
	testbed.Must(t, a.AddStorage(t.Context(), storage))
	account, err := a.Account(t.Context(), a.Work.Account)
	testbed.Must(t, err)
	account.StorageAccountID = storage.ID().String()
	testbed.Must(t, a.UpdateAccount(t.Context(), account.AccountSpec))
	for _, name := range []string{"tool", "data"} {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		file, err := writer.Create("name.txt")
		testbed.Must(t, err)
		_, err = file.Write([]byte(name))
		testbed.Must(t, err)
		testbed.Must(t, writer.Close())
		id := wire.PackageID{Account: a.Work.Account, Name: name, Version: "1.0"}
		testbed.Must(t, a.PutPackage(t.Context(), id, wire.Package{Name: name, Version: id.Version, Default: true}, bytes.NewReader(archive.Bytes())))
	}
}

func TestAzuresJavaScriptClientGetsWhatTheGuidePromisesOfEachOperation(t *testing.T) {
	t.Parallel()
	a, container := testbed.NewSite(t).Tenant(t), testbed.Azurite(t).Container(t)
	withApplications(t, a)
	container.Put("in/greeting.txt", "hello")
	t.Log(testbed.Start(t, a.Dir, append([]string{
		"AZURE_BATCH_ENDPOINT=" + a.REST.Endpoint, "AZURE_BATCH_ACCOUNT=" + a.REST.Account, "AZURE_BATCH_ACCESS_KEY=" + a.REST.Key,
		"CONTAINER_URL=" + container.SAS, "GUIDE=" + filepath.Join(testbed.Root(), "templates", "guides", "azure-batch-clients.md"),
		"NODE_PATH=" + testbed.NodeModules(t),
	}, withoutProxy...), "node", filepath.Join(testbed.Root(), "internal", "control", "server", "testdata", "azure-batch", "main.js")).Succeeds())
	if got := container.Contents()["out/shout.txt"]; got != "HELLO" {
		t.Errorf("the output file holds %q", got)
	}
}

func TestAzuresJavaScriptClientTakesANamedTokenThroughATokenCredential(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	served := site.ServeTLS(testbed.NewAuthority(t))
	site.NewAccount("other")
	account := site.NewJob(1, 1).Account
	testbed.Start(t, site.Dir, append([]string{
		"AZURE_BATCH_ENDPOINT=" + served.Endpoint, "NODE_EXTRA_CA_CERTS=" + served.CAFile, "NODE_PATH=" + testbed.NodeModules(t),
		"SUBMITTER=" + site.NewHolder("sam", wire.Submitter, account).Token, "VIEWER=" + site.NewHolder("vic", wire.Viewer).Token,
		"ACCOUNT=" + account.String(),
	}, withoutProxy...), "node", filepath.Join(testbed.Root(), "internal", "control", "server", "testdata", "azure-batch", "bearer.js")).Succeeds()
}
