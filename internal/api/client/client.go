// Package client calls an engine's HTTP APIs with its token, and retries transient errors.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// DefaultRetryTimeout is how long transient errors are retried unless the user says otherwise.
	DefaultRetryTimeout = 5 * time.Minute

	attemptTimeout  = time.Minute
	idleConnections = 64
)

// Target is where an engine listens, and its token.
type Target struct {
	Endpoint string
	Token    string
	// CA is the PEM to trust, in place of the system's authorities.
	CA []byte
	// ServerName, unless empty, is the name to ask for in place of the endpoint's.
	ServerName string
	// Group lists the endpoints of engines that share a database, if there are several. Endpoint is one of them.
	Group []string
}

// Locator finds the engine, before each new connection. Its errors are not
// retried, unless they are marked with Transient.
type Locator func(context.Context) (Target, error)

// Fixed locates an engine that stays where it is, or the one that leads its group.
func Fixed(target Target) Locator {
	if target.Group != nil {
		return target.leader
	}
	return func(context.Context) (Target, error) { return target, nil }
}

// NewTarget checks an endpoint, or several with commas, and a token that a user gave.
func NewTarget(endpoint, token string) (Target, error) {
	endpoints, err := ParseEndpoints(endpoint)
	if err != nil {
		return Target{}, err
	}
	target := Target{Endpoint: endpoints[0], Token: cmp.Or(NamedTokenIn(token), strings.TrimSpace(token))}
	if target.Token == "" {
		return Target{}, errors.New("an endpoint needs the engine's token too; it is in the file \"token\" of that engine's data directory, " +
			"or its admin can give you a named one")
	}
	if len(endpoints) > 1 {
		target.Group = endpoints
	}
	return target, nil
}

// ParseEndpoints checks an endpoint that a user gave, or several with commas.
func ParseEndpoints(list string) (endpoints []string, err error) {
	for endpoint := range strings.SplitSeq(list, ",") {
		endpoint = strings.TrimRight(strings.TrimSpace(endpoint), "/")
		if err := checkEndpoint(endpoint); err != nil && strings.Contains(list, ",") {
			return nil, fmt.Errorf("entry %d of the list: %w", len(endpoints)+1, err)
		} else if err != nil {
			return nil, err
		}
		endpoints = append(endpoints, endpoint)
	}
	return endpoints, nil
}

func checkEndpoint(endpoint string) error {
	parsed, err := url.Parse(endpoint)
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" ||
		parsed.Path != "" || strings.ContainsAny(endpoint, "?#@"):
		return errors.New("the endpoint must be one URL with no path, such as http://127.0.0.1:8080")
	case parsed.Scheme == "http" && !IsLoopback(parsed.Hostname()):
		return fmt.Errorf("endpoint %s would send the token in the clear; off loopback, use https", endpoint)
	}
	return nil
}

// IsLoopback reports whether a host is this machine, without asking DNS.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Client is safe for concurrent use.
type Client struct {
	locate       Locator
	retryTimeout time.Duration
	// http limits the whole time of each attempt, and transfers limits only the time in which no data moves.
	http, transfers *http.Client
	// target is what locate last gave.
	target atomic.Pointer[Target]
	holder atomic.Pointer[wire.Principal]
	// lastCatalog is what Catalog last gave.
	lastCatalog atomic.Pointer[decodedCatalog]
}

// New makes a client that retries for retryTimeout. It does not connect yet.
func New(locate Locator, retryTimeout time.Duration) *Client {
	c := &Client{locate: locate, retryTimeout: retryTimeout}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		return c.dial(ctx, network, address)
	}
	c.http = &http.Client{
		Timeout: attemptTimeout,
		Transport: patientTransport{&http.Transport{
			DialContext: dial, DialTLSContext: dial, MaxIdleConnsPerHost: idleConnections, ExpectContinueTimeout: attemptTimeout,
		}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	c.transfers = &http.Client{Transport: stallGuard{c.http.Transport, attemptTimeout}, CheckRedirect: c.http.CheckRedirect}
	return c
}

// dial locates the engine afresh, so that one that has gone is started again,
// and no token goes to a stranger who has taken its port. What it finds decides on TLS too.
func (c *Client) dial(ctx context.Context, network, address string, protocols ...string) (net.Conn, error) {
	target, err := c.locate(ctx)
	if err != nil {
		return nil, locateError{err}
	}
	c.target.Store(&target)
	if endpoint, err := url.Parse(target.Endpoint); err == nil && endpoint.Host != "" {
		address = net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), endpoint.Scheme))
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return target.secure(ctx, target.follow(conn), protocols...)
}

// request is one call. With an account it goes to the Batch API, and without to the admin API.
type request struct {
	method, path string
	account      *wire.AccountID
	query        url.Values
	header       http.Header
	body         any
	// upload is sent as it is, in place of a body.
	upload *upload
}

// path joins segments, each of which stays one segment whatever it holds.
func path(segments ...string) string {
	var joined strings.Builder
	for _, segment := range segments {
		joined.WriteString("/" + strings.ReplaceAll(url.PathEscape(segment), ".", "%2E"))
	}
	return joined.String()
}

// knownTarget is where the engine last was. Before the first connection it has to be located.
func (c *Client) knownTarget(ctx context.Context) (target Target, err error) {
	if last := c.target.Load(); last != nil {
		return *last, nil
	}
	deadline := time.Now().Add(c.retryTimeout)
	err = Poll(ctx, func() (_ bool, err error) {
		if target, err = c.locate(ctx); err != nil && isTransient(nil, locateError{err}) && time.Now().Before(deadline) {
			return false, nil
		}
		return true, err
	})
	return target, err
}

func (c *Client) prepare(ctx context.Context, r request) (*retryablehttp.Request, error) {
	target, err := c.knownTarget(ctx)
	if err != nil {
		return nil, err
	}
	query, prefix := url.Values{}, wire.AdminPrefix
	maps.Copy(query, r.query)
	if r.account != nil {
		query.Set("api-version", cmp.Or(query.Get("api-version"), wire.APIVersion))
		prefix = ""
	}
	var body any
	if r.body != nil {
		encoded, err := json.Marshal(r.body)
		if err != nil {
			return nil, err
		}
		body = encoded
	}
	prepared, err := retryablehttp.NewRequestWithContext(ctx, r.method, target.Endpoint+prefix+r.path+"?"+query.Encode(), body)
	if err != nil {
		return nil, err
	}
	maps.Copy(prepared.Header, r.header)
	prepared.Header.Set("Authorization", "Bearer "+target.Token)
	prepared.Header.Set("Content-Type", "application/json")
	if ctx.Value(pastFaults{}) != nil {
		prepared.Header.Set(wire.PastFaultsHeader, "true")
	}
	if r.account != nil {
		prepared.Header.Set(wire.AccountHeader, r.account.String())
	}
	setStorageHeaders(ctx, prepared.Header)
	if r.upload != nil {
		err = r.upload.attach(prepared)
	}
	return prepared, err
}

// fetch gives the body of a successful reply, or the engine's *wire.Error.
func (c *Client) fetch(ctx context.Context, r request) (_ []byte, err error) {
	prepared, err := c.prepare(ctx, r)
	if err != nil {
		return nil, err
	}
	t := startTrace(ctx, r.method, prepared.URL.Path)
	defer func() { t.end(err) }()
	var body []byte
	// Reading here, a reply that is cut short is retried like one that never came.
	prepared.SetResponseHandler(func(response *http.Response) (err error) {
		body, err = io.ReadAll(response.Body)
		return err
	})
	response, err := c.retrier(r.upload != nil, t).Do(prepared)
	if response != nil {
		defer response.Body.Close()
	}
	switch {
	case err == nil && response.StatusCode < http.StatusMultipleChoices:
		return body, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, explainUnreachable(err, prepared.URL.Host, c.retryTimeout)
	}
	return nil, refusalIn(prepared.URL.Host, response.Status, body)
}

func refusalIn(host, status string, body []byte) error {
	refusal := &wire.Error{}
	if json.Unmarshal(body, refusal) != nil || refusal.Code == "" {
		return fmt.Errorf("%s answered %s, and not as a batchhub engine would; check the endpoint", host, status)
	}
	return refusal
}

func (c *Client) send(ctx context.Context, r request) error {
	_, err := c.fetch(ctx, r)
	return err
}

func receive[T any](ctx context.Context, c *Client, r request) (*T, error) {
	body, err := c.fetch(ctx, r)
	if err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal(body, value); err != nil {
		return nil, fmt.Errorf("reading the reply to %s %s: %w", r.method, r.path, err)
	}
	return value, nil
}

// receiveAll follows a list to its last page.
func receiveAll[T any](ctx context.Context, c *Client, r request) (all []T, _ error) {
	if err := receiveEach(ctx, c, r, func(item *T) error { all = append(all, *item); return nil }); err != nil {
		return nil, err
	}
	return all, nil
}

// receiveEach holds one page of a list at a time.
func receiveEach[T any](ctx context.Context, c *Client, r request, visit func(*T) error) error {
	for {
		page, err := receive[wire.List[T]](ctx, c, r)
		if err != nil {
			return err
		}
		for i := range page.Value {
			if err := visit(&page.Value[i]); err != nil {
				return err
			}
		}
		next, err := url.Parse(page.NextLink)
		if err != nil || page.NextLink == "" {
			return err
		}
		r.query = next.Query()
	}
}
