package client

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// creation is how to add one kind of object.
type creation struct {
	request request
	// id points at the creation id in the request's body.
	id                   *string
	exists, beingDeleted wire.Code
	// readID reads the creation id of the object that holds the name.
	readID func() (string, error)
}

// create adds an object exactly once. A reply may be lost after the add took
// effect, so a taken name counts as success if the object there is this call's
// own. If an object of that name is being deleted, it waits for that.
func (c *Client) create(ctx context.Context, object creation) error {
	*object.id = cmp.Or(*object.id, rand.Text())
	return Poll(ctx, func() (bool, error) {
		err := c.send(ctx, object.request)
		switch {
		case wire.HasCode(err, object.beingDeleted):
			return false, nil
		case !wire.HasCode(err, object.exists):
			return true, err
		}
		switch holder, readErr := object.readID(); {
		case wire.IsNotFound(readErr):
			return false, nil
		case readErr != nil:
			return true, readErr
		case holder == *object.id:
			return true, nil
		}
		return true, err
	})
}

// ignore drops an error that has one of the codes.
func ignore(err error, codes ...wire.Code) error {
	if wire.HasCode(err, codes...) {
		return nil
	}
	return err
}

// deleted treats an object that is gone already as deleted, since a retry may have done that.
func deleted(err error) error {
	if wire.IsNotFound(err) {
		return nil
	}
	return ignore(err, wire.PoolBeingDeleted, wire.JobBeingDeleted, wire.JobScheduleBeingDeleted)
}
