package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type rebootModel struct {
	PoolID       string   `tfsdk:"pool_id"`
	NodeIDs      []string `tfsdk:"node_ids"`
	RunningTasks string   `tfsdk:"running_tasks"`
}

var rebootAction = &actionType[rebootModel]{
	name: "reboot_nodes",
	role: wire.Owner,
	description: "Reboots nodes of a pool, which keep their files and run their start task again. It takes them one at a time, " +
		"and stops at the first that does not come back. With OpenTofu, run `batchhub node reboot`.",
	attributes: tfschema.Attributes{
		"pool_id": {Type: types.StringType, Required: true, Spelling: poolID, Description: "The id of the pool."},
		"node_ids": {Type: tfschema.StringList, KeepEmpty: true,
			Description: "The nodes, by the ids that the `batchhub_pool` data source gives. Default: all that are up."},
		"running_tasks": {Type: types.StringType, Spelling: deallocationMethod,
			Description: "What happens to a node's running tasks, as for a pool's `node_deallocation_method`; `Requeue` unless it is given."},
	},
	invoke: rebootNodes,
}

func rebootNodes(ctx context.Context, c *connection, m *rebootModel, sendProgress func(string, ...any)) error {
	pool := ignoreError(wire.ParsePoolID(m.PoolID))
	names, err := nodesToReboot(ctx, c, pool, m.NodeIDs, sendProgress)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := c.RebootNode(ctx, pool, name, wire.Deallocation(wire.Fold(m.RunningTasks))); err != nil {
			return err
		}
		sendProgress("Node %s is rebooting.", name)
		if err := explainWait(ctx, awaitReboot(ctx, c, pool, name), "node %s to come back", name); err != nil {
			return err
		}
	}
	sendProgress("Rebooted %s of pool %s.", wire.Count(len(names), "node"), pool)
	return nil
}

// nodesToReboot checks all the names first, so that a mistake in one reboots none.
func nodesToReboot(ctx context.Context, c *connection, pool wire.PoolID, names []string, sendProgress func(string, ...any)) ([]string, error) {
	if names != nil {
		for _, name := range names {
			if _, err := c.Node(ctx, pool, name); err != nil {
				return nil, err
			}
		}
		return sortedSet(names), nil
	}
	nodes, err := c.Nodes(ctx, pool)
	for _, node := range nodes {
		if node.State.Usable() || node.State == wire.NodeOffline || node.State == wire.NodeStartTaskFailed {
			names = append(names, node.ID)
		} else {
			sendProgress("Node %s is %s, and is left alone.", node.ID, node.State)
		}
	}
	return names, err
}

func awaitReboot(ctx context.Context, c *connection, pool wire.PoolID, name string) error {
	return poll(ctx, "node "+name+" to come back", func(ctx context.Context) (bool, error) {
		node, err := c.Node(ctx, pool, name)
		if err != nil {
			return false, err
		}
		client.ReportProgress(ctx, "%s", node.State)
		switch {
		case node.State.Starting():
			return false, nil
		case node.State.Usable() || node.State == wire.NodeOffline:
			return true, nil
		}
		return false, fmt.Errorf("node %s is %s after its reboot, so no other is rebooted. \"batchhub node list\" says more", name, node.State)
	})
}
