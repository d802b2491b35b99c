package provider

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

type storageModel struct {
	ID                string           `tfsdk:"id"`
	Name              string           `tfsdk:"name"`
	Location          string           `tfsdk:"location"`
	Tier              string           `tfsdk:"account_tier"`
	Replication       wire.Replication `tfsdk:"account_replication_type"`
	SecondaryLocation string           `tfsdk:"secondary_location"`
	URL               string           `tfsdk:"url"`
	ForceDestroy      bool             `tfsdk:"force_destroy"`
}

var storageResource = &resourceType[storageModel]{
	name: "storage_account",
	description: "A storage account holds blobs that outlive nodes: inputs, outputs, checkpoints and packages. " +
		"An account links it with `storage_account_id`. See [Storage](../guides/storage.md).",
	attributes: tfschema.Attributes{
		"id":       {Type: types.StringType, Computed: true, Spelling: storageID, Description: "`LOCATION/storage/NAME`."},
		"name":     accountAttributes["name"],
		"location": accountAttributes["location"],
		"account_tier": {Type: types.StringType, Spelling: tfschema.OneOf("Standard", "Premium"), APIProperty: "tier",
			Description: "Recorded only, so that a configuration for azurerm carries over."},
		"account_replication_type": {Type: types.StringType, Default: "LRS", Spelling: tfschema.OneOf("LRS", "ZRS", "GRS"), APIProperty: "replication",
			Description: "What a staged outage makes unreachable: the data is in one zone, in all of them, or in one with a copy in `secondary_location`. " +
				"A local folder is one disk whatever this says."},
		"secondary_location": {Type: types.StringType, Spelling: location, APIProperty: "secondaryLocation",
			Description: "The region of the copy, for `GRS`."},
		"url": {Type: types.StringType,
			Description: "A bucket, container or folder to keep the data in. " +
				"It changes only while there are no blobs. Default: under the engine's data directory."},
		"force_destroy": {Type: types.BoolType, Default: false,
			Description: "Whether destroying it deletes the blobs that it still holds. Otherwise that fails."},
	},
	role:       wire.Owner,
	permitMore: permitStorageURL,
	timeouts:   callTimeouts,
	listing:    storageListing,
	check:      checkStorage,
	plan:       planStorage,
	create: func(ctx context.Context, c *change, m *storageModel) error {
		m.ID = m.spec().ID().String()
		return c.AddStorage(ctx, *m.spec())
	},
	read:   readStorage,
	update: func(ctx context.Context, c *change, m *storageModel) error { return c.UpdateStorage(ctx, *m.spec()) },
	delete: func(ctx context.Context, c *change, m *storageModel) error {
		return c.DeleteStorage(ctx, m.id(), m.ForceDestroy)
	},
	adaptForMove: moveStorage,
}

// storageIDArgument is the argument of a resource that names a storage account.
var storageIDArgument = tfschema.Attribute{Type: types.StringType, Required: true, Spelling: storageID, Description: "The id of the storage account."}

func (m *storageModel) id() wire.StorageID { return ignoreError(wire.ParseStorageID(m.ID)) }

func (m *storageModel) spec() *wire.StorageSpec {
	return &wire.StorageSpec{
		Name: m.Name, Location: m.Location, Tier: m.Tier, Replication: m.Replication, SecondaryLocation: m.SecondaryLocation,
		URL: m.URL, ForceDestroy: m.ForceDestroy,
	}
}

func isAboutReplication(problem *wire.Error) bool {
	return problem.Property() == "replication" || problem.Property() == "secondaryLocation"
}

// checkStorage leaves the replication arguments to the plan, which can tell an argument that is absent from one not known yet.
func checkStorage(m *storageModel) validate.Problems {
	return slices.DeleteFunc(validate.NormalizeStorage(m.spec()), isAboutReplication)
}

func permitStorageURL(holder wire.Principal, p *resourcePlan[storageModel]) error {
	if p.destroys() || !p.known("url") || p.next.URL == orZero(p.prior).URL && !p.replaces() || p.next.URL == "" && p.replaces() {
		return nil
	}
	return holder.RequireFor("A storage account's url is reached with the engine's own disk and credentials.", wire.Admin)
}

func planStorage(ctx context.Context, p *resourcePlan[storageModel]) error {
	if p.deletion() != "" {
		return warnOfBlobLoss(ctx, p)
	}
	spec := p.next.spec()
	if p.known("account_replication_type", "secondary_location") {
		p.refuse(validate.NormalizeStorage(spec)...)
	}
	if !p.known("location") {
		return nil
	}
	regions, err := p.plannedCatalog(ctx, spec.Location)
	if err == nil && spec.SecondaryLocation != "" {
		regions, err = p.plannedCatalog(ctx, spec.SecondaryLocation)
	}
	if err == nil {
		p.refuse(addOrderHint(validate.StorageRegion(spec, regions))...)
	} else if !errors.Is(err, errRegionUnknown) {
		return err
	}
	if !p.creates() && p.known("url") && p.changes("url") {
		blobs, err := p.Blobs(ctx, p.prior.id(), "", "")
		if len(blobs) > 0 {
			p.AddInvalid("url", "The url cannot change while the storage account holds "+wire.Count(len(blobs), "blob")+
				", since none would move. Delete them first, or make another storage account and copy them there.")
		}
		return err
	}
	if !p.creates() || !p.known("name") {
		return nil
	}
	// Where it replaces one of the same name the id stays unknown, so that its blobs are replaced too.
	if _, err = p.Storage(client.PastFaults(ctx), spec.ID()); wire.IsNotFound(err) {
		p.planID(spec.ID().String())
	}
	return err
}

func warnOfBlobLoss(ctx context.Context, p *resourcePlan[storageModel]) error {
	if !p.prior.ForceDestroy {
		return nil
	}
	blobs, err := p.Blobs(ctx, p.prior.id(), "", "")
	if len(blobs) > 0 {
		p.warn("Storage account "+p.prior.ID+" will be "+p.deletion()+" with "+wire.Count(len(blobs), "blob"),
			"It has force_destroy = true, so they are deleted. Files that a batchhub_download has fetched stay.")
	}
	return err
}

func readStorage(ctx context.Context, c *connection, m *storageModel) error {
	storage, err := c.Storage(ctx, m.id())
	if err == nil {
		*m = storageModel{storage.ID().String(), storage.Name, storage.Location, storage.Tier, storage.Replication,
			storage.SecondaryLocation, storage.URL, storage.ForceDestroy}
	}
	return err
}

// moveStorage gives the copy data of its own. If it moves to its secondary location, the two locations are swapped, as a restore does.
func moveStorage(_ context.Context, _ *connection, m *storageModel, moves wire.LocationMoves) (string, error) {
	m.SecondaryLocation = moves.Of(m.SecondaryLocation)
	if m.SecondaryLocation == moves.Of(m.Location) {
		m.SecondaryLocation = m.Location
	}
	if m.URL == "" {
		return "", nil
	}
	m.URL = ""
	return "its copy has no url, since the two would share their data; give it another, or leave it to the data directory", nil
}
