package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
)

// Authority is a throwaway CA.
type Authority struct {
	tb          testing.TB
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
	// PEM is its certificate, which File holds too.
	PEM  []byte
	File string
}

// NewAuthority makes a CA that nothing trusts yet.
func NewAuthority(tb testing.TB) *Authority {
	tb.Helper()
	a := &Authority{tb: tb, File: filepath.Join(TempDir(tb), "ca.pem")}
	a.certificate = &x509.Certificate{
		Subject: pkix.Name{CommonName: "test " + rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	a.PEM, a.key = a.sign(a.certificate)
	Must(tb, os.WriteFile(a.File, a.PEM, 0o600))
	return a
}

// sign makes a key and its certificate. The first call makes the authority's own, which is self-signed.
func (a *Authority) sign(template *x509.Certificate) ([]byte, *ecdsa.PrivateKey) {
	a.tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(a.tb, err)
	signer := a.key
	if signer == nil {
		signer = key
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), signer)
	Must(a.tb, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), key
}

// Issue writes cert.pem and key.pem into dir, for the hosts.
func (a *Authority) Issue(dir string, hosts ...string) (certFile, keyFile string) {
	a.tb.Helper()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "engine"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certificate, key := a.sign(template)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	Must(a.tb, err)
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	Must(a.tb, os.WriteFile(certFile, certificate, 0o600))
	Must(a.tb, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
	return certFile, keyFile
}

// IssueMutual gives the PEMs with which a host can be both a server and a client.
func (a *Authority) IssueMutual(host string) (certificate, key []byte) {
	a.tb.Helper()
	certificate, private := a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: host}, DNSNames: []string{host},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
	der, err := x509.MarshalECPrivateKey(private)
	Must(a.tb, err)
	return certificate, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})
}

// Flags are those with which "batchhub serve" speaks TLS on 127.0.0.1. The files go into dir.
func (a *Authority) Flags(dir string) []string {
	a.tb.Helper()
	certFile, keyFile := a.Issue(dir, "127.0.0.1")
	return []string{"--tls-cert", certFile, "--tls-key", keyFile, "--tls-ca", a.File}
}

// Served is a running "batchhub serve", and how others reach it.
type Served struct {
	*Process
	client.Target
	CAFile string
}

// ServeTLS runs the site's engine in the foreground, with a certificate from ca and any more flags.
// From then on the site's client calls it as one on another machine would.
func (s *Site) ServeTLS(ca *Authority, flags ...string) *Served {
	s.tb.Helper()
	process := s.Batchhub(append(append([]string{"serve"}, ca.Flags(s.Dir)...), flags...)...)
	var found launcher.Found
	Eventually(s.tb, "the engine serves", func() bool {
		if process.Ended() {
			s.tb.Fatalf("the engine has exited:\n%s", process.Output())
		}
		var err error
		found, err = launcher.Find(s.tb.Context(), s.Data)
		return err == nil
	})
	served := &Served{Process: process, Target: client.Target{Endpoint: found.Endpoint, Token: found.Token, CA: ca.PEM}, CAFile: ca.File}
	s.Client = client.New(client.Fixed(served.Target), waitTimeout)
	s.trust = ca.PEM
	return served
}

// Environment has the variables that point the provider and the command line at the engine.
func (s *Served) Environment() []string {
	return []string{"BATCHHUB_ENDPOINT=" + s.Endpoint, "BATCHHUB_TOKEN=" + s.Token, "BATCHHUB_CA_FILE=" + s.CAFile}
}
