package client

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestAnObserverSeesEachRetryAndTheEndOfARequestWithoutItsQuery(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		missing := answer{status: 404, body: `{"code": "BlobNotFound", "message": {"value": "No."}}`}
		c, s := New(Fixed(nowhere), time.Hour), &script{answers: []answer{busy, unreachable, missing}, began: time.Now()}
		c.http.Transport = s
		var seen []Exchange
		var noted []wire.Code
		ctx := ObservingRequests(t.Context(), func(exchange Exchange) { seen = append(seen, exchange) })
		ctx = ReportingRetries(ctx, func(refusal *wire.Error) { noted = append(noted, refusal.Code) })
		if _, err := c.Blob(ctx, wire.BlobID{Storage: wire.StorageID{Location: "west", Name: "files"}, Container: "c", Name: "n"}); err == nil {
			t.Fatal("want a refusal")
		}
		const path = "/admin/v1/storage/west/files/blob"
		want := []Exchange{
			{Method: "GET", Path: path, Status: 503, Code: "ServerBusy", Retrying: true},
			{Method: "GET", Path: path, Duration: s.asked[1], Retries: 1, Retrying: true},
			{Method: "GET", Path: path, Status: 404, Code: "BlobNotFound", Duration: s.asked[2], Retries: 2},
		}
		if !slices.Equal(seen, want) || !slices.Equal(noted, []wire.Code{"ServerBusy"}) {
			t.Errorf("got %+v and %v, want %+v", seen, noted, want)
		}
	})
}
