//go:build clients

package testbed

import (
	"net/http"
	"strings"
	"testing"
)

func TestAzuriteHonoursItsSASURLs(t *testing.T) {
	t.Parallel()
	c := Azurite(t).Container(t)
	c.Put("a b", "text")
	if got := c.Contents(); len(got) != 1 || got["a b"] != "text" {
		t.Errorf("the container holds %v", got)
	}
	list := "&restype=container&comp=list"
	for url, want := range map[string]int{c.BlobSAS("a b"): 200, c.ReadOnlySAS + list: 200, strings.Replace(c.SAS, "sig=", "sig=x", 1) + list: 403} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		Must(t, err)
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		Must(t, err)
		Must(t, response.Body.Close())
		if response.StatusCode != want {
			t.Errorf("%s gives %s, want %d", url, response.Status, want)
		}
	}
}
