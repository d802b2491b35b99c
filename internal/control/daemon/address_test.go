package daemon

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/certificate"
)

var someFiles = certificate.Files{Cert: "cert.pem", Key: "key.pem"}

func TestOffLoopbackTakesTLSAndAnAddressToGiveOut(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		Config
		want string
	}{
		{Config{}, "<nil>"},
		{Config{Listen: "localhost:80"}, "<nil>"},
		{Config{Listen: "[::1]:80", Advertise: "localhost"}, "<nil>"},
		{Config{Listen: ":80"}, "loopback only; give --tls-cert"},
		{Config{Listen: "192.0.2.1:80"}, "loopback only"},
		{Config{Listen: "8080"}, "give a host and a port"},
		{Config{Listen: "192.0.2.1:80", TLS: someFiles}, "<nil>"},
		{Config{Listen: "0.0.0.0:80", TLS: someFiles}, "name it with --advertise"},
		{Config{Listen: "[::]:80", TLS: someFiles}, "name it with --advertise"},
		{Config{Listen: ":80", Advertise: "https://batch.example/", TLS: someFiles}, "<nil>"},
		{Config{Advertise: "batch.example"}, "without TLS"},
		{Config{Advertise: "http://batch.example", TLS: someFiles}, "leave the scheme out"},
		{Config{Advertise: "0.0.0.0:80", TLS: someFiles}, "HOST or HOST:PORT"},
		{Config{Advertise: "batch.example:99999", TLS: someFiles}, "HOST or HOST:PORT"},
		{Config{Advertise: "batch.example/path", TLS: someFiles}, "HOST or HOST:PORT"},
		{Config{TLS: certificate.Files{Cert: "cert.pem"}}, "give both"},
		{Config{TLS: certificate.Files{CA: "ca.pem"}}, "--tls-ca"},
	} {
		if got := fmt.Sprint(c.CheckAddresses()); !strings.Contains(got, c.want) {
			t.Errorf("%q as %q with %v gives %s, want %s", c.Listen, c.Advertise, c.TLS, got, c.want)
		}
	}
}

func TestOthersGetTheAdvertisedAddressAndThisMachineTheBoundOne(t *testing.T) {
	t.Parallel()
	bound := net.TCPAddrFromAddrPort(netip.MustParseAddrPort("[::]:8443"))
	for advertise, want := range map[string]string{
		"batch.example": "https://batch.example:8443", "batch.example:443": "https://batch.example:443", "[2001:db8::1]": "https://[2001:db8::1]:8443",
	} {
		config := Config{Listen: ":8443", Advertise: advertise, TLS: someFiles}
		if got, local := config.endpoint(bound), config.localEndpoint(bound); got != want || local != "https://127.0.0.1:8443" {
			t.Errorf("%s gives %s and %s, want %s", advertise, got, local, want)
		}
	}
	if got := new(Config).keptAddress("https://192.0.2.1:8443"); got != "127.0.0.1:8443" {
		t.Errorf("an engine that is given no address would listen on %s", got)
	}
}
