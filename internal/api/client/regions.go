package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

type decodedCatalog struct {
	body []byte
	catalog.Catalog
}

// Catalog reads the engine's regions, built-in and declared. Callers share the result, and must not change it:
// a plan asks several times for each pool, and decoding the reply takes longer than fetching it.
func (c *Client) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	body, err := c.fetch(ctx, request{method: http.MethodGet, path: "/catalog"})
	if err != nil {
		return nil, err
	}
	if last := c.lastCatalog.Load(); last != nil && bytes.Equal(last.body, body) {
		return &last.Catalog, nil
	}
	fresh := &decodedCatalog{body: body}
	if err := json.Unmarshal(body, &fresh.Catalog); err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	c.lastCatalog.Store(fresh)
	return &fresh.Catalog, nil
}

func regionRequest(method, name string, body any) request {
	return request{method: method, path: path("regions", wire.FoldLocation(name)), body: body}
}

// AddRegion declares a region.
func (c *Client) AddRegion(ctx context.Context, spec catalog.Declaration) error {
	return c.create(ctx, creation{
		request: request{method: http.MethodPost, path: "/regions", body: &spec},
		id:      &spec.CreationID, exists: wire.RegionExists,
		readID: func() (string, error) {
			region, err := c.Region(ctx, spec.Name)
			if err != nil {
				return "", err
			}
			return region.CreationID, nil
		},
	})
}

// Region reads a region's declaration.
func (c *Client) Region(ctx context.Context, name string) (*catalog.Declaration, error) {
	return receive[catalog.Declaration](ctx, c, regionRequest(http.MethodGet, name, nil))
}

// UpdateRegion replaces a region's declaration.
func (c *Client) UpdateRegion(ctx context.Context, spec catalog.Declaration) error {
	return c.send(ctx, regionRequest(http.MethodPut, spec.Name, spec))
}

// DeleteRegion withdraws a region's declaration.
func (c *Client) DeleteRegion(ctx context.Context, name string) error {
	return deleted(c.send(ctx, regionRequest(http.MethodDelete, name, nil)))
}
