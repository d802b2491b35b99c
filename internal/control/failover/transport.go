package failover

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
)

const idleConnections = 32

// LocalEngine is how a service reaches its own engine.
type LocalEngine struct {
	Endpoint string
	TLS      *tls.Config
	Token    func() string
	// Trust is the PEM of the engine's certificate authorities, which may have issued another engine's certificate too.
	Trust []byte
}

// transportTrusting returns the transport for calls to another engine. With no PEM it trusts the system's authorities and its own engine's.
func (s *Service) transportTrusting(pem string) *http.Transport {
	known, ok := s.remoteTransports.Load(pem)
	if !ok {
		roots := client.CertPool([]byte(pem))
		if roots == nil && s.home.Trust != nil {
			if roots, _ = x509.SystemCertPool(); roots == nil {
				roots = x509.NewCertPool()
			}
			roots.AppendCertsFromPEM(s.home.Trust)
		}
		known, _ = s.remoteTransports.LoadOrStore(pem, &http.Transport{
			MaxIdleConnsPerHost: idleConnections, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		})
	}
	transport, _ := known.(*http.Transport)
	return transport
}

// connectionError explains why an endpoint gave no answer. It omits the text of err, whose ports and times would differ in each round.
func connectionError(endpoint string, err error) error {
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case plain:
		return fmt.Errorf("%s does not speak TLS; begin its endpoint with http://", endpoint)
	case client.CertificateRefused(err):
		return fmt.Errorf("the certificate of %s has expired, is for another name, or is from an unknown authority; "+
			"give that one's certificate as the failover's primary_ca", endpoint)
	}
	return fmt.Errorf("%s does not answer", endpoint)
}
