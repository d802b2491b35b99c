package provider

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// plannedObjects remembers what this run has planned so far. Terraform plans a
// resource after those that it refers to, so checks can see what does not exist yet.
type plannedObjects struct {
	mu sync.Mutex
	// regions holds nil for one whose declaration is not known yet. A name that is not known yet is "".
	regions  map[string]*catalog.Declaration
	accounts map[wire.AccountID]wire.AccountSpec
	// An id that is not known yet is "" in these keys, so "" may stand for several objects.
	jobs     map[string][]*jobModel
	pools    map[string][]*poolModel
	packages []packageModel
	// uploadedTo holds the containers of the work that the apply waits for.
	uploadedTo map[string]bool
	// forecasts holds, by id, the tasks and arrays whose results are unknown. changedArrays lists the arrays among them.
	forecasts     map[string]*forecast
	changedArrays []*forecast
	// losses gives, by id, how many tasks have lost outputs in each stage that has any, among a task or an array and all that feeds it.
	losses map[string]map[string]int

	// These have locks of their own. sizes holds a regionSize by location and name, and warned the subjects that get one warning in a plan.
	sizes, warned sync.Map
	// fleets holds a plannedFleet by location.
	fleets sync.Map
	local  localPools
}

func newPlannedObjects() *plannedObjects {
	return &plannedObjects{
		regions: map[string]*catalog.Declaration{}, accounts: map[wire.AccountID]wire.AccountSpec{},
		jobs: map[string][]*jobModel{}, pools: map[string][]*poolModel{}, uploadedTo: map[string]bool{},
		forecasts: map[string]*forecast{}, losses: map[string]map[string]int{},
		local: localPools{planned: map[string]capacity{}, replaced: map[string]int{}},
	}
}

func (o *plannedObjects) noteRegion(name string, spec *catalog.Declaration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.regions[name] = spec
}

func (o *plannedObjects) noteAccount(spec wire.AccountSpec) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.accounts[spec.ID()] = spec
}

func (o *plannedObjects) account(id wire.AccountID) (wire.AccountSpec, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	spec, ok := o.accounts[id]
	return spec, ok
}

// mostSlotsOfNewPools is the most slots that a node of an account's new pools may have, or 0 if it gets none.
func (o *plannedObjects) mostSlotsOfNewPools(account string) (most int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, pool := range o.pools[""] {
		if pool.AccountID == account {
			most = max(most, cmp.Or(pool.MaxTasksPerNode, catalog.MaxSlotsPerNode))
		}
	}
	return most
}

// newPools lists the new pools that an id may stand for. One that is not known yet may be any of an account's.
func (o *plannedObjects) newPools(account, id string) []*poolModel {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.pools[""]), func(pool *poolModel) bool {
		if id != "" {
			return !strings.EqualFold(wire.PoolID{Account: pool.account(), Name: pool.Name}.String(), id)
		}
		return account != "" && pool.AccountID != "" && !strings.EqualFold(pool.AccountID, account)
	})
}

func (o *plannedObjects) notePool(id string, pool *poolModel) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pools[wire.Fold(id)] = append(o.pools[wire.Fold(id)], pool)
}

// notePackage records a package, and gives those that were recorded before it.
func (o *plannedObjects) notePackage(m packageModel) []packageModel {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.packages = append(o.packages, m)
	return o.packages[:len(o.packages)-1]
}

func (o *plannedObjects) noteJob(id string, job *jobModel) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.jobs[wire.Fold(id)] = append(o.jobs[wire.Fold(id)], job)
}

func (o *plannedObjects) noteUploads(containers []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, container := range containers {
		o.uploadedTo[container] = true
	}
}

func (o *plannedObjects) awaitsUploadsTo(container string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.uploadedTo[container]
}

// errRegionUnknown ends a plan's checks, which run again at apply. Only a data source shows it.
var errRegionUnknown = errors.New("the region's settings are not known until apply; " +
	"add its batchhub_region resource to this data source's depends_on")

// plannedCatalog is the catalog as the plan will leave it. It fails if that cannot yet be said of a location that is given.
func (c *connection) plannedCatalog(ctx context.Context, location string) (*catalog.Catalog, error) {
	regions, err := c.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	c.planned.mu.Lock()
	defer c.planned.mu.Unlock()
	var unknown []string
	for name, spec := range c.planned.regions {
		if spec == nil {
			unknown = append(unknown, name)
		} else {
			regions = regions.With(*spec)
		}
	}
	if location == "" {
		return regions, nil
	}
	if _, missing := regions.Region(location); slices.Contains(unknown, location) || missing != nil && slices.Contains(unknown, "") {
		return nil, errRegionUnknown
	}
	return regions, nil
}

func (c *connection) region(ctx context.Context, location string) (*catalog.Region, error) {
	regions, err := c.plannedCatalog(ctx, location)
	if err != nil {
		return nil, err
	}
	region, unknown := regions.Region(location)
	if unknown != nil {
		return nil, unknown
	}
	return region, nil
}

// plannedAccount is an account as the plan will leave it, with its present use of its quotas.
func (c *connection) plannedAccount(ctx context.Context, id wire.AccountID) (*wire.Account, error) {
	account, err := c.Account(client.PastFaults(ctx), id) // So that an outage lets no mistake through.
	if wire.IsNotFound(err) {
		account = &wire.Account{AccountSpec: wire.NewAccountSpec()}
	} else if err != nil {
		return nil, err
	}
	if spec, ok := c.planned.account(id); ok {
		account.AccountSpec = spec
	}
	return account, nil
}

// plannedJobs gives a job as the plan will leave it. For an id that is not known yet, it gives all the new ones.
func (c *connection) plannedJobs(ctx context.Context, id string) ([]*jobModel, error) {
	c.planned.mu.Lock()
	jobs := c.planned.jobs[wire.Fold(id)]
	c.planned.mu.Unlock()
	if jobs != nil || id == "" {
		return jobs, nil
	}
	job := &jobModel{ID: id}
	return []*jobModel{job}, readJob(client.PastFaults(ctx), c, job)
}

// plannedPools is plannedJobs for pools.
func (c *connection) plannedPools(ctx context.Context, id string) ([]*poolModel, error) {
	c.planned.mu.Lock()
	pools := c.planned.pools[wire.Fold(id)]
	c.planned.mu.Unlock()
	if pools != nil || id == "" {
		return pools, nil
	}
	pool := &poolModel{ID: id}
	return []*poolModel{pool}, readPool(client.PastFaults(ctx), c, pool)
}

// mostSlots is an upper bound on the slots of a node that a job's tasks can get.
// Where the job or its pool has no id yet, it is the most among the new ones.
func (c *connection) mostSlots(ctx context.Context, job string) (int, error) {
	jobs, err := c.plannedJobs(ctx, job)
	if err != nil {
		return 0, err
	}
	most := 0
	for _, job := range jobs {
		slots := cmp.Or(c.planned.mostSlotsOfNewPools(job.AccountID), catalog.MaxSlotsPerNode)
		if job.PoolID != "" {
			pool, err := c.Pool(client.PastFaults(ctx), job.pool())
			if err != nil {
				return 0, err
			}
			slots = pool.TaskSlotsPerNode
		}
		most = max(most, slots)
	}
	return cmp.Or(most, catalog.MaxSlotsPerNode), nil
}
