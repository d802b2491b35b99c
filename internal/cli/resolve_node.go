package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// poolNode is a node, and where it was found.
type poolNode struct {
	wire.Node
	pool wire.PoolID
}

// listNodes lists the nodes of every pool when it is given no name.
func listNodes(ctx context.Context, engine *client.Client, poolName string) ([]poolNode, error) {
	pools, err := poolsNamed(ctx, engine, poolName)
	if err == nil && poolName != "" {
		_, err = exactlyOne("pool", poolName, pools)
	}
	if err != nil {
		return nil, err
	}
	var found []poolNode
	for _, pool := range pools {
		nodes, err := engine.Nodes(ctx, pool)
		if err != nil && (poolName != "" || !wire.IsNotFound(err)) {
			return nil, err
		}
		for _, node := range nodes {
			found = append(found, poolNode{node, pool})
		}
	}
	return found, nil
}

// resolveNodes groups the named nodes by pool. No two nodes of an engine share a name.
func resolveNodes(ctx context.Context, engine *client.Client, names []string) ([][]poolNode, error) {
	all, err := listNodes(ctx, engine, "")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(node poolNode) bool { return strings.EqualFold(node.ID, name) }) {
			return nil, fmt.Errorf("the engine has no node named %q; \"batchhub node list\" shows what it has", name)
		}
	}
	var byPool [][]poolNode
	for _, node := range all {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(node.ID, name) }) {
			continue
		}
		if len(byPool) == 0 || byPool[len(byPool)-1][0].pool != node.pool {
			byPool = append(byPool, nil)
		}
		byPool[len(byPool)-1] = append(byPool[len(byPool)-1], node)
	}
	return byPool, nil
}
