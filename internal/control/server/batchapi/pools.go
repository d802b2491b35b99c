package batchapi

import (
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (c *call) readPool(s operations) (wire.Pool, error) {
	return s.Pool(c.pool())
}

func (c *call) poolStamp(s operations) (wire.Stamp, string, error) {
	pool, err := c.readPool(s)
	return pool.Stamp, pool.URL, err
}

func (c *call) changePool(status int, body any, operation func(operations) error) error {
	return c.change(status, body, c.withNewETag(c.poolStamp, operation))
}

func addPool(c *call) error {
	spec := wire.NewPoolSpec()
	return c.changePool(http.StatusCreated, &spec, func(s operations) error {
		c.r.SetPathValue("pool", spec.ID)
		return s.AddPool(c.account, spec)
	})
}

func listPools(c *call) error {
	return list(c, maxPageSize, func(pool wire.Pool) string { return pool.ID }, fromState(c, c.account, operations.Pools), c.expandPoolStats)
}

func getPool(c *call) error {
	return show(c, c.readPool, func(pool *wire.Pool) error { return c.applyReadConditions(pool.Stamp, pool.URL) }, c.expandPoolStats)
}

func patchPool(c *call) error {
	var patch wire.PoolPatch
	if err := readUpdate(c, &patch, c.readPool); err != nil {
		return err
	}
	return c.changePool(http.StatusOK, nil, func(s operations) error { return s.PatchPool(c.pool(), patch) })
}

func updatePool(c *call) error {
	var properties wire.PoolPatch
	if err := readUpdate(c, &properties, c.readPool); err != nil {
		return err
	}
	return c.changePool(http.StatusNoContent, nil, func(s operations) error { return s.ReplacePoolProperties(c.pool(), properties) })
}

func deletePool(c *call) error {
	option := wire.Deallocation(c.r.URL.Query().Get("nodeDeallocationOption"))
	return c.change(http.StatusAccepted, nil, c.withConditions(c.poolStamp, func(s operations) error { return s.DeletePool(c.pool(), option) }))
}

func resizePool(c *call) error {
	resize := wire.NewPoolResize()
	return c.changePool(http.StatusAccepted, &resize, func(s operations) error { return s.ResizePool(c.pool(), resize) })
}

func stopResize(c *call) error {
	return c.changePool(http.StatusAccepted, nil, func(s operations) error { return s.StopResize(c.pool()) })
}

func removeNodes(c *call) error {
	removal := wire.NewNodeRemoval()
	return c.changePool(http.StatusAccepted, &removal, func(s operations) error { return s.RemoveNodes(c.pool(), removal) })
}

func enableAutoScale(c *call) error {
	var settings wire.AutoScale
	return c.changePool(http.StatusOK, &settings, func(s operations) error { return s.EnableAutoScale(c.pool(), settings) })
}

func disableAutoScale(c *call) error {
	return c.changePool(http.StatusOK, nil, func(s operations) error { return s.DisableAutoScale(c.pool()) })
}

func evaluateAutoScale(c *call) error {
	var trial wire.AutoScaleEvaluation
	if err := c.read(&trial); err != nil {
		return err
	}
	return show(c, func(s operations) (wire.AutoScaleRun, error) {
		return s.EvaluateAutoScale(c.pool(), trial.AutoScaleFormula)
	})
}
