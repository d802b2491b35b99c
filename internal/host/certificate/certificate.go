// Package certificate keeps the certificates that an engine serves with.
package certificate

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
)

// Files name PEM files. CA is optional.
type Files struct {
	Cert, Key, CA string
}

// Served is a certificate that is fit to serve a host with.
type Served struct {
	tls.Certificate
	// Trust is the PEM that a client needs, or nil if the system's authorities do.
	Trust []byte
	// Pinned says that Trust is not a root certificate, so that a renewal may outdate it.
	Pinned bool
}

// Load reads the files, and refuses a certificate that a client of host would refuse.
func (f Files) Load(host string, now time.Time) (*Served, error) {
	pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return nil, fmt.Errorf("cannot use --tls-cert %s with --tls-key %s (%w); "+
			"give a PEM certificate, followed by its chain, and the unencrypted key that it was issued for", f.Cert, f.Key, err)
	}
	switch leaf := pair.Leaf; {
	case leaf.VerifyHostname(host) != nil:
		return nil, fmt.Errorf("certificate %s covers %s, and not %s, the engine's address; "+
			"give --advertise a name that it covers, or have it issued for this one", f.Cert, names(leaf), host)
	case now.After(leaf.NotAfter) || now.Before(leaf.NotBefore):
		return nil, fmt.Errorf("certificate %s is valid only from %s to %s; renew it, or set the clock",
			f.Cert, leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	served := &Served{Certificate: pair}
	return served, f.setTrust(served, now)
}

// setTrust sets Trust and Pinned, and checks that a client with that trust accepts the certificate.
func (f Files) setTrust(served *Served, now time.Time) error {
	chain, err := x509.ParseCertificates(bytes.Join(served.Certificate.Certificate, nil))
	if err != nil {
		return fmt.Errorf("the chain in %s is damaged (%w); fetch it again", f.Cert, err)
	}
	options := x509.VerifyOptions{Intermediates: x509.NewCertPool(), CurrentTime: now}
	for _, issuer := range chain[1:] {
		options.Intermediates.AddCert(issuer)
	}
	if f.CA != "" {
		if served.Trust, err = client.ReadCertificates(f.CA); err != nil {
			return err
		}
	} else if _, err := served.Leaf.Verify(options); err == nil {
		return nil
	} else {
		last := chain[len(chain)-1]
		served.Trust, served.Pinned = encode(last.Raw), len(chain) == 1 || !bytes.Equal(last.RawIssuer, last.RawSubject)
	}
	options.Roots = client.CertPool(served.Trust)
	if _, err := served.Leaf.Verify(options); err != nil {
		return fmt.Errorf("clients would refuse certificate %s (%w); "+
			"it must be issued for servers, and be followed by its chain up to the authority in --tls-ca", f.Cert, err)
	}
	return nil
}

func names(leaf *x509.Certificate) string {
	all := slices.Clone(leaf.DNSNames)
	for _, address := range leaf.IPAddresses {
		all = append(all, address.String())
	}
	if len(all) == 0 {
		return "no name (it has no subjectAltName)"
	}
	return strings.Join(all, ", ")
}

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
