package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

var faultResource = &resourceType[faultModel]{
	name: "fault",
	description: "A failure staged on purpose, which is in force while the resource exists, or for its `duration`. " +
		"It really kills or cuts off the tasks that it strikes. See [Rehearsing faults](../guides/faults.md).",
	attributes: faultAttributes,
	role:       wire.Admin,
	timeouts:   callTimeouts,
	listing:    faultListing,
	check:      checkFault,
	plan:       planFault,
	create:     createFault,
	read:       readFault,
	update:     func(context.Context, *change, *faultModel) error { return nil }, // Only timeouts change in place.
	delete:     func(ctx context.Context, c *change, m *faultModel) error { return c.DeleteFault(ctx, m.ID) },
}

// checkFault leaves the arguments that each kind requires to the plan, which can tell an argument that is absent from one not known yet.
func checkFault(m *faultModel) validate.Problems {
	return slices.DeleteFunc(validate.NormalizeFault(new(m.spec())), func(problem *wire.Error) bool { return problem.Property() == "kind" })
}

func planFault(ctx context.Context, p *resourcePlan[faultModel]) error {
	if !p.creates() {
		return nil
	}
	engine, err := p.identify(ctx)
	if err != nil {
		return err
	} else if !engine.AllowsFaults {
		return wire.ErrFaultsNotAllowed()
	}
	m, spec := p.next, p.next.spec()
	for _, name := range slices.Sorted(maps.Keys(faultAttributes)) {
		if property := faultAttributes[name].APIProperty; property != "" && p.known("kind") && !p.known(name) && !validate.FaultTakes(m.Kind, property) {
			p.AddInvalid(name, fmt.Sprintf("A %s fault has no use for this setting. Leave it out.", m.Kind))
		}
	}
	if p.known("location", "zone", "account_id", "pool_id") {
		p.refuse(validate.NormalizeFault(&spec)...)
	}
	if m.region() == "" {
		return nil
	}
	regions, err := p.plannedCatalog(ctx, m.region())
	if err != nil {
		return err
	}
	problems := addOrderHint(validate.FaultRegion(&spec, regions))
	if m.Location == "" && len(problems) > 0 && problems[0].Property() == "location" {
		return problems[0] // The location is part of an id, so there is no argument of that name to point at.
	}
	p.refuse(problems...)
	return nil
}

func createFault(ctx context.Context, c *change, m *faultModel) error {
	fault, err := c.StageFault(ctx, m.spec())
	if err == nil {
		m.fill(fault)
	}
	return err
}

func readFault(ctx context.Context, c *connection, m *faultModel) error {
	fault, err := c.Fault(ctx, m.ID)
	if err == nil {
		m.fill(fault)
	}
	return err
}
