package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func packagePath(id wire.PackageID) string {
	return accountPath(id.Account, "applications", id.Name, "versions", id.Version)
}

// PutPackage makes or changes a package. A nil zip is one that the engine has already.
// The spec's SHA-256 may be left out; where it is given, the zip must have it.
func (c *Client) PutPackage(ctx context.Context, id wire.PackageID, spec wire.Package, zip io.ReadSeeker) (err error) {
	if zip != nil {
		if _, spec.SHA256, err = c.put(ctx, packagePath(id)+"/zip", url.Values{}, spec.SHA256, zip); err != nil {
			return err
		}
	}
	return c.send(ctx, request{method: http.MethodPut, path: packagePath(id), body: spec})
}

// Package reads a package.
func (c *Client) Package(ctx context.Context, id wire.PackageID) (*wire.Package, error) {
	return receive[wire.Package](ctx, c, request{method: http.MethodGet, path: packagePath(id)})
}

// Application lists the versions of one name.
func (c *Client) Application(ctx context.Context, account wire.AccountID, name string) (*wire.Application, error) {
	return receive[wire.Application](ctx, c, request{method: http.MethodGet, account: &account, path: path("applications", name)})
}

// Applications lists an account's, each with its versions.
func (c *Client) Applications(ctx context.Context, account wire.AccountID) ([]wire.Application, error) {
	return receiveAll[wire.Application](ctx, c, request{method: http.MethodGet, account: &account, path: "/applications"})
}

// DeletePackage deletes a package and its zips.
func (c *Client) DeletePackage(ctx context.Context, id wire.PackageID) error {
	return deleted(c.send(ctx, request{method: http.MethodDelete, path: packagePath(id)}))
}
