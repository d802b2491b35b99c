package provider

import (
	"context"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

var regionResource = &resourceType[regionModel]{
	name: "region",
	description: "A site of your own, or an override of a built-in region. " +
		"Refer to it in an account's `location`, so that it is planned and made first. " +
		"See [Regions, quotas and maintenance](../guides/regions.md).",
	attributes:  regionAttributes,
	role:        wire.Admin,
	timeouts:    callTimeouts,
	listing:     regionListing,
	check:       checkRegion,
	planOffline: planFleet,
	plan:        planRegion,
	create:      createRegion,
	read:        readRegion,
	update:      func(ctx context.Context, c *change, m *regionModel) error { return c.UpdateRegion(ctx, m.spec()) },
	delete:      deleteRegion,
}

// checkRegion leaves sizes, the zones of a fleet and a context to the plan, which can tell what is absent from what is not known yet.
func checkRegion(m *regionModel) validate.Problems {
	spec := m.spec()
	spec.VMSizes = nil
	if spec.Nomad != nil {
		spec.Nomad.Datacenters = nil
	}
	if spec.Kubernetes != nil {
		spec.Kubernetes.Zones, spec.Kubernetes.Context = nil, ""
	}
	return m.Nomad.adaptProblems(validate.NormalizeRegion(&spec))
}

// planFleet leaves the join token unknown only if the engine will make one, or may.
func planFleet(_ context.Context, p offlinePlan[regionModel]) {
	checkClientKeyPair(p.Reporter, tfschema.ValueAt(p.config, "nomad"))
	switch {
	case tfschema.ValueAt(p.plan.Raw, "machines").IsNull():
		p.setNull("join_token")
	case p.changes("machines"):
		p.setUnknown("join_token")
	}
}

func planRegion(ctx context.Context, p *resourcePlan[regionModel]) error {
	if p.deletion() != "" {
		return nil
	}
	spec := p.next.spec()
	if !p.known("kubernetes.config_path") {
		spec.Kubernetes.Context = "" // It is refused without a path.
	}
	if p.known("name", "zones", "vm_sizes") {
		p.refuse(p.next.Nomad.adaptProblems(validate.NormalizeRegion(&spec))...)
	}
	if !spec.Kind().Remote() && !p.known("machines", "nomad", "kubernetes") {
		spec.Machines = &wire.Machines{} // Of the remote kinds this one refuses least, and the apply checks again.
	}
	p.planned.fleets.Store(spec.Name, plannedFleet{spec.Kind(), p.creates() || p.prior.fleet().Kind() != spec.Kind()})
	if p.known("name", "zones", "vm_sizes", "images", "subscription_cores") {
		p.planned.noteRegion(spec.Name, &spec)
	} else {
		p.planned.noteRegion(spec.Name, nil)
	}
	if !p.creates() || !p.known("name") {
		return nil
	}
	// Where it replaces one of the same name the id stays unknown, as an account's does.
	_, err := p.Region(ctx, spec.Name)
	if wire.IsNotFound(err) {
		p.planID(spec.Name)
	}
	return err
}

// addOrderHint adds the likely cause of an unknown location in a configuration that does declare it.
func addOrderHint(problems validate.Problems) validate.Problems {
	for _, problem := range problems {
		if problem.Property() == "location" {
			problem.Message.Value += " If you have declared it, write location = batchhub_region.NAME.name, so that Terraform plans it first."
		}
	}
	return problems
}

func createRegion(ctx context.Context, c *change, m *regionModel) error {
	m.ID = m.Name
	return c.AddRegion(ctx, m.spec())
}

func readRegion(ctx context.Context, c *connection, m *regionModel) error {
	spec, err := c.Region(ctx, m.ID)
	if err == nil {
		m.fill(spec)
	}
	return err
}

// deleteRegion gives the rest of the apply time to delete accounts that do not refer to the region's resource.
func deleteRegion(ctx context.Context, c *change, m *regionModel) error {
	began, subject := time.Now(), "the accounts of region "+m.ID+" to go"
	err := poll(ctx, subject, func(ctx context.Context) (bool, error) {
		err := c.DeleteRegion(ctx, m.ID)
		if wire.HasCode(err, wire.RegionInUse) && time.Since(began) < stallTimeout {
			return false, nil
		}
		return true, err
	})
	return explainWait(ctx, err, "%s", subject)
}
