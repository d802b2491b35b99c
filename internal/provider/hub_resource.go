package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hostjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

var hubResource = &resourceType[hubModel]{
	name: "task_hub",
	description: "A task hub keeps orchestrations and entities for Microsoft's Durable Task SDKs, and can run their workers on a pool. " +
		"A setting that is left out reports its effective value, from `host_json` or else the default. See [Task hubs](../guides/task-hubs.md).",
	attributes: hubAttributes,
	role:       wire.Owner,
	timeouts:   callTimeouts,
	listing:    hubListing,
	check:      checkHub,
	planOffline: func(ctx context.Context, p offlinePlan[hubModel]) {
		planHubSettings(ctx, p)
		replaceIfEnded(ctx, p)
	},
	plan:     planHub,
	hasEnded: hubIsBeingDeleted,
	create: func(ctx context.Context, c *change, m *hubModel) error {
		m.ID = wire.HubID{Account: m.account(), Name: m.Name}.String()
		return sendHub(ctx, c, m, c.AddHub)
	},
	read:   readHub,
	update: func(ctx context.Context, c *change, m *hubModel) error { return sendHub(ctx, c, m, c.UpdateHub) },
	delete: deleteHub,
}

// checkHub leaves the settings to the plan, which can tell a profile that is absent from one not known yet.
func checkHub(m *hubModel) validate.Problems {
	problems := validate.NormalizeHub(&wire.HubSpec{Name: m.Name, Workers: m.spec().Workers})
	problems = append(problems, orZero(m.Workers).Resources.check("workers.")...)
	if _, err := hostjson.Parse(m.HostJSON); err != nil {
		problems = append(problems, invalid("host_json", "%s", tfschema.Sentence(err.Error())))
	}
	return problems
}

func planHub(ctx context.Context, p *resourcePlan[hubModel]) error {
	if !p.destroys() {
		warnOfHubSettings(p)
		if err := cmp.Or(planHubWorkers(ctx, p), planHubTasks(ctx, p)); err != nil || p.creates() {
			return err
		}
	}
	hub, err := p.Hub(ctx, p.prior.id())
	switch {
	case err != nil || hub.Deleting:
	case p.deletion() != "":
		warnOfHubLoss(p, hub.Load)
	case !p.changes("workers") && len(hub.Fleet.Problems()) > 0:
		p.warn("The workers of task hub "+p.prior.ID+" have a problem", hub.Fleet.Problems()...)
	case !p.changes("workers") && !p.changes("tasks") && len(hub.Problems()) > 0:
		p.warn("Work of task hub "+p.prior.ID+" is held up", hub.Problems()...)
	}
	return err
}

func planHubWorkers(ctx context.Context, p *resourcePlan[hubModel]) error {
	m := p.knownModel()
	if m.Workers == nil {
		return nil
	}
	worker := requirements{"workers.", m.spec().Workers.Task()}
	p.checkContainers(ctx, []string{m.AccountID}, containerArguments(worker))
	if !p.changes("workers") && !p.changes("account_id") {
		return nil
	}
	if account := m.Workers.pool().Account; m.AccountID != "" && account != m.account() {
		p.refuse(invalid("workers.pool_id", "The pool is in account %s, and the hub in %s. Workers run on a pool of their hub's account.",
			account, m.AccountID))
	}
	return cmp.Or(p.checkFitInPool(ctx, m.AccountID, m.Workers.PoolID, worker), p.checkRequirements(ctx, []string{m.AccountID}, worker))
}

func warnOfHubSettings(p *resourcePlan[hubModel]) {
	m, cache := p.next, orZero(p.next.Cache)
	tuned := tfschema.Present(tfschema.ValueAt(p.config, "instance_cache.idle_timeout")) ||
		tfschema.Present(tfschema.ValueAt(p.config, "instance_cache.size_mb"))
	if tuned && tfschema.ValueAt(p.config, "instance_cache.enabled").IsNull() && cache.Enabled != nil && !*cache.Enabled {
		p.warnAt("instance_cache", "The instance cache of task hub "+m.Name+" is off", "Its other settings take effect once it has enabled = true.")
	}
	most := orZero(orZero(m.Workers).RuntimeConcurrency)
	var over []string
	for name, limit := range map[string]*int{"max_concurrent_activity_functions": m.MaxActivities,
		"max_concurrent_orchestrator_functions": m.MaxOrchestrators} {
		if most > 0 && orZero(limit) > most {
			over = append(over, fmt.Sprintf("%s is %d", name, *limit))
		}
	}
	slices.Sort(over)
	if over != nil {
		p.warnAt("workers", "Task hub "+m.Name+" gives a worker more than it can run", fmt.Sprintf("%s, and workers.runtime_concurrency is %d. "+
			"The excess waits inside the worker, where it uses up its function_timeout and no other worker can take it. Lower the limit to %[2]d.",
			strings.Join(over, ", "), most))
	}
}

func warnOfHubLoss(p *resourcePlan[hubModel], load wire.HubLoad) {
	if p.destroys() && load.Unfinished+load.Entities == 0 {
		return
	}
	ended := -load.Unfinished
	for _, count := range load.Counts {
		ended += count
	}
	unfinished := wire.Count(load.Unfinished, "unfinished instance")
	summary, cause, outcome := fmt.Sprintf("Task hub %s will be %s with %s", p.prior.ID, p.deletion(), unfinished), "", ""
	if p.replaces() {
		cause = "A hub's " + strings.Join(p.requiresReplace, " and ") + " cannot change. The new one starts empty, with a new key."
		if !p.known("host_json") && !p.known("profile", "partition_count") {
			cause += " They follow host_json, which is not known until apply. To keep the hub, set profile and partition_count as arguments."
		}
	}
	if load.Unfinished > 0 && p.prior.ForceDestroy {
		outcome = "It has force_destroy = true, so the unfinished ones are deleted too."
	} else if load.Unfinished > 0 {
		summary = fmt.Sprintf("Task hub %s cannot be %s while it has %s", p.prior.ID, p.deletion(), unfinished)
		outcome = "The apply fails unless they have ended by then; that of a batchhub_orchestration ends with its resource. " +
			"Wait for them, terminate them, or first apply force_destroy = true with no other change to the hub."
	}
	p.warn(summary, cause, fmt.Sprintf("All that it holds goes with it. Orchestrations that have ended: %d. Entities: %d.", ended, load.Entities),
		outcome)
}

func sendHub(ctx context.Context, c *change, m *hubModel, send func(context.Context, wire.AccountID, wire.HubSpec) error) error {
	spec := m.spec()
	if err := c.upload(ctx, m.account(), sourcesOf(orZero(spec.Workers).ResourceFiles)); err != nil {
		return err
	}
	return send(ctx, m.account(), spec)
}

func readHub(ctx context.Context, c *connection, m *hubModel) error {
	hub, err := c.Hub(ctx, m.id())
	if err == nil {
		m.fill(hub)
	}
	return err
}

func hubIsBeingDeleted(ctx context.Context, c *connection, m *hubModel) (bool, error) {
	hub, err := c.Hub(ctx, m.id())
	return err == nil && hub.Deleting, err
}

func deleteHub(ctx context.Context, c *change, m *hubModel) error {
	if err := c.DeleteHub(ctx, m.id(), m.ForceDestroy); err != nil {
		return err
	}
	return awaitGone(ctx, "the workers of task hub "+m.Name+" to stop", m.id(), c.Hub)
}
