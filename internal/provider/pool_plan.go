package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const jobsListed = 20

// sandboxProperties are those whose check depends on a pool's isolation.
var sandboxProperties = []string{hostPathsProperty, "startTask.containerSettings.containerRunOptions"}

// knownPool is the planned pool, without its sandbox while a part of that is not known. Run options must not be refused for lack of a host path.
func knownPool(p *resourcePlan[poolModel]) *poolModel {
	m := *p.next
	if !p.known("isolation", "host_paths") {
		m.Isolation, m.HostPaths = wire.NoIsolation, nil
	}
	return &m
}

func planPoolOffline(ctx context.Context, p offlinePlan[poolModel]) {
	if m := knownPool(p.resourcePlan); m.Isolation == wire.Sandbox || len(m.HostPaths) > 0 {
		problems := validate.NormalizePool(new(m.spec()))
		p.refuse(slices.DeleteFunc(problems, func(problem *wire.Error) bool { return !slices.Contains(sandboxProperties, problem.Property()) })...)
	}
	if !p.creates() {
		replaceForOtherImages(p)
	}
	p.keepNull("isolation")
	replaceIfEnded(ctx, p)
}

// replaceForOtherImages leaves only a change of the registries to an update, since nodes pull their images as they start.
func replaceForOtherImages(p offlinePlan[poolModel]) {
	const whole, images = "container_configuration", "container_image_names"
	next, prior := tfschema.ValueAt(p.plan.Raw, whole), tfschema.ValueAt(p.state, whole)
	switch {
	case next.IsKnown() && p.Attributes[whole].SingleNested[images].SemanticEquals(tfschema.ValueAt(next, images), tfschema.ValueAt(prior, images)):
	case !tfschema.Present(next) || prior.IsNull():
		p.requiresReplace = append(p.requiresReplace, whole)
	default:
		p.requiresReplace = append(p.requiresReplace, whole+"."+images)
	}
}

func planPool(ctx context.Context, p *resourcePlan[poolModel]) error {
	if p.deletion() == "" {
		checkPoolContainers(ctx, p)
	}
	if err := warnOfPoolSettings(ctx, p); err != nil {
		return err
	}
	if p.deletion() == "" && (p.changes("application_packages") || p.changes("start_task")) {
		if err := p.checkRequirements(ctx, []string{p.next.AccountID}, poolRequirements(new(p.knownModel().spec()))...); err != nil {
			return err
		}
	}
	planLocalCapacity(ctx, p)
	if p.creates() {
		p.planned.notePool("", knownPool(p))
		return planNewPool(ctx, p)
	}
	if p.deletion() == "" {
		p.planned.notePool(p.prior.ID, knownPool(p))
	}
	pool, err := p.Pool(ctx, p.prior.id())
	if err != nil {
		return err
	}
	if p.deletion() == "" {
		if !p.changes("fixed_scale") && !p.changes("auto_scale") && !p.applying.Load() {
			warnOfProblems(p.reporter, p.prior.id(), pool)
		}
		return nil
	}

	all, err := p.Jobs(ctx, p.prior.account())
	if err != nil {
		return err
	}
	jobs := slices.DeleteFunc(all, func(job wire.Job) bool { return !strings.EqualFold(job.PoolInfo.PoolID, pool.ID) || job.State.Ended() })
	if p.replaces() {
		return cmp.Or(warnOfReplacement(ctx, p, jobs), warnOfJobsThatOutgrow(ctx, p, jobs))
	}
	if slices.ContainsFunc(jobs, func(job wire.Job) bool { return job.Extra.Hub == "" && job.Extra.TaskCounts.Unfinished() > 0 }) {
		p.warn("Pool "+p.prior.ID+" will be destroyed while its jobs have work", listJobs(jobs),
			"Of a job that stays on this pool, "+drainOutcome(p.prior)+", and the rest wait in the queue for a pool of this name.")
	}
	return nil
}

func planNewPool(ctx context.Context, p *resourcePlan[poolModel]) error {
	m := p.next
	if p.known("name_prefix") && m.NamePrefix == "" && tfschema.ValueAt(p.config, "name").IsNull() {
		p.AddError("Missing name", "The pool needs a name or a name_prefix. With name_prefix, create_before_destroy can replace it safely.")
	}
	if target := new(m.spec()).TargetNodes(); p.known("fixed_scale") && m.FixedScale != nil && m.nodesAwaited() > target {
		p.refuse(invalid("min_usable_nodes", "The pool could never have %s, as its targets come to %d.",
			wire.Count(m.nodesAwaited(), "usable node"), target))
	}
	if !p.known("account_id") {
		return nil
	}
	account, region, err := p.plannedAccountAndRegion(ctx, m.account())
	if err != nil {
		return err
	}
	if problem := region.CheckSandbox(m.Isolation, p.machine(ctx).SandboxObstacle); problem != nil {
		p.refuse(problem)
	}
	spec := m.specIn(region)
	spec.StartTask, spec.VirtualMachineConfiguration.ContainerConfiguration = nil, nil // checkPoolContainers has reported those.
	for _, problem := range region.CheckPool(&spec, account.PoolAllocationMode, time.Now()) {
		if p.known("storage_image_reference") || problem.Property() != imageProperty {
			p.refuse(problem)
		}
	}
	return nil
}

func (c *connection) plannedAccountAndRegion(ctx context.Context, id wire.AccountID) (*wire.Account, *catalog.Region, error) {
	account, err := c.plannedAccount(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	region, err := c.region(ctx, id.Location)
	return account, region, err
}

// warnOfReplacement states both of Terraform's orders, since a provider cannot see lifecycle.
func warnOfReplacement(ctx context.Context, p *resourcePlan[poolModel], jobs []wire.Job) error {
	cause := "A pool's " + strings.Join(p.requiresReplace, " and ") + " cannot change."
	if slices.Equal(p.requiresReplace, []string{"id"}) {
		cause = "It is being deleted, and goes once its running tasks are done."
	}
	createFirst := fmt.Sprintf("With create_before_destroy, the new pool comes first, and no job moves until it has %s. "+
		"If it cannot get there, the apply fails and this pool keeps working.", wire.Count(p.next.nodesAwaited(), "usable node"))
	destroyFirst := "Without it, this pool goes first: " + drainOutcome(p.prior) + ", and the rest wait in the queue."
	if !p.changes("name") && p.next.NamePrefix == "" {
		createFirst = fmt.Sprintf("create_before_destroy would fail, as two pools cannot both be named %s. "+
			"To create the new pool first, use name_prefix in place of name.", p.prior.Name)
	}
	quota, err := describeQuotaRoom(ctx, p)
	listed := cause + " " + listJobs(jobs)
	forecast := p.forecastDrains(ctx, p.prior.account(), jobs)
	if p.changes("account_id") {
		p.warn("Pool "+p.prior.ID+" will be replaced", listed, forecast,
			"A job cannot follow a pool to another account. As this pool goes, "+drainOutcome(p.prior)+".", quota)
		return err
	}
	p.warn("Pool "+p.prior.ID+" will be replaced", listed, forecast, createFirst, destroyFirst, quota)
	return err
}

// warnOfJobsThatOutgrow looks for unfinished tasks that the replacement could never run, if it offers them anything else.
func warnOfJobsThatOutgrow(ctx context.Context, p *resourcePlan[poolModel], jobs []wire.Job) error {
	if p.changes("account_id") || !slices.ContainsFunc([]string{"vm_size", "isolation", "host_paths"}, p.changes) {
		return nil
	}
	offers := []poolOffer{p.offerOf(ctx, knownPool(p))}
	for _, job := range jobs {
		if err := p.warnOfStrandedTasks(ctx, wire.JobID{Account: p.prior.account(), Name: job.ID}, &job, offers); err != nil {
			return err
		}
	}
	return nil
}

func listJobs(jobs []wire.Job) string {
	if len(jobs) == 0 {
		return "No job is on it."
	}
	wire.SortByName(jobs, func(job wire.Job) string { return job.ID })
	slices.SortStableFunc(jobs, func(a, b wire.Job) int { return b.Extra.TaskCounts.Unfinished() - a.Extra.TaskCounts.Unfinished() })
	lines := []string{"The jobs on it:"}
	for _, job := range jobs[:min(len(jobs), jobsListed)] {
		line := fmt.Sprintf("  - %s: %s", job.ID, unfinished(job.Extra.TaskCounts))
		if hub := job.Extra.Hub; hub != "" {
			line = fmt.Sprintf("  - the workers of task hub %s: %d running (they follow its workers.pool_id, and its instances outlive them)",
				hub, job.Extra.TaskCounts.Running)
		} else if job.Extra.OnPoolChange == "" {
			line += " (not declared in Terraform, so it does not move)"
		}
		lines = append(lines, line)
	}
	if more := len(jobs) - jobsListed; more > 0 {
		lines = append(lines, "  - and "+wire.Count(more, "other job"))
	}
	return strings.Join(lines, "\n")
}

func drainOutcome(m *poolModel) string {
	outcome := map[wire.Deallocation]string{
		wire.DeallocateTaskCompletion: "running tasks finish on it",
		wire.DeallocateRequeue:        "running tasks are stopped and queued again",
		wire.DeallocateTerminate:      "running tasks are stopped and fail",
		wire.DeallocateRetainedData:   "running tasks finish on it and it stays until their files expire",
	}[m.deallocation()]
	return fmt.Sprintf("%s (node_deallocation_method = %q)", outcome, m.NodeDeallocationMethod)
}

// describeQuotaRoom says whether the old and the new pool fit at once.
func describeQuotaRoom(ctx context.Context, p *resourcePlan[poolModel]) (string, error) {
	const notKnown = "Whether the quota has room for both pools at once is not known until apply."
	if !p.known("account_id", "vm_size", "fixed_scale") {
		return notKnown, nil
	}
	account, region, err := p.plannedAccountAndRegion(ctx, p.next.account())
	if errors.Is(err, errRegionUnknown) {
		return notKnown, nil
	} else if err != nil {
		return "", err
	}
	size, unknownSize := region.VMSize(p.next.VMSize)
	if unknownSize != nil {
		return "", nil //nolint:nilerr // Planning the new pool refuses it.
	}
	const noRoom = "The quota has no room for both pools at once: "
	if pools := account.Quotas.Pools; account.QuotaUse.Pools >= pools {
		return noRoom + fmt.Sprintf("the account is at its quota of %s. Raise it, or do without create_before_destroy.", wire.Count(pools, "pool")), nil
	}
	if p.next.FixedScale == nil {
		return "Whether the quota has room for both pools at once depends on what the new pool's formula asks for.", nil
	}
	var room []string
	for _, quota := range catalog.CoreQuotas(account, region, size) {
		needed := quota.Charge(size, p.next.FixedScale.TargetDedicatedNodes, p.next.FixedScale.TargetLowPriorityNodes)
		figures := fmt.Sprintf("the new pool needs %s, and %s has %d of %d free",
			wire.Count(needed, "core"), quota.Name, max(0, quota.Limit-quota.Used), quota.Limit)
		if needed > 0 && quota.Used+needed > quota.Limit {
			return noRoom + figures + ". Created first, it stays under its target until this one has gone. Raise the quota to avoid that.", nil
		} else if needed > 0 {
			room = append(room, figures)
		}
	}
	if len(room) == 0 {
		room = []string{"the new pool needs no cores"}
	}
	return "The quota has room for both pools at once: " + strings.Join(room, "; ") + ".", nil
}
