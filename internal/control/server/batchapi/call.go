package batchapi

import (
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

// call is one authenticated request.
type call struct {
	w         http.ResponseWriter
	r         *http.Request
	engine    *engine.Engine
	account   wire.AccountID
	principal wire.Principal
}

func (c *call) pool() wire.PoolID {
	return wire.PoolID{Account: c.account, Name: c.r.PathValue("pool")}
}
func (c *call) job() wire.JobID   { return wire.JobID{Account: c.account, Name: c.r.PathValue("job")} }
func (c *call) task() wire.TaskID { return wire.TaskID{Job: c.job(), Name: c.r.PathValue("task")} }

// change reads the request into body, unless that is nil, runs an operation, and answers with status.
func (c *call) change(status int, body any, operation func(operations) error) error {
	if body != nil {
		if err := c.read(body); err != nil {
			return err
		}
	}
	if err := rules(c.engine).Do(c.r.Context(), operation); err != nil {
		return err
	}
	httpjson.Write(c.w, status, nil)
	return nil
}

// show answers with the result of a query. Each finish function may complete the result, or fail the call.
func show[T any](c *call, query func(operations) (T, error), finish ...func(*T) error) error {
	return showFetched(c, func() (T, error) { return engine.Get(c.r.Context(), rules(c.engine), query) }, finish...)
}

func showFetched[T any](c *call, fetch func() (T, error), finish ...func(*T) error) error {
	present, err := presenter(c, finish)
	if err != nil {
		return err
	}
	value, err := fetch()
	if err != nil {
		return err
	}
	value = access.WithoutSecrets(c.principal.Role, value)
	reply, err := present(&value)
	if err == nil {
		httpjson.Write(c.w, http.StatusOK, reply)
	}
	return err
}

// setObjectHeaders sets the ETag and the other headers of a reply about one object.
func (c *call) setObjectHeaders(stamp wire.Stamp, url string) {
	c.w.Header().Set("ETag", stamp.ETag)
	c.w.Header().Set("Last-Modified", stamp.LastModified.Format(http.TimeFormat))
	c.w.Header().Set("DataServiceId", url)
}

// applyReadConditions sets an object's headers, and then checks the request's conditional headers against it.
func (c *call) applyReadConditions(stamp wire.Stamp, url string) error {
	c.setObjectHeaders(stamp, url)
	return c.checkConditions(stamp)
}

// stampFinder returns the version and the URL of the object that a call is about.
type stampFinder func(operations) (wire.Stamp, string, error)

// withConditions checks the conditional headers under the same lock as the operation, so that the object cannot change in between.
func (c *call) withConditions(find stampFinder, operation func(operations) error) func(operations) error {
	return func(s operations) error {
		if c.hasConditions() {
			stamp, _, err := find(s)
			if err == nil {
				err = c.checkConditions(stamp)
			}
			if err != nil {
				return err
			}
		}
		return operation(s)
	}
}

// withNewETag is withConditions for an operation after which the object still exists. The reply has its new ETag.
func (c *call) withNewETag(find stampFinder, operation func(operations) error) func(operations) error {
	return c.withConditions(find, func(s operations) error {
		if err := operation(s); err != nil {
			return err
		}
		stamp, url, err := find(s)
		if err == nil {
			c.setObjectHeaders(stamp, url)
		}
		return err
	})
}

// forcible is an operation that ends a job or a schedule, followed by force if the request asks for that.
// Such a request may also hurry an end that has begun, which the operation refuses with the code underWay.
func (c *call) forcible(force func(operations) error, underWay wire.Code, end func(operations) error) func(operations) error {
	return func(s operations) error {
		forced, err := c.flag("force")
		if err == nil {
			err = end(s)
		}
		if forced && (err == nil || wire.HasCode(err, underWay)) {
			return force(s)
		}
		return err
	}
}
