package client

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
)

// ReadCA reads the authorities to trust at an endpoint. There are none without a file, or without TLS.
func ReadCA(endpoint, file string) ([]byte, error) {
	if file == "" || !strings.Contains(strings.ToLower(endpoint), "https://") {
		return nil, nil
	}
	return ReadCertificates(file)
}

// ReadCertificates gives the certificates of a PEM file. It leaves out a key that lies with them, since they are handed on.
func ReadCertificates(path string) (certificates []byte, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the CA file: %w", err)
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes})...)
		}
	}
	if certificates == nil {
		return nil, fmt.Errorf("CA file %s holds no PEM certificate; give that of the authority that issued the engine's", path)
	}
	return certificates, nil
}

// CertPool holds the certificates of a PEM text. With no text it is nil, which stands for the system's.
func CertPool(text []byte) *x509.CertPool {
	if len(text) == 0 {
		return nil
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(text)
	return pool
}

// CertificateRefused reports whether an error is a client's refusal of a certificate.
func CertificateRefused(err error) bool {
	_, refused := errors.AsType[*tls.CertificateVerificationError](err)
	return refused
}
