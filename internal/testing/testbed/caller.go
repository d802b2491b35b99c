package testbed

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Caller makes raw requests as a Batch client does. It shares no code with the engine's check of them.
type Caller struct {
	tb                     testing.TB
	Endpoint, Account, Key string
	CA                     []byte
}

// Caller signs with an account's primary key.
func (s *Site) Caller(tb testing.TB, id wire.AccountID) Caller {
	tb.Helper()
	account, err := s.Account(tb.Context(), id)
	Must(tb, err)
	return Caller{tb, account.Endpoint, account.Name, account.Keys.Primary, s.trust}
}

// Do sends a request, with headers given as "Name: value". It adds an
// api-version and a signature unless it is given them.
func (c Caller) Do(method, target, body string, headers ...string) Reply {
	c.tb.Helper()
	request, err := http.NewRequestWithContext(c.tb.Context(), method, c.Endpoint+strings.TrimPrefix(target, c.Endpoint), strings.NewReader(body))
	Must(c.tb, err)
	if !request.URL.Query().Has("api-version") {
		request.URL.RawQuery = strings.TrimSuffix("api-version="+wire.APIVersion+"&"+request.URL.RawQuery, "&")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("ocp-date", time.Now().UTC().Format(http.TimeFormat))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	if request.Header.Values("Authorization") == nil {
		request.Header.Set("Authorization", "SharedKey "+c.Account+":"+c.signature(request))
	}
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: client.Target{CA: c.CA}.TLS()}).RoundTrip(request)
	Must(c.tb, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(c.tb, err)
	return Reply{c.tb, response.StatusCode, response.Header, string(text)}
}

// Get is Do for a GET.
func (c Caller) Get(target string, headers ...string) Reply {
	c.tb.Helper()
	return c.Do(http.MethodGet, target, "", headers...)
}

// Post is Do for a POST.
func (c Caller) Post(target, body string) Reply {
	c.tb.Helper()
	return c.Do(http.MethodPost, target, body)
}

func (c Caller) signature(r *http.Request) string {
	length := ""
	if r.ContentLength > 0 || slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.Method) {
		length = strconv.FormatInt(r.ContentLength, 10)
	}
	text := r.Method + "\n\n\n" + length + "\n\n"
	for _, name := range []string{"Content-Type", "Date", "If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range"} {
		text += r.Header.Get(name) + "\n"
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if strings.HasPrefix(name, "Ocp-") {
			text += strings.ToLower(name) + ":" + r.Header.Get(name) + "\n"
		}
	}
	text += "/" + c.Account + r.URL.EscapedPath()
	for _, name := range slices.Sorted(maps.Keys(r.URL.Query())) {
		text += "\n" + name + ":" + r.URL.Query().Get(name)
	}
	key, err := base64.StdEncoding.DecodeString(c.Key)
	Must(c.tb, err)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// Reply is what a Caller got back.
type Reply struct {
	tb     testing.TB
	Status int
	Header http.Header
	Body   string
}

// Is ends the test on any other status.
func (r Reply) Is(status int) Reply {
	r.tb.Helper()
	if r.Status != status {
		r.tb.Fatalf("got status %d, want %d: %.1000s", r.Status, status, r.Body)
	}
	return r
}

// At prints the value at a dotted path of the JSON body, such as "value.0.id". An absent one is "<nil>".
func (r Reply) At(path string) string {
	r.tb.Helper()
	var value any
	Must(r.tb, json.Unmarshal([]byte(r.Body), &value))
	for step := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = object[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		}
	}
	return fmt.Sprint(value)
}

// Has checks values of the JSON body, each given as "path=value".
func (r Reply) Has(values ...string) Reply {
	r.tb.Helper()
	for _, value := range values {
		if path, want, _ := strings.Cut(value, "="); r.At(path) != want {
			r.tb.Errorf("%s is %q, want %q, in: %.2000s", path, r.At(path), want, r.Body)
		}
	}
	return r
}

// Refuses checks an error's status and code, and that its message has the phrases.
func (r Reply) Refuses(status int, code string, phrases ...string) Reply {
	r.tb.Helper()
	Contains(r.tb, r.Is(status).Has("code="+code).At("message.value"), phrases...)
	return r
}
