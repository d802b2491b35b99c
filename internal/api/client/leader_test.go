package client_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestEachEndpointOfAListIsChecked(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]string{
		"http://127.0.0.1:1/, https://engine.invalid": "[http://127.0.0.1:1 https://engine.invalid] <nil>",
		"http://127.0.0.1:1,":                         "entry 2 of the list: the endpoint must be",
		"http://127.0.0.1:1,http://engine.invalid":    "would send the token in the clear",
	} {
		target, err := client.NewTarget(list, "t")
		testbed.Contains(t, fmt.Sprint(target.Group, err), want)
	}
}

func TestACallThatAFrozenLeaderHoldsGoesToItsSuccessor(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	frozen := func() bool { return calls.Load() > 1 }
	first := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			calls.Add(1)
		}
		if frozen() {
			<-r.Context().Done()
		}
		_, _ = fmt.Fprint(w, `{"id": "first"}`)
	}))
	defer first.Close()
	second := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !frozen() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprint(w, `{"id": "second"}`)
	}))
	defer second.Close()
	target, err := client.NewTarget(second.URL+","+first.URL, "t")
	testbed.Must(t, err)
	both := client.New(client.Fixed(target), time.Minute) // Waiting for the attempt to time out would use all of this.
	for _, want := range []string{"first", "second"} {
		if engine, err := both.Engine(t.Context()); err != nil || engine.ID != want {
			t.Errorf("got %v and %v, want %s", engine, err, want)
		}
	}
}

func TestWithNoLeaderEachEndpointsFaultIsTold(t *testing.T) {
	t.Parallel()
	standby := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer standby.Close()
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer broken.Close()
	target, err := client.NewTarget(standby.URL+","+broken.URL, "t")
	testbed.Must(t, err)
	_, err = client.New(client.Fixed(target), 0).Engine(t.Context())
	testbed.Contains(t, fmt.Sprint(err), "no engine leads", standby.URL+" does not lead: it answers 503", "cannot reach the engine at "+broken.URL)
}
