package agentconn

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

func TestMessagesAreBatchedByBytesAndNoneExceedsTheLimit(t *testing.T) {
	t.Parallel()
	const limit = 3 * agentwire.BatchSize
	half, largest := strings.Repeat("h", agentwire.BatchSize/2), strings.Repeat("<", limit-len(`[""]`+"\n"))
	items := []string{"a", half, half, half, largest, largest + "!", "b", "c"}
	refused := make(chan string, len(items))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		conn := New[string, string](socket, limit)
		for rest := items; err == nil && len(rest) > 0; {
			rest, err = conn.Send(t.Context(), rest, func(item string, _ int) { refused <- item })
		}
		_ = socket.CloseNow()
	}))
	defer server.Close()
	socket, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // The library closes it.
	if err != nil {
		t.Fatal(err)
	}
	defer socket.CloseNow() //nolint:errcheck // The test is over.

	socket.SetReadLimit(limit)
	for i, want := range [][]string{{"a", half, half}, {half}, {largest}, {"b", "c"}} {
		var got []string
		// This is how 0.1.0 reads.
		if err := wsjson.Read(t.Context(), socket, &got); err != nil || !slices.Equal(got, want) {
			t.Fatalf("message %d has %d items, want %d: %v", i, len(got), len(want), err)
		}
	}
	if len(refused) != 1 || <-refused != largest+"!" {
		t.Error("want just the item refused that is one byte too long")
	}
}
