package provider

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const nameSuffixLength = 8

var poolResource = &resourceType[poolModel]{
	name: "pool",
	description: "A pool is a set of nodes that run tasks. Replacing one loses no work: its jobs move to the new pool, " +
		"and the plan says what will happen to their tasks. See [Replacing a pool](../guides/replacing-a-pool.md).",
	attributes:   poolAttributes,
	role:         wire.Owner,
	timeouts:     timeouts{"create": callTimeout, "read": callTimeout, "update": callTimeout, "delete": workTimeout},
	exactlyOneOf: []string{"fixed_scale", "auto_scale"},
	listing:      poolListing,
	check:        checkPool,
	planOffline:  planPoolOffline,
	plan:         planPool,
	hasEnded:     poolIsBeingDeleted,
	create:       createPool,
	read:         readPool,
	update:       updatePool,
	delete:       deletePool,
	adaptForExport: func(m *poolModel) {
		if m.NamePrefix != "" {
			m.Name = ""
		}
	},
}

// checkPool leaves the sandbox to the plan, which can tell settings that are absent from those not known yet.
func checkPool(m *poolModel) validate.Problems {
	spec := m.spec()
	spec.Declared.Isolation, spec.Declared.HostPaths = "", nil
	problems := validate.NormalizePool(&spec)
	if m.Name != "" && m.NamePrefix != "" {
		problems = append(problems, invalid("name_prefix", "Give either name or name_prefix, not both."))
	}
	if m.NamePrefix == "" || !wire.ValidID(m.NamePrefix+strings.Repeat("x", nameSuffixLength)) {
		problems = append(problems, invalid("name_prefix", "%.100q cannot begin a name. Use 1 to %d letters, digits, hyphens and underscores.",
			m.NamePrefix, wire.MaxIDLength-nameSuffixLength))
	}
	if m.nodesAwaited() < 0 {
		problems = append(problems, invalid("min_usable_nodes", "%d is negative. Use 0 or more.", m.nodesAwaited()))
	}
	return problems
}

func createPool(ctx context.Context, c *change, m *poolModel) error {
	if m.Name == "" {
		m.Name = m.NamePrefix + strings.ToLower(rand.Text()[:nameSuffixLength])
	}
	id := wire.PoolID{Account: m.account(), Name: m.Name}
	m.ID = id.String()
	region, err := c.region(ctx, id.Account.Location)
	if err != nil {
		return err
	}
	if err := uploadStartFiles(ctx, c, m); err != nil {
		return err
	}
	if err := c.AddPool(ctx, id.Account, m.specIn(region)); err != nil {
		return err
	}
	if err = awaitUsableNodes(ctx, c, id, m.nodesAwaited()); err == nil {
		return nil
	}

	// A pool that never came into service is removed rather than tainted. Under
	// create_before_destroy, Terraform then puts the old pool back in its place.
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if undoErr := removePool(ctx, c, id, wire.DeallocateRequeue); undoErr != nil {
		c.saveOnError = true
		return fmt.Errorf("%w\n\nThe pool could not be removed again, so the next apply replaces it: %w", err, undoErr)
	}
	return fmt.Errorf("%w\n\nThe new pool has been removed again. No job was moved to it, and no task is lost", err)
}

func uploadStartFiles(ctx context.Context, c *change, m *poolModel) error {
	return c.upload(ctx, m.account(), sourcesOf(orZero(m.spec().StartTask).ResourceFiles))
}

func readPool(ctx context.Context, c *connection, m *poolModel) error {
	pool, err := c.Pool(ctx, m.id())
	if err == nil {
		m.fill(pool)
	}
	return err
}

func poolIsBeingDeleted(ctx context.Context, c *connection, m *poolModel) (bool, error) {
	pool, err := c.Pool(ctx, m.id())
	return err == nil && pool.State == wire.PoolDeleting, err
}

func updatePool(ctx context.Context, c *change, m *poolModel) error {
	if err := uploadStartFiles(ctx, c, m); err != nil {
		return err
	}
	id, spec := m.id(), m.spec()
	update := &wire.PoolUpdate{PoolDeclaration: spec.Declared, DisplayName: spec.DisplayName, ResizeTimeout: spec.ResizeTimeout}
	if m.Containers != nil || c.changes("container_configuration") {
		update.ContainerRegistries = new(orEmpty(orZero(spec.VirtualMachineConfiguration.ContainerConfiguration).Registries))
	}
	err := c.PatchPool(ctx, id, wire.PoolPatch{
		StartTask: spec.StartTask, Metadata: new(orEmpty(spec.Metadata)), ApplicationPackageReferences: new(orEmpty(spec.ApplicationPackageReferences)),
		Extra: update,
	})
	if err != nil {
		return err
	}
	if spec.EnableAutoScale {
		return scaleByFormula(ctx, c, m)
	}
	return scaleToTargets(ctx, c, m)
}

func deletePool(ctx context.Context, c *change, m *poolModel) error {
	return explainWait(ctx, removePool(ctx, c, m.id(), m.deallocation()),
		"the tasks on pool %s to finish. It starts no others, and goes by itself once they have", m.Name)
}

func removePool(ctx context.Context, c *change, id wire.PoolID, option wire.Deallocation) error {
	if err := c.DeletePool(ctx, id, option); err != nil {
		return err
	}
	return logWait(ctx, "pool "+id.Name+" to go", func(ctx context.Context) error { return client.AwaitGone(ctx, id, c.Pool) })
}
