package staging

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
)

const (
	// stallTimeout ends a transfer that has not moved a byte for this long.
	stallTimeout = time.Minute
	maxRedirects = 10
)

var (
	errRedirects = fmt.Errorf("it redirects more than %d times", maxRedirects)
	queryPattern = regexp.MustCompile(`\?[^\s"]*`)
)

func newWebClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			// A blob that is stored compressed must arrive so.
			DisableCompression: true, Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 4 * transfersAtOnce,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := (&net.Dialer{Timeout: stallTimeout}).DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return stallTimeoutConn{conn}, nil
			},
		},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			next.Header.Del("Referer") // It would hand the SAS to the next host.
			if len(earlier) > maxRedirects {
				return errRedirects
			}
			return nil
		},
	}
}

// stallTimeoutConn times out when it stalls: each read and write moves its deadline.
type stallTimeoutConn struct{ net.Conn }

func (c stallTimeoutConn) Read(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // On a closed connection, the read fails too.
	return c.Conn.Read(data)
}

func (c stallTimeoutConn) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(data)
}

func (s *Service) openURL(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	response, err := s.web.Do(request)
	if err != nil {
		return nil, fromWeb(err)
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close() // It may repeat the SAS, so it is not read.
		return nil, fromStatus(response.StatusCode, response.Header.Get("x-ms-error-code"))
	}
	return classifyingReader{response.Body, fromWeb}, nil
}

// fromWeb classifies an error of net/http or of Azure's library, both of which quote URLs.
func fromWeb(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return fromStatus(refusal.StatusCode, refusal.ErrorCode)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	f := &transferError{transientOnWeb, queryPattern.ReplaceAllString(err.Error(), ""), err}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	if isLookup && lookup.IsNotFound || untrusted || errors.Is(err, errRedirects) || errors.Is(err, http.ErrSchemeMismatch) {
		f.cause = other
	}
	return f
}

func fromStatus(status int, code string) error {
	f := &transferError{text: fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))}
	if code != "" {
		f.text += fmt.Sprintf(" (%.60s)", code)
	}
	switch status {
	case http.StatusNotFound, http.StatusGone:
		f.cause = noBlob
		if code == "ContainerNotFound" {
			f.cause = noContainer
		}
	case http.StatusUnauthorized, http.StatusForbidden:
		f.cause = denied
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		f.cause = transientOnWeb
	}
	return f
}

// withoutSecrets drops a URL's query and password.
func withoutSecrets(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "a URL"
	}
	return strings.TrimSuffix((&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String(), "/")
}
