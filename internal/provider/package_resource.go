package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

type packageModel struct {
	ID               string `tfsdk:"id"`
	AccountID        string `tfsdk:"account_id"`
	Name             string `tfsdk:"name"`
	Version          string `tfsdk:"version"`
	Source           string `tfsdk:"source"`
	Default          bool   `tfsdk:"default"`
	ContentSHA256    string `tfsdk:"content_sha256"`
	StorageAccountID string `tfsdk:"storage_account_id"`
}

var packageResource = &resourceType[packageModel]{
	name: "application_package",
	description: "One version of a program, which nodes unpack for the pools and tasks that name it in `application_packages`. " +
		"Its account must link a storage account.",
	attributes: tfschema.Attributes{
		"id":         {Type: types.StringType, Computed: true, Spelling: packageID, Description: "`LOCATION/ACCOUNT/applications/NAME/versions/VERSION`."},
		"account_id": accountIDArgument,
		"name":       nameAttribute,
		"version": {Type: types.StringType, Required: true, RequiresReplace: true, Spelling: tfschema.AnyCase,
			Description: "Up to 64 letters, digits, hyphens, underscores and dots."},
		"source": {Type: types.StringType, Required: true,
			Description: "A local zip, or a folder, of which only the names, contents and executable bits count. " +
				"New content reaches the tasks that start afterwards."},
		"default": {Type: types.BoolType, Default: false,
			Description: "Whether this is the version for references that name none."},
		"content_sha256": {Type: types.StringType, Computed: true,
			Description: "The SHA-256 of its zip, known at plan. Put it in the `triggers` of the tasks that new content should run again."},
		"storage_account_id": {Type: types.StringType, Computed: true,
			Description: "The storage account that holds the zip. If the zip is lost, or the account links another, the next apply uploads it again."},
	},
	role:        wire.Owner,
	timeouts:    blobResource.timeouts,
	listing:     packageListing,
	check:       func(m *packageModel) validate.Problems { return validate.Package(new(m.spec())) },
	planOffline: planPackageContent,
	plan:        planPackage,
	recomputed:  []string{"storage_account_id"},
	create: func(ctx context.Context, c *change, m *packageModel) error {
		m.ID = wire.PackageID{Account: m.account(), Name: m.Name, Version: m.Version}.String()
		return putPackage(ctx, c, m, rand.Text())
	},
	read:   readPackage,
	update: updatePackage,
	delete: func(ctx context.Context, c *change, m *packageModel) error { return c.DeletePackage(ctx, m.id()) },
}

func (m *packageModel) id() wire.PackageID      { return ignoreError(wire.ParsePackageID(m.ID)) }
func (m *packageModel) account() wire.AccountID { return ignoreError(wire.ParseAccountID(m.AccountID)) }

func (m *packageModel) spec() wire.Package {
	return wire.Package{Name: m.Name, Version: m.Version, SHA256: m.ContentSHA256, Default: m.Default}
}

func planPackageContent(ctx context.Context, p offlinePlan[packageModel]) {
	if p.replaces() {
		return
	}
	p.setUnknown("content_sha256")
	if p.known("source") {
		if sum, err := workdir.Pack(ctx, io.Discard, p.next.Source); !p.addFileError("source", err) {
			p.set("content_sha256", sum)
		}
	}
}

func planPackage(ctx context.Context, p *resourcePlan[packageModel]) error {
	if p.deletion() != "" {
		return nil
	}
	notePackage(p)
	if !p.known("account_id") {
		return nil
	}
	// Staged faults are passed, so that the plan comes out the same when Terraform makes it again at apply.
	ctx = client.PastFaults(ctx)
	account, known, err := p.knownAccount(ctx, p.next.account())
	if known && account.StorageAccountID == "" {
		p.refuse(validate.ErrNoStorage(account.ID(), "Application packages").About("account_id"))
	}
	if !known || p.creates() {
		return err
	}
	stored, err := p.isStored(ctx, p.prior.id(), account.StorageAccountID)
	if err == nil && !stored {
		p.planUpdate()
	}
	return err
}

// isStored reports whether a package's zip is in a storage account.
func (c *connection) isStored(ctx context.Context, id wire.PackageID, storage string) (bool, error) {
	recorded, err := c.Package(ctx, id)
	if err == nil {
		_, err = c.Blob(ctx, recorded.Blob)
	}
	return err == nil && recorded.Blob.Storage.String() == storage, unlessNotFound(err)
}

// notePackage refuses a second default version, since each apply would then switch the default between the two.
func notePackage(p *resourcePlan[packageModel]) {
	m := *p.next
	isOtherDefault := func(other packageModel) bool {
		return other.Default && other.AccountID == m.AccountID && strings.EqualFold(other.Name, m.Name) && !strings.EqualFold(other.Version, m.Version)
	}
	if others := p.planned.notePackage(m); m.Default && p.known("account_id", "name", "version") && slices.ContainsFunc(others, isOtherDefault) {
		p.refuse(invalid("default", "Another version of application %s is the default too. Keep default = true on one.", m.Name))
	}
}

// putPackage goes by way of a temporary file, so that what is sent is what was checked.
func putPackage(ctx context.Context, c *change, m *packageModel, creationID string) error {
	zip, err := workdir.NewScratch()
	if err != nil {
		return err
	}
	defer zip.Close()
	if sum, err := workdir.Pack(ctx, zip, m.Source); err != nil {
		return err
	} else if sum != m.ContentSHA256 {
		return errChanged(m.Source)
	}
	spec := m.spec()
	spec.CreationID = creationID
	return c.PutPackage(ctx, m.id(), spec, zip)
}

func updatePackage(ctx context.Context, c *change, m *packageModel) error {
	account, err := c.Account(ctx, m.account())
	if err != nil {
		return err
	}
	if stored, err := c.isStored(ctx, m.id(), account.StorageAccountID); err != nil {
		return err
	} else if !stored || c.changes("content_sha256") {
		return putPackage(ctx, c, m, "")
	}
	return c.PutPackage(ctx, m.id(), m.spec(), nil)
}

func readPackage(ctx context.Context, c *connection, m *packageModel) error {
	found, err := c.Package(ctx, m.id())
	if err == nil {
		id := wire.PackageID{Account: m.id().Account, Name: found.Name, Version: found.Version}
		*m = packageModel{
			id.String(), id.Account.String(), id.Name, id.Version, cmp.Or(m.Source, exportedPath(found.SHA256)),
			found.Default, found.SHA256, found.Blob.Storage.String(),
		}
	}
	return err
}
