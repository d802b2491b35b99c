package httpjson

import (
	"errors"
	"log/slog"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Refuse answers with an error in Batch's format. Any error that is not a wire.Error is logged, and sent as InternalError.
func Refuse(w http.ResponseWriter, r *http.Request, log *slog.Logger, err error) {
	refusal, ok := errors.AsType[*wire.Error](err)
	if !ok {
		if r.Context().Err() == nil {
			log.Error("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		}
		refusal = wire.Errorf(wire.InternalError, "The engine failed: %v.", err)
	}
	if seconds := refusal.Value(wire.RetryAfterSeconds); seconds != "" {
		w.Header().Set("Retry-After", seconds)
	}
	if refusal.Code.Kind() == wire.KindOutage {
		w.Header().Set(wire.OutageHeader, "true")
	}
	if refusal.Code == wire.ConditionNotMet && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		Write(w, http.StatusNotModified, nil)
		return
	}
	Write(w, statusOf(refusal.Code), refusal)
}

func statusOf(code wire.Code) int {
	switch code.Kind() {
	case wire.KindUnauthenticated, wire.KindForbidden: // Batch answers 403 to both.
		return http.StatusForbidden
	case wire.KindNotFound, wire.KindFileNotFound:
		return http.StatusNotFound
	case wire.KindWrongMethod:
		return http.StatusMethodNotAllowed
	case wire.KindExists, wire.KindConflict:
		return http.StatusConflict
	case wire.KindConditionNotMet:
		return http.StatusPreconditionFailed
	case wire.KindTooLarge:
		return http.StatusRequestEntityTooLarge
	case wire.KindBadRange:
		return http.StatusRequestedRangeNotSatisfiable
	case wire.KindInternal:
		return http.StatusInternalServerError
	case wire.KindThrottled:
		return http.StatusTooManyRequests
	case wire.KindBusy, wire.KindOutage:
		return http.StatusServiceUnavailable
	default:
		return http.StatusBadRequest
	}
}
