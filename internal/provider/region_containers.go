package provider

import (
	"context"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// plannedFleet is where a region's nodes will run. It is known even while the region's sizes and zones are not.
type plannedFleet struct {
	kind wire.FleetKind
	// moved is true if this plan takes the nodes from one kind of fleet to another.
	moved bool
}

// fleetOf fetches the catalog once for each region that is not planned here, since every task with a container asks.
func (c *connection) fleetOf(ctx context.Context, location string) plannedFleet {
	known, ok := c.planned.fleets.Load(location)
	if !ok {
		region, err := c.region(client.PastFaults(ctx), location)
		if err != nil {
			return plannedFleet{} // The account's plan reports it.
		}
		known, _ = c.planned.fleets.LoadOrStore(location, plannedFleet{kind: region.FleetKind})
	}
	return known.(plannedFleet)
}

// containerArguments names the arguments that give these tasks containers.
func containerArguments(all ...requirements) (names []string) {
	for _, n := range all {
		if n.task.ContainerSettings != nil {
			names = append(names, n.at+"container")
		}
	}
	return names
}

// checkContainers refuses these arguments if the account's region can start no container. Where the account may be one of several, all count.
// It leaves alone a resource that does not change, unless its region moves in this plan, so that an old mistake blocks no other change.
func (p *resourcePlan[M]) checkContainers(ctx context.Context, accounts, arguments []string) {
	if len(arguments) == 0 || len(accounts) == 0 || slices.Contains(accounts, "") {
		return
	}
	var refusal string
	for _, account := range sortedSet(accounts) {
		location := ignoreError(wire.ParseAccountID(account)).Location
		fleet := p.fleetOf(ctx, location)
		refusal = (&catalog.Region{Name: location, FleetKind: fleet.kind}).ContainerRefusal()
		if refusal == "" || !fleet.moved && p.plan.Raw.Equal(p.state) {
			return
		}
	}
	for _, argument := range arguments {
		p.AddInvalid(argument, refusal)
	}
}

func checkPoolContainers(ctx context.Context, p *resourcePlan[poolModel]) {
	arguments := containerArguments(poolRequirements(new(p.knownModel().spec()))...)
	if p.next.Containers != nil {
		arguments = append(arguments, "container_configuration")
	}
	p.checkContainers(ctx, []string{p.next.AccountID}, arguments)
}
