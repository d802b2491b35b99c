// Package adminapi serves what Batch has no route for. Every route takes the engine's token, and a few a node's credential.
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
	Authorize func(*http.Request) error
	// Admit returns the error, if any, with which a staged fault refuses a call to an account.
	Admit    func(*http.Request, wire.AccountID) error
	Shutdown func(wire.Shutdown)
	Log      *slog.Logger
}

// Program is the binary that remote agents download and run.
type Program interface{ Reader() io.ReadSeeker }

type api struct{ Config }

// New makes the handler.
func New(config Config) http.Handler {
	a, router := api{config}, httpjson.NewRouter(config.Log)
	handle := func(pattern string, handler httpjson.Handler) {
		router.Handle(pattern, func(w http.ResponseWriter, r *http.Request) error {
			r, err := a.authorize(r)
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
	route := func(pattern string, status int, serve func(*http.Request) (any, error)) {
		handle(strings.Replace(pattern, " ", " "+wire.AdminPrefix, 1), func(w http.ResponseWriter, r *http.Request) error {
			body, err := serve(r)
			if err == nil {
				httpjson.Write(w, status, body)
			}
			return err
		})
	}
	const account, job = "/accounts/{location}/{account}", "/accounts/{location}/{account}/jobs/{job}"

	handle("GET "+agentwire.Path, a.serveAgent)
	handle("GET "+agentwire.ProgramPath, a.serveProgram)
	route("GET /runs/{run}", http.StatusNoContent, a.confirmRun)
	route("GET /runs/{run}/inputs", http.StatusOK, a.listRunInputs)
	route("GET /engine", http.StatusOK, func(*http.Request) (any, error) { return a.Info, nil })
	route("POST /engine/shutdown", http.StatusAccepted, a.shutdown)
	handle("GET "+wire.AdminPrefix+"/engine/backup", a.serveBackup)
	route("POST /engine/restore", http.StatusAccepted, a.restore)
	route("POST /engine/token", http.StatusNoContent, a.rotateToken)
	route("POST /tokens", http.StatusCreated, a.addToken)
	route("GET /tokens", http.StatusOK, a.listTokens)
	route("DELETE /tokens/{token}", http.StatusNoContent, a.revokeToken)
	route("GET /principal", http.StatusOK, a.getPrincipal)
	route("POST /audit/query", http.StatusOK, a.queryAudit)
	route("GET /history", http.StatusOK, a.listHistory)
	route("GET /history/jobs/{name}", http.StatusOK, a.listPastJobs)
	route("POST /history/report/query", http.StatusOK, a.queryReport)
	route("GET /history/retention", http.StatusOK, a.getRetention)
	route("PATCH /history/retention", http.StatusNoContent, a.changeRetention)
	route("GET /catalog", http.StatusOK, a.getCatalog)
	route("POST /regions", http.StatusCreated, a.addRegion)
	route("GET /regions/{region}", http.StatusOK, a.getRegion)
	route("PUT /regions/{region}", http.StatusNoContent, a.updateRegion)
	route("DELETE /regions/{region}", http.StatusNoContent, a.deleteRegion)
	route("POST /faults", http.StatusCreated, a.stageFault)
	route("GET /faults", http.StatusOK, a.listFaults)
	route("GET /faults/{fault}", http.StatusOK, a.getFault)
	route("DELETE /faults/{fault}", http.StatusNoContent, a.deleteFault)
	route("POST /failovers", http.StatusCreated, a.addFailover)
	route("GET /failovers", http.StatusOK, a.listFailovers)
	route("GET /failovers/{failover}", http.StatusOK, a.getFailover)
	route("PUT /failovers/{failover}", http.StatusNoContent, a.updateFailover)
	route("DELETE /failovers/{failover}", http.StatusNoContent, a.deleteFailover)
	route("POST /failovers/{failover}/switch", http.StatusOK, a.switchFailover)
	route("DELETE /failovers/{failover}/switch", http.StatusOK, a.cancelSwitch)
	route("DELETE "+job+"/pairing", http.StatusNoContent, a.unpairJob)
	route("POST /accounts", http.StatusCreated, a.addAccount)
	route("GET /accounts", http.StatusOK, a.listAccounts)
	route("GET "+account, http.StatusOK, a.getAccount)
	route("PUT "+account, http.StatusOK, a.updateAccount)
	route("DELETE "+account, http.StatusAccepted, a.deleteAccount)
	route("GET "+account+"/resilience", http.StatusOK, a.listFindings)
	route("POST "+account+"/clean", http.StatusOK, a.clean)
	route("POST "+account+"/prune", http.StatusOK, a.prune)
	route("POST "+account+"/renewkey", http.StatusOK, a.renewKey)
	route("POST "+account+"/hubs", http.StatusCreated, a.addHub)
	route("GET "+account+"/hubs", http.StatusOK, a.listHubs)
	route("GET "+account+"/hubs/{hub}", http.StatusOK, a.getHub)
	route("PUT "+account+"/hubs/{hub}", http.StatusNoContent, a.updateHub)
	route("DELETE "+account+"/hubs/{hub}", http.StatusAccepted, a.deleteHub)
	route("POST "+job+"/move", http.StatusNoContent, a.moveJob)
	route("GET "+job+"/tasks", http.StatusOK, a.findTasks)
	route("GET "+job+"/forecast", http.StatusOK, a.getForecast)
	route("POST "+job+"/attempts/query", http.StatusOK, a.queryAttempts)
	route("POST "+job+"/attempt/query", http.StatusOK, a.queryAttempt)
	route("POST "+job+"/claim", http.StatusNoContent, a.claim)
	route("GET "+job+"/arrays", http.StatusOK, a.listArrays)
	route("GET "+job+"/arrays/{array}", http.StatusOK, a.getArray)
	route("PUT "+job+"/arrays/{array}", http.StatusOK, a.putArray)
	route("DELETE "+job+"/arrays/{array}", http.StatusNoContent, a.deleteArray)
	route("POST "+job+"/arrays/{array}/terminate", http.StatusOK, a.terminateArray)
	route("GET "+job+"/stages/{stage}", http.StatusOK, a.getStage)
	route("PUT "+job+"/stages/{stage}", http.StatusNoContent, a.setStage)
	route("POST "+job+"/stages/{stage}/rerun", http.StatusNoContent, a.rerunForStage)
	route("POST "+job+"/stages/{stage}/problems/query", http.StatusNoContent, a.checkStage)
	route("POST "+job+"/stages/{stage}/prospects/query", http.StatusOK, a.queryProspects)
	route("GET "+job+"/stages/{stage}/outputs", http.StatusOK, a.listOutputs)
	route("GET "+job+"/stages/{stage}/outputs/lost", http.StatusOK, a.listLostOutputs)
	route("GET "+account+"/leftovers", http.StatusOK, a.listLeftovers)

	const storage, pack = "/storage/{location}/{storage}", account + "/applications/{application}/versions/{version}"
	route("POST /storage", http.StatusCreated, a.addStorage)
	route("GET /storage", http.StatusOK, a.listStorages)
	route("GET "+storage, http.StatusOK, a.getStorage)
	route("PUT "+storage, http.StatusNoContent, a.updateStorage)
	route("DELETE "+storage, http.StatusNoContent, a.deleteStorage)
	route("GET "+storage+"/blobs", http.StatusOK, a.listBlobs)
	route("GET "+storage+"/blob", http.StatusOK, a.getBlob)
	route("PUT "+storage+"/blob", http.StatusOK, a.putBlob)
	route("DELETE "+storage+"/blob", http.StatusNoContent, a.deleteBlob)
	handle("GET "+wire.AdminPrefix+storage+"/blob/bytes", a.serveBlob)
	route("POST "+account+"/contents/missing", http.StatusOK, a.missingContents)
	route("PUT "+account+"/contents", http.StatusNoContent, a.putContent)
	// Nodes read these files. The path says {owner}, not {account}, so that no throttle or control plane fault refuses the call.
	handle("GET "+wire.AdminPrefix+"/contents/{location}/{owner}/{sha256}", a.serveContent)
	route("GET "+pack, http.StatusOK, a.getPackage)
	route("PUT "+pack, http.StatusNoContent, a.putPackage)
	route("PUT "+pack+"/zip", http.StatusNoContent, a.putZip)
	route("DELETE "+pack, http.StatusNoContent, a.deletePackage)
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
