package certificate

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"time"
)

// OwnName is the server name by which the users of a data directory ask for the engine's own certificate.
// So they depend neither on the advertised name leading to this machine, nor on a renewal coming in time.
const OwnName = "engine.batchhub.invalid"

// NewOwn makes a certificate for OwnName, and the PEM that trusts it. Its key never leaves the process.
func NewOwn() (*tls.Certificate, []byte, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{DNSNames: []string{OwnName}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, encode(der), err
}
