// Package adminapi serves what Batch has no route for. Every route takes a token with the role that it names, and a few a node's credential.
package adminapi

import (
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/failover"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

// Config is what the routes need.
type Config struct {
	Engine    *engine.Engine
	Blobs     *blob.Service
	Backups   Backups
	Failovers *failover.Service
	Program   Program
	Retention Retention
	Info      wire.Engine
	Tokens    *datadir.Tokens
	Audit     *audit.Log
	// Authenticate checks a request's token, and sets its principal.
	Authenticate func(*http.Request) error
	// Admit returns the error, if any, with which a staged fault refuses a call to an account.
	Admit    func(*http.Request, wire.AccountID) error
	Shutdown func(wire.Shutdown)
	Log      *slog.Logger
}

// Program is the binary that remote agents download and run.
type Program interface {
	Reader() io.ReadSeeker
	Checksum() (string, error)
}

type api struct{ Config }

// New makes the handler.
func New(config Config) http.Handler {
	a, router := api{config}, httpjson.NewRouter(config.Log)
	handle := func(pattern string, needed wire.Role, handler httpjson.Handler) {
		router.Handle(pattern, func(w http.ResponseWriter, r *http.Request) error {
			r, err := a.authorize(r, needed)
			if err != nil {
				return err
			}
			if r.PathValue("account") != "" {
				if err := a.Admit(r, accountID(r)); err != nil {
					return err
				}
			}
			return handler(w, r)
		})
	}
	route := func(pattern string, needed wire.Role, status int, serve func(*http.Request) (any, error)) {
		handle(strings.Replace(pattern, " ", " "+wire.AdminPrefix, 1), needed, func(w http.ResponseWriter, r *http.Request) error {
			body, err := serve(r)
			if err == nil {
				httpjson.Write(w, status, access.WithoutSecrets(principal(r).Role, body))
			}
			return err
		})
	}
	const account, job = "/accounts/{location}/{account}", "/accounts/{location}/{account}/jobs/{job}"

	handle("GET "+agentwire.Path, wire.Admin, a.serveAgent)
	handle("GET "+agentwire.ProgramPath, wire.Admin, a.serveProgram)
	route("GET /runs/{run}", wire.Admin, http.StatusNoContent, a.confirmRun)
	route("GET /runs/{run}/inputs", wire.Admin, http.StatusOK, a.listRunInputs)
	route("GET /engine", wire.Viewer, http.StatusOK, func(*http.Request) (any, error) { return a.Info, nil })
	route("POST /engine/shutdown", wire.Admin, http.StatusAccepted, a.shutdown)
	handle("GET "+wire.AdminPrefix+"/engine/backup", wire.Admin, a.serveBackup)
	route("POST /engine/restore", wire.Admin, http.StatusAccepted, a.restore)
	route("POST /engine/token", wire.Admin, http.StatusNoContent, a.rotateToken)
	route("POST /tokens", wire.Admin, http.StatusCreated, a.addToken)
	route("GET /tokens", wire.Admin, http.StatusOK, a.listTokens)
	route("DELETE /tokens/{token}", wire.Admin, http.StatusNoContent, a.revokeToken)
	route("GET /principal", wire.Viewer, http.StatusOK, a.getPrincipal)
	route("POST /audit/query", wire.Viewer, http.StatusOK, a.queryAudit)
	route("GET /history", wire.Viewer, http.StatusOK, a.listHistory)
	route("GET /history/jobs/{name}", wire.Viewer, http.StatusOK, a.listPastJobs)
	route("POST /history/report/query", wire.Viewer, http.StatusOK, a.queryReport)
	route("GET /history/retention", wire.Viewer, http.StatusOK, a.getRetention)
	route("PATCH /history/retention", wire.Admin, http.StatusNoContent, a.changeRetention)
	route("GET /catalog", wire.Viewer, http.StatusOK, a.getCatalog)
	route("POST /regions", wire.Admin, http.StatusCreated, a.addRegion)
	route("GET /regions/{region}", wire.Viewer, http.StatusOK, a.getRegion)
	route("PUT /regions/{region}", wire.Admin, http.StatusNoContent, a.updateRegion)
	route("DELETE /regions/{region}", wire.Admin, http.StatusNoContent, a.deleteRegion)
	route("POST "+joinPath, wire.Admin, http.StatusNoContent, a.joinMachine)
	route("PUT "+checkInPath, wire.Admin, http.StatusOK, a.checkIn)
	route("GET /machines", wire.Admin, http.StatusOK, a.listMachines)
	route("POST /machines/{machine}/drain", wire.Admin, http.StatusNoContent, a.drainMachine)
	route("DELETE /machines/{machine}/drain", wire.Admin, http.StatusNoContent, a.drainMachine)
	route("DELETE /machines/{machine}", wire.Admin, http.StatusNoContent, a.removeMachine)
	route("POST /faults", wire.Admin, http.StatusCreated, a.stageFault)
	route("GET /faults", wire.Viewer, http.StatusOK, a.listFaults)
	route("GET /faults/{fault}", wire.Viewer, http.StatusOK, a.getFault)
	route("DELETE /faults/{fault}", wire.Admin, http.StatusNoContent, a.deleteFault)
	route("POST /failovers", wire.Owner, http.StatusCreated, a.addFailover)
	route("GET /failovers", wire.Viewer, http.StatusOK, a.listFailovers)
	route("GET /failovers/{failover}", wire.Viewer, http.StatusOK, a.getFailover)
	route("PUT /failovers/{failover}", wire.Owner, http.StatusNoContent, a.updateFailover)
	route("DELETE /failovers/{failover}", wire.Owner, http.StatusNoContent, a.deleteFailover)
	route("POST /failovers/{failover}/switch", wire.Owner, http.StatusOK, a.switchFailover)
	route("DELETE /failovers/{failover}/switch", wire.Owner, http.StatusOK, a.cancelSwitch)
	route("DELETE "+job+"/pairing", wire.Owner, http.StatusNoContent, a.unpairJob)
	route("POST /accounts", wire.Owner, http.StatusCreated, a.addAccount)
	route("GET /accounts", wire.Viewer, http.StatusOK, a.listAccounts)
	route("GET "+account, wire.Viewer, http.StatusOK, a.getAccount)
	route("PUT "+account, wire.Owner, http.StatusOK, a.updateAccount)
	route("DELETE "+account, wire.Owner, http.StatusAccepted, a.deleteAccount)
	route("GET "+account+"/resilience", wire.Viewer, http.StatusOK, a.listFindings)
	route("POST "+account+"/clean", wire.Submitter, http.StatusOK, a.clean)
	route("POST "+account+"/prune", wire.Submitter, http.StatusOK, a.prune)
	route("POST "+account+"/renewkey", wire.Owner, http.StatusOK, a.renewKey)
	route("POST "+account+"/hubs", wire.Owner, http.StatusCreated, a.addHub)
	route("GET "+account+"/hubs", wire.Viewer, http.StatusOK, a.listHubs)
	route("GET "+account+"/hubs/{hub}", wire.Viewer, http.StatusOK, a.getHub)
	route("PUT "+account+"/hubs/{hub}", wire.Owner, http.StatusNoContent, a.updateHub)
	route("DELETE "+account+"/hubs/{hub}", wire.Owner, http.StatusAccepted, a.deleteHub)
	route("POST "+job+"/move", wire.Submitter, http.StatusNoContent, a.moveJob)
	route("GET "+job+"/tasks", wire.Viewer, http.StatusOK, a.findTasks)
	route("GET "+job+"/forecast", wire.Viewer, http.StatusOK, a.getForecast)
	route("POST "+job+"/attempts/query", wire.Viewer, http.StatusOK, a.queryAttempts)
	route("POST "+job+"/attempt/query", wire.Viewer, http.StatusOK, a.queryAttempt)
	route("POST "+job+"/claim", wire.Submitter, http.StatusNoContent, a.claim)
	route("GET "+job+"/arrays", wire.Viewer, http.StatusOK, a.listArrays)
	route("GET "+job+"/arrays/{array}", wire.Viewer, http.StatusOK, a.getArray)
	route("PUT "+job+"/arrays/{array}", wire.Submitter, http.StatusOK, a.putArray)
	route("DELETE "+job+"/arrays/{array}", wire.Submitter, http.StatusNoContent, a.deleteArray)
	route("POST "+job+"/arrays/{array}/terminate", wire.Submitter, http.StatusOK, a.terminateArray)
	route("GET "+job+"/stages/{stage}", wire.Viewer, http.StatusOK, a.getStage)
	route("PUT "+job+"/stages/{stage}", wire.Submitter, http.StatusNoContent, a.setStage)
	route("POST "+job+"/stages/{stage}/rerun", wire.Submitter, http.StatusNoContent, a.rerunForStage)
	route("POST "+job+"/stages/{stage}/problems/query", wire.Viewer, http.StatusNoContent, a.checkStage)
	route("POST "+job+"/stages/{stage}/prospects/query", wire.Viewer, http.StatusOK, a.queryProspects)
	route("GET "+job+"/stages/{stage}/outputs", wire.Viewer, http.StatusOK, a.listOutputs)
	route("GET "+job+"/stages/{stage}/outputs/lost", wire.Viewer, http.StatusOK, a.listLostOutputs)
	route("GET "+account+"/leftovers", wire.Viewer, http.StatusOK, a.listLeftovers)

	const storage, pack = "/storage/{location}/{storage}", account + "/applications/{application}/versions/{version}"
	route("POST /storage", wire.Owner, http.StatusCreated, a.addStorage)
	route("GET /storage", wire.Viewer, http.StatusOK, a.listStorages)
	route("GET "+storage, wire.Viewer, http.StatusOK, a.getStorage)
	route("PUT "+storage, wire.Owner, http.StatusNoContent, a.updateStorage)
	route("DELETE "+storage, wire.Owner, http.StatusNoContent, a.deleteStorage)
	route("GET "+storage+"/blobs", wire.Viewer, http.StatusOK, a.listBlobs)
	route("GET "+storage+"/blob", wire.Viewer, http.StatusOK, a.getBlob)
	route("PUT "+storage+"/blob", wire.Submitter, http.StatusOK, a.putBlob)
	route("DELETE "+storage+"/blob", wire.Submitter, http.StatusNoContent, a.deleteBlob)
	handle("GET "+wire.AdminPrefix+storage+"/blob/bytes", wire.Viewer, a.serveBlob)
	route("POST "+account+"/contents/missing", wire.Submitter, http.StatusOK, a.missingContents)
	route("PUT "+account+"/contents/small", wire.Submitter, http.StatusNoContent, a.putSmallContents)
	route("PUT "+account+"/contents", wire.Submitter, http.StatusNoContent, a.putContent)
	// Nodes read these files. The path says {owner}, not {account}, so that no throttle or control plane fault refuses the call.
	handle("GET "+wire.AdminPrefix+"/contents/{location}/{owner}/{sha256}", wire.Submitter, a.serveContent)
	route("GET "+pack, wire.Viewer, http.StatusOK, a.getPackage)
	route("PUT "+pack, wire.Owner, http.StatusNoContent, a.putPackage)
	route("PUT "+pack+"/zip", wire.Owner, http.StatusNoContent, a.putZip)
	route("DELETE "+pack, wire.Owner, http.StatusNoContent, a.deletePackage)
	return router
}

func (a api) shutdown(r *http.Request) (any, error) {
	var request wire.Shutdown
	if err := httpjson.Read(r, wire.BodyLimit, &request); err != nil {
		return nil, err
	}
	a.Shutdown(request)
	return struct{}{}, nil
}
