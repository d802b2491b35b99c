package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func putBlob(t *testing.T, site *testbed.Site, container, name, content string) {
	must(site.PutBlob(t.Context(), wire.BlobID{Storage: mainStorage, Container: container, Name: name}, strings.NewReader(content)))
}

const blobAndPackage = `
resource "batchhub_storage_blob" "main" {
  storage_account_id = batchhub_storage_account.data.id
  container          = "in"
  name               = "Dé jà/+ 5%% #1"
  source             = "%[1]s/tool/run"
}
resource "batchhub_application_package" "main" {
  account_id = batchhub_account.main.id
  name       = "tool"
  version    = "1.0"
  source     = "%[1]s/tool"
}
`

func TestStorageBlobsAndPackagesAreImportedAndTheirDriftIsMended(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	writeFiles(t, w, map[string]string{"tool/run": "mine"})
	config, packageID := linked(account)+fmt.Sprintf(blobAndPackage, w.Dir), wire.PackageID{Account: mainAccount, Name: "tool", Version: "1.0"}
	after := func(address string, action plancheck.ResourceActionType, drift func()) resource.TestStep {
		return resource.TestStep{PreConfig: drift, Config: config, ConfigPlanChecks: plans(address, action), PostApplyFunc: func() {
			equal(t, "blobs", blobsIn(t, w.Site, mainStorage, "in"), "map[Dé jà/+ 5% #1:mine]")
			must(w.Blob(t.Context(), must(w.Package(t.Context(), packageID)).Blob))
		}}
	}
	runSteps(t, w.Site,
		resource.TestStep{Config: config},
		imports("batchhub_storage_account.data", "location"),
		imports("batchhub_storage_blob.main", "source", "content"),
		imports("batchhub_application_package.main", "source"),
		after("batchhub_storage_blob.main", plancheck.ResourceActionUpdate, func() { putBlob(t, w.Site, "in", "Dé jà/+ 5% #1", "theirs") }),
		after("batchhub_application_package.main", plancheck.ResourceActionCreate, func() { testbed.Must(t, w.DeletePackage(t.Context(), packageID)) }),
		after("batchhub_storage_account.data", plancheck.ResourceActionCreate, func() { testbed.Must(t, w.DeleteStorage(t.Context(), mainStorage, true)) }),
		resource.TestStep{
			Config:           strings.Replace(config, "force_destroy = true", `account_replication_type = "zrs"`, 1),
			ConfigPlanChecks: plans("batchhub_storage_account.data", plancheck.ResourceActionUpdate),
		},
	)
}

func TestStoredDataIsNeitherOverwrittenNorDestroyedUnasked(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	careful := strings.Replace(storage, "force_destroy = true", "", 1)
	w.Configure("%s", careful)
	w.Apply().Succeeds()
	putBlob(t, w.Site, "in", "a", "theirs")
	w.Configure("%s", careful+`
resource "batchhub_storage_blob" "main" {
  storage_account_id = batchhub_storage_account.data.id
  container          = "in"
  name               = "a"
  content            = "mine"
}`)
	w.Apply().Fails("exists already, with other content. Import it")
	w.Destroy().Fails("still holds blobs", "force_destroy")
	w.Configure("%s", strings.Replace(storage, "force_destroy = true", `url = "file://${abspath("elsewhere")}"`, 1))
	w.Plan().Fails("The url cannot change while the storage account holds 1 blob")
	w.Configure(storage)
	w.Apply().Succeeds()
	testbed.Contains(t, w.Destroy().Succeeds(), "will be destroyed with 1 blob")
}

func TestAPackageThatWillBeMissingOrASecondDefaultIsRefusedAtPlan(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	writeFiles(t, w, map[string]string{"tool/run": ""})
	w.Configure("%s", linked(accountPoolAndJob)+`
variable "default" { default = "" }
variable "wanted" { default = null }
resource "batchhub_application_package" "main" {
  for_each   = toset(["1", "2"])
  account_id = batchhub_account.main.id
  name       = "tool"
  version    = each.key
  source     = "tool"
  default    = contains(split(",", var.default), each.key)
}
resource "batchhub_task" "main" {
  name                 = "t"
  job_id               = batchhub_job.main.id
  command_line         = "true"
  application_packages = [{ name = "tool", version = var.wanted }]
  depends_on           = [batchhub_application_package.main]
}`)
	w.Plan().Fails("no version of application tool that is the default")
	w.Plan("-var=wanted=3").Fails("no version of application tool that is 3")
	w.Plan("-var=default=1,2").Fails("Keep default = true on one")
	w.Apply("-var=default=1").Succeeds()
	w.Apply("-var=default=2").Succeeds()
	w.PlanIsEmpty("-var=default=2")
}

const download = `
variable "prefix" { default = "new/" }
resource "batchhub_download" "main" {
  storage_account_id = batchhub_storage_account.data.id
  container          = "out"
  prefix             = var.prefix
  directory          = "results"
}
`

func TestADownloadFollowsStorageAndShowsADeletedFileInThePlan(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure(storage + download)
	testbed.Contains(t, w.Apply().Succeeds(), "found no blob")
	for _, name := range []string{"new/a", "new/b", "new/c", "old/a"} {
		putBlob(t, w.Site, "out", name, name)
	}
	w.Write("results/c", "mine")
	testbed.Contains(t, w.Apply().Succeeds(), "will fetch 2 files", `"c" was not written by this download`)
	w.PlanIsEmpty()

	testbed.Must(t, os.Remove(filepath.Join(w.Dir, "results", "a")))
	testbed.Contains(t, w.Apply().Succeeds(), `To fetch: "a".`, "1 to change")
	equal(t, "files", filesIn(w, "results"), "map[a:new/a b:new/b c:mine]")
	w.Apply("-var=prefix=old/").Succeeds()
	w.Destroy().Succeeds()
	equal(t, "files", filesIn(w, "results"), "map[a:old/a c:mine]")
	w.Terraform("import", "batchhub_download.main", "results").Fails("nothing in the engine to import")
}

func TestPlanAndDestroyWorkDuringAStorageOutage(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	writeFiles(t, w, map[string]string{"tool/run": "mine"})
	w.Configure("%s", linked(account)+fmt.Sprintf(blobAndPackage, w.Dir)+download)
	w.Apply().Succeeds()
	must(w.StageFault(t.Context(), wire.FaultSpec{Kind: "zone", Location: "westeurope", Zone: "1"}))
	testbed.Contains(t, w.Plan("-detailed-exitcode").Succeeds(), "A storage account is unavailable")
	testbed.Contains(t, w.Destroy().Succeeds(), "5 destroyed")
}
