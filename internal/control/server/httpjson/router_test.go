package httpjson

import (
	"net/http"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestEachKindOfErrorHasItsStatus(t *testing.T) {
	for code, want := range map[wire.Code]int{
		wire.InvalidPropertyValue: http.StatusBadRequest, "OfALaterRelease": http.StatusBadRequest,
		wire.AuthenticationFailed: http.StatusForbidden, wire.FaultsNotAllowed: http.StatusForbidden,
		wire.PoolNotFound: http.StatusNotFound, wire.FileNotFound: http.StatusNotFound,
		wire.PoolExists: http.StatusConflict, wire.JobCompleted: http.StatusConflict,
		wire.UnsupportedHTTPVerb: http.StatusMethodNotAllowed, wire.ConditionNotMet: http.StatusPreconditionFailed,
		wire.RequestBodyTooLarge: http.StatusRequestEntityTooLarge, wire.InvalidRange: http.StatusRequestedRangeNotSatisfiable,
		wire.InternalError: http.StatusInternalServerError, wire.TooManyRequests: http.StatusTooManyRequests,
		wire.ServerBusy: http.StatusServiceUnavailable, wire.RegionUnavailable: http.StatusServiceUnavailable,
	} {
		got := statusOf(code)
		if got != want {
			t.Errorf("%s has the status %d, want %d", code, got, want)
		}
		// Clients retry by the status, and agents by the kind.
		if retried := got == http.StatusTooManyRequests || got >= 500; retried != code.Kind().Transient() {
			t.Errorf("%s has the status %d, which disagrees with whether its kind is transient", code, got)
		}
	}
}
