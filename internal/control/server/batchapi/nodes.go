package batchapi

import (
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (c *call) node() string { return c.r.PathValue("node") }

func listNodes(c *call) error {
	return list(c, maxPageSize, func(node wire.Node) string { return node.ID }, fromState(c, c.pool(), operations.Nodes))
}

func getNode(c *call) error {
	return show(c, func(s operations) (wire.Node, error) { return s.Node(c.pool(), c.node()) })
}

func listNodeCounts(c *call) error {
	return list(c, maxNodeCountPageSize, func(counts wire.PoolNodeCounts) string { return counts.PoolID },
		fromState(c, c.account, operations.NodeCounts))
}

func rebootNode(c *call) error {
	var body wire.NodeReboot
	return c.change(http.StatusAccepted, &body, func(s operations) error { return s.RebootNode(c.pool(), c.node(), body.Option) })
}

func reimageNode(c *call) error {
	var body wire.NodeReimage
	return c.change(http.StatusAccepted, &body, func(s operations) error { return s.ReimageNode(c.pool(), c.node(), body.Option) })
}

func disableScheduling(c *call) error {
	var body wire.NodeDisableScheduling
	return c.change(http.StatusOK, &body, func(s operations) error { return s.DisableScheduling(c.pool(), c.node(), body.Option) })
}

func enableScheduling(c *call) error {
	return c.change(http.StatusOK, nil, func(s operations) error { return s.EnableScheduling(c.pool(), c.node()) })
}
