package provider

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

// scaleByFormula leaves a formula that has not changed alone, as setting it runs it and restarts its interval.
func scaleByFormula(ctx context.Context, c *change, m *poolModel) error {
	id, settings := m.id(), m.spec().AutoScale
	pool, err := c.Pool(ctx, id)
	if err != nil || reflect.DeepEqual(pool.AutoScale, settings) {
		return err
	}
	if err := c.EnableAutoScale(ctx, id, settings); err != nil {
		return err
	}
	return awaitUsableNodes(ctx, c, id, 0)
}

func scaleToTargets(ctx context.Context, c *change, m *poolModel) error {
	id, spec := m.id(), m.spec()
	pool, err := c.Pool(ctx, id)
	if err == nil && pool.EnableAutoScale {
		if err := c.DisableAutoScale(ctx, id); err != nil {
			return err
		}
		pool, err = c.Pool(ctx, id) // The formula may have run once more.
	}
	if err != nil || pool.TargetDedicatedNodes == spec.TargetDedicatedNodes && pool.TargetLowPriorityNodes == spec.TargetLowPriorityNodes {
		return err
	}
	err = c.ResizePool(ctx, id, wire.PoolResize{
		TargetDedicatedNodes: &spec.TargetDedicatedNodes, TargetLowPriorityNodes: &spec.TargetLowPriorityNodes,
		ResizeTimeout: spec.ResizeTimeout, NodeDeallocationOption: m.deallocation(),
	})
	if err != nil {
		return err
	}
	return explainWait(ctx, awaitResize(ctx, c, id, m.deallocation()), "pool %s to reach its new size", id.Name)
}

// awaitResize does not wait for nodes that leave only once their tasks are done.
func awaitResize(ctx context.Context, c *change, id wire.PoolID, option wire.Deallocation) error {
	drains := option == wire.DeallocateTaskCompletion || option == wire.DeallocateRetainedData
	return poll(ctx, "pool "+id.Name+" to reach its new size", func(ctx context.Context) (bool, error) {
		pool, err := c.Pool(ctx, id)
		if err != nil {
			return false, err
		}
		reportPoolProgress(ctx, pool)
		nodes := pool.Extra.NodeCounts
		if pool.AllocationState != wire.Steady {
			if !drains || nodes[wire.NodeCreating] > 0 {
				return false, nil
			}
			c.AddWarning(fmt.Sprintf("Pool %s is still shrinking", id), fmt.Sprintf(
				"%s will leave once the tasks there are done, and start no others.", wire.Count(nodes[wire.NodeLeavingPool], "node")))
		}
		warnOfProblems(c.reporter, id, pool)
		return true, nil
	})
}

func reportPoolProgress(ctx context.Context, pool *wire.Pool) {
	client.ReportProgress(ctx, "%s, %d usable, %d starting, target %d",
		pool.AllocationState, pool.Extra.UsableNodes, pool.Extra.StartingNodes, pool.TargetNodes())
}

// allocating reports whether it is too early to judge a pool. One with a formula may never be steady.
func allocating(pool *wire.Pool) bool {
	resizing := pool.AllocationState != wire.Steady
	if pool.EnableAutoScale {
		resizing = pool.AutoScaleRun == nil || resizing && pool.Extra.NodeCounts[wire.NodeCreating] > 0
	}
	return resizing && pool.State == wire.PoolActive
}

func awaitUsableNodes(ctx context.Context, c *change, id wire.PoolID, wanted int) error {
	usable, began := 0, time.Now()
	err := poll(ctx, "pool "+id.Name+" to have "+wire.Count(wanted, "usable node"), func(ctx context.Context) (bool, error) {
		pool, err := c.Pool(ctx, id)
		if err != nil {
			return false, err
		}
		reportPoolProgress(ctx, pool)
		if allocating(pool) {
			return false, nil
		}
		health, run := pool.Extra, pool.AutoScaleRun
		usable = health.UsableNodes
		if usable >= wanted {
			warnOfProblems(c.reporter, id, pool)
			return true, nil
		}
		// A node that is still being created in a steady pool has outlived the resize timeout.
		canReach := usable+max(0, health.StartingNodes-health.NodeCounts[wire.NodeCreating]) >= wanted
		if run != nil && run.Error != nil && run.Error.Code == autoscale.InsufficientSampleData {
			canReach = true
			began = time.Now() // Its history is still growing.
		}
		if canReach || health.NodeFailure == "" && time.Since(began) < stallTimeout {
			return false, nil
		}
		causes := pool.Problems()
		if run != nil && run.Error == nil && pool.TargetNodes() < wanted {
			causes = append(causes, fmt.Sprintf("Its formula asks for %s. Give it a floor, such as max(%d, ...), or lower min_usable_nodes.",
				wire.Count(pool.TargetNodes(), "node"), wanted))
		}
		return true, errors.New(strings.Join(append([]string{
			fmt.Sprintf("pool %s has %s and needs %d (min_usable_nodes).", id.Name, wire.Count(usable, "usable node"), wanted),
		}, causes...), "\n\n"))
	})
	return explainWait(ctx, err, "pool %s, which had %s of the %d that it needs", id.Name, wire.Count(usable, "usable node"), wanted)
}

func warnOfProblems(report reporter, id wire.PoolID, pool *wire.Pool) {
	summary := "Pool %s has fewer usable nodes than its target"
	if run := pool.AutoScaleRun; run != nil && run.Error != nil {
		summary = "The autoscale formula of pool %s failed"
	}
	if problems := pool.Problems(); len(problems) > 0 {
		report.AddWarning(fmt.Sprintf(summary, id), strings.Join(problems, "\n\n"))
	}
}
