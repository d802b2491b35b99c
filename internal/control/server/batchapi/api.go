// Package batchapi serves the Azure Batch REST API.
package batchapi

import (
	"cmp"
	"log/slog"
	"net/http"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

// Grant is what a request's credential gives access to.
type Grant struct {
	Account wire.AccountID
	// Job, if it is set, limits access to the routes of that job.
	Job string
}

func (g Grant) check(r *http.Request, needed wire.Role) error {
	if g.Job == "" || wire.Fold(g.Job) == wire.Fold(r.PathValue("job")) {
		return access.PrincipalOf(r.Context()).RequireIn(g.Account, needed)
	}
	return wire.Errorf(wire.AuthenticationFailed, "A task's token opens only the routes under /jobs/%s. Sign other calls with an account key.", g.Job)
}

// New makes the handler. authenticate sets a request's principal, and says what it may act on.
func New(e *engine.Engine, authenticate func(*http.Request) (Grant, error), log *slog.Logger) *httpjson.Router {
	authorized := func(needed wire.Role, serve func(*call) error) httpjson.Handler {
		return func(w http.ResponseWriter, r *http.Request) error {
			grant, err := authenticate(r)
			if err = cmp.Or(err, grant.check(r, needed)); err != nil {
				return err
			}
			return serve(&call{w: w, r: r, engine: e, account: grant.Account, principal: access.PrincipalOf(r.Context())})
		}
	}
	refusing := func(why string) httpjson.Handler {
		return authorized(wire.Viewer, func(c *call) error { return refuseRoute(c.r, why) })
	}

	router := httpjson.NewRouter(log)
	addRoutes(func(pattern string, needed wire.Role, serve func(*call) error, options ...string) {
		router.Handle(pattern, authorized(needed, func(c *call) error {
			if err := checkOptions(c.r, options); err != nil {
				return err
			}
			return serve(c)
		}))
	})
	for pattern, why := range refusedRoutes {
		router.Handle(pattern, refusing(why))
	}
	// A certificate's route is /certificates(KEY). A ServeMux wildcard must be a whole segment, so no pattern matches that.
	router.HandlePrefix("/certificates(", refusing(noCertificates))
	return router
}

// addRoutes lists each route with the role that it needs, and the query parameters and conditional headers that it honours. Any other is refused.
func addRoutes(route func(pattern string, needed wire.Role, serve func(*call) error, options ...string)) {
	paged := []string{"maxresults", "$skiptoken"}
	filtered := slices.Concat(paged, []string{"$filter"})
	selected := slices.Concat(filtered, []string{"$select"})
	expanded := slices.Concat(selected, []string{"$expand"})
	single := slices.Concat(conditional, []string{"$select", "$expand"})
	forcible := slices.Concat(conditional, []string{"force"})

	route("GET /applications", wire.Viewer, listApplications, paged...)
	route("GET /applications/{application}", wire.Viewer, getApplication)
	route("GET /supportedimages", wire.Viewer, listSupportedImages, filtered...)
	route("GET /lifetimejobstats", wire.Viewer, getAccountStats)
	route("GET /lifetimepoolstats", wire.Viewer, getAccountPoolStats)
	route("GET /poolusagemetrics", wire.Viewer, listPoolUsage, slices.Concat(filtered, []string{"starttime", "startTime", "endtime"})...)

	route("POST /pools", wire.Owner, addPool)
	route("GET /pools", wire.Viewer, listPools, expanded...)
	route("GET /pools/{pool}", wire.Viewer, getPool, single...)
	route("HEAD /pools/{pool}", wire.Viewer, getPool, conditional...)
	route("PATCH /pools/{pool}", wire.Owner, patchPool, conditional...)
	route("POST /pools/{pool}/updateproperties", wire.Owner, updatePool)
	route("DELETE /pools/{pool}", wire.Owner, deletePool, slices.Concat(conditional, []string{"nodeDeallocationOption"})...)
	route("POST /pools/{pool}/resize", wire.Owner, resizePool, conditional...)
	route("POST /pools/{pool}/stopresize", wire.Owner, stopResize, conditional...)
	route("POST /pools/{pool}/removenodes", wire.Owner, removeNodes, conditional...)
	route("POST /pools/{pool}/enableautoscale", wire.Owner, enableAutoScale, conditional...)
	route("POST /pools/{pool}/disableautoscale", wire.Owner, disableAutoScale)
	route("POST /pools/{pool}/evaluateautoscale", wire.Viewer, evaluateAutoScale)
	route("GET /pools/{pool}/nodes", wire.Viewer, listNodes, selected...)
	route("GET /pools/{pool}/nodes/{node}", wire.Viewer, getNode, "$select")
	route("POST /pools/{pool}/nodes/{node}/reboot", wire.Owner, rebootNode)
	route("POST /pools/{pool}/nodes/{node}/reimage", wire.Owner, reimageNode)
	route("POST /pools/{pool}/nodes/{node}/deallocate", wire.Owner, deallocateNode)
	route("POST /pools/{pool}/nodes/{node}/start", wire.Owner, startNode)
	route("POST /pools/{pool}/nodes/{node}/disablescheduling", wire.Owner, disableScheduling)
	route("POST /pools/{pool}/nodes/{node}/enablescheduling", wire.Owner, enableScheduling)
	route("POST /pools/{pool}/nodes/{node}/uploadbatchservicelogs", wire.Owner, uploadLogs)
	route("GET /pools/{pool}/nodes/{node}/files", wire.Viewer, listFiles, slices.Concat(filtered, []string{"recursive"})...)
	route("GET /pools/{pool}/nodes/{node}/files/{path...}", wire.Viewer, getFile, dateConditions...)
	route("HEAD /pools/{pool}/nodes/{node}/files/{path...}", wire.Viewer, getFile, dateConditions...)
	route("DELETE /pools/{pool}/nodes/{node}/files/{path...}", wire.Owner, deleteFile, "recursive")
	route("GET /nodecounts", wire.Viewer, listNodeCounts, filtered...)

	route("POST /jobs", wire.Submitter, addJob)
	route("GET /jobs", wire.Viewer, listJobs, expanded...)
	route("GET /jobs/{job}", wire.Viewer, getJob, single...)
	route("PATCH /jobs/{job}", wire.Submitter, patchJob, conditional...)
	route("PUT /jobs/{job}", wire.Submitter, updateJob, conditional...)
	route("DELETE /jobs/{job}", wire.Submitter, deleteJob, forcible...)
	route("POST /jobs/{job}/disable", wire.Submitter, disableJob, conditional...)
	route("POST /jobs/{job}/enable", wire.Submitter, enableJob, conditional...)
	route("POST /jobs/{job}/terminate", wire.Submitter, terminateJob, forcible...)
	route("GET /jobs/{job}/taskcounts", wire.Viewer, getTaskCounts)
	route("GET /jobs/{job}/jobpreparationandreleasetaskstatus", wire.Viewer, listPreparations, selected...)

	route("POST /jobschedules", wire.Submitter, addSchedule)
	route("GET /jobschedules", wire.Viewer, listSchedules, expanded...)
	route("GET /jobschedules/{schedule}", wire.Viewer, getSchedule, single...)
	route("HEAD /jobschedules/{schedule}", wire.Viewer, getSchedule, conditional...)
	route("PATCH /jobschedules/{schedule}", wire.Submitter, patchSchedule, conditional...)
	route("PUT /jobschedules/{schedule}", wire.Submitter, updateSchedule, conditional...)
	route("DELETE /jobschedules/{schedule}", wire.Submitter, deleteSchedule, forcible...)
	route("POST /jobschedules/{schedule}/disable", wire.Submitter, disableSchedule, conditional...)
	route("POST /jobschedules/{schedule}/enable", wire.Submitter, enableSchedule, conditional...)
	route("POST /jobschedules/{schedule}/terminate", wire.Submitter, terminateSchedule, forcible...)
	route("GET /jobschedules/{schedule}/jobs", wire.Viewer, listScheduledJobs, expanded...)

	route("POST /jobs/{job}/tasks", wire.Submitter, addTask)
	route("POST /jobs/{job}/addtaskcollection", wire.Submitter, addTaskCollection)
	route("GET /jobs/{job}/tasks", wire.Viewer, listTasks, expanded...)
	route("GET /jobs/{job}/tasks/{task}", wire.Viewer, getTask, single...)
	route("PUT /jobs/{job}/tasks/{task}", wire.Submitter, updateTask, conditional...)
	route("DELETE /jobs/{job}/tasks/{task}", wire.Submitter, deleteTask, conditional...)
	route("POST /jobs/{job}/tasks/{task}/terminate", wire.Submitter, terminateTask, conditional...)
	route("POST /jobs/{job}/tasks/{task}/reactivate", wire.Submitter, reactivateTask, conditional...)
	route("GET /jobs/{job}/tasks/{task}/subtasksinfo", wire.Viewer, listSubtasks, "$select")
	route("GET /jobs/{job}/tasks/{task}/files", wire.Viewer, listFiles, slices.Concat(filtered, []string{"recursive"})...)
	route("GET /jobs/{job}/tasks/{task}/files/{path...}", wire.Viewer, getTaskFile, dateConditions...)
	route("HEAD /jobs/{job}/tasks/{task}/files/{path...}", wire.Viewer, getTaskFile, dateConditions...)
	route("DELETE /jobs/{job}/tasks/{task}/files/{path...}", wire.Submitter, deleteFile, "recursive")
}
