package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"
)

const handshakeTimeout = 30 * time.Second

// TLS is how to check the engine's certificate.
func (t Target) TLS() *tls.Config {
	return &tls.Config{RootCAs: CertPool(t.CA), ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
}

// secure makes the TLS handshake if the target speaks TLS, and offers it the protocols.
func (t Target) secure(ctx context.Context, conn net.Conn, protocols ...string) (net.Conn, error) {
	endpoint, err := url.Parse(t.Endpoint)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	} else if endpoint.Scheme != "https" {
		return conn, nil
	}
	config := t.TLS()
	config.ServerName, config.NextProtos = cmp.Or(config.ServerName, endpoint.Hostname()), protocols
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close() // It has failed already.
		return nil, err
	}
	return secured, nil
}

// tlsRemedy gives the advice that ends the message of a failed handshake.
func tlsRemedy(err error) string {
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	_, misnamed := errors.AsType[x509.HostnameError](err)
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return "; begin the endpoint with http://, or serve the engine with --tls-cert and --tls-key"
	case unknown:
		return "; name the certificate of the authority that issued it in ca_file or BATCHHUB_CA_FILE"
	case misnamed:
		return "; use the address that the engine advertises"
	case CertificateRefused(err):
		return "; renew the engine's certificate, or check this machine's clock"
	}
	return ""
}
