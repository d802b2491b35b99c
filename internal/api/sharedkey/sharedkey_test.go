package sharedkey

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// The key and the signature are from a request that Azure's JavaScript client signed.
const (
	exampleKey       = "YmF0Y2hodWItZXhhbXBsZS1rZXktMDEyMzQ1Njc4OSE="
	exampleSignature = "zgX6mgr7H064WdN1a1TNPBdxjqJ3To/V1g0Dy2DW+zQ="
	exampleTarget    = "/jobs/j1/tasks?api-version=2022-10-01.16.0&$filter=state%20eq%20%27completed%27&maxresults=2"
)

func TestARealClientsSignatureFitsItsRequestAndNoOther(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*http.Request)
		fits   bool
	}{
		"as it was sent":                {func(*http.Request) {}, true},
		"with an empty parameter":       {func(r *http.Request) { r.URL.RawQuery += "&timeout=" }, true},
		"with a header that is not ocp": {func(r *http.Request) { r.Header.Set("User-Agent", "any") }, true},
		"with another method":           {func(r *http.Request) { r.Method = http.MethodDelete }, false},
		"with another path":             {func(r *http.Request) { r.URL.Path = "/jobs/j2/tasks" }, false},
		"with another parameter":        {func(r *http.Request) { r.URL.RawQuery += "&timeout=1" }, false},
		"with another date":             {func(r *http.Request) { r.Header.Set("ocp-date", "Tue, 04 Mar 2025 05:06:08 GMT") }, false},
		"with a range":                  {func(r *http.Request) { r.Header.Set("ocp-range", "bytes=0-1") }, false},
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, exampleTarget, nil)
		r.Header.Set("Content-Type", "application/json; charset=utf-8")
		r.Header.Set("ocp-date", "Tue, 04 Mar 2025 05:06:07 GMT")
		c.change(r)
		if fits := SignedWith(r, "demo", exampleSignature, exampleKey); fits != c.fits {
			t.Errorf("%s: fits is %t", name, fits)
		}
	}
}
