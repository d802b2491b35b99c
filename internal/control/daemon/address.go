package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
)

func (c *Config) scheme() string {
	if c.TLS.Cert != "" {
		return "https"
	}
	return "http"
}

// CheckAddresses refuses to serve in the clear off loopback, or at an address that no client could be given.
func (c *Config) CheckAddresses() error {
	if (c.TLS.Cert == "") != (c.TLS.Key == "") {
		return errors.New("--tls-cert and --tls-key go together; give both")
	}
	secure := c.TLS.Cert != ""
	if c.TLS.CA != "" && !secure {
		return errors.New("--tls-ca names the authority that issued --tls-cert; give that and --tls-key too")
	}
	if c.Listen != "" {
		switch host, _, err := net.SplitHostPort(c.Listen); {
		case err != nil:
			return fmt.Errorf("cannot listen on %q; give a host and a port, such as 127.0.0.1:8080", c.Listen)
		case !secure && !client.IsLoopback(host):
			return fmt.Errorf("cannot listen on %s: without TLS the engine serves on loopback only; give --tls-cert and --tls-key, or use 127.0.0.1", c.Listen)
		case isWildcard(host) && c.Advertise == "":
			return fmt.Errorf("%s is every address of this machine, so the engine cannot tell which to give to clients and agents; "+
				"name it with --advertise", c.Listen)
		}
	}
	if c.Advertise == "" {
		return nil
	}
	switch advertised := c.advertised(); {
	case advertised == nil:
		return fmt.Errorf("cannot advertise %q; give the HOST or HOST:PORT that clients reach the engine at, such as batch.example.com:8443", c.Advertise)
	case !secure && (advertised.Scheme == "https" || !client.IsLoopback(advertised.Hostname())):
		return fmt.Errorf("cannot advertise %s without TLS; give --tls-cert and --tls-key", c.Advertise)
	case advertised.Scheme != c.scheme():
		return fmt.Errorf("cannot advertise %s, because the engine speaks %s; leave the scheme out", c.Advertise, c.scheme())
	}
	return nil
}

func isWildcard(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "" || address.IsUnspecified()
}

// advertised parses Advertise. It gives nil unless that is a host, with or without a scheme and a port.
func (c *Config) advertised() *url.URL {
	text := strings.TrimRight(c.Advertise, "/")
	if !strings.Contains(text, "://") {
		text = c.scheme() + "://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || isWildcard(parsed.Hostname()) || parsed.Path != "" || strings.ContainsAny(text, ",?#@") {
		return nil
	}
	if port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "1"), 10, 16); err != nil || port == 0 {
		return nil
	}
	return parsed
}

// host is the name that the certificate must cover.
func (c *Config) host() string {
	if c.Advertise != "" {
		return c.advertised().Hostname()
	}
	host, _, _ := net.SplitHostPort(c.Listen)
	return cmp.Or(host, "127.0.0.1")
}

// endpoint is the URL that clients and agents are given.
func (c *Config) endpoint(bound net.Addr) string {
	_, port, _ := net.SplitHostPort(bound.String())
	switch {
	case c.Advertise != "":
		port = cmp.Or(c.advertised().Port(), port)
	case c.TLS.Cert == "":
		return "http://" + bound.String()
	}
	return c.scheme() + "://" + net.JoinHostPort(c.host(), port)
}

// localEndpoint is the URL at which this machine reaches the listener.
func (c *Config) localEndpoint(bound net.Addr) string {
	host, port, _ := net.SplitHostPort(bound.String())
	if isWildcard(host) {
		host = "127.0.0.1"
	}
	return c.scheme() + "://" + net.JoinHostPort(host, port)
}

// keptAddress is where to listen when none is named: the last port, and never off loopback.
func (c *Config) keptAddress(last string) string {
	_, address, _ := strings.Cut(last, "://")
	host, port, _ := net.SplitHostPort(address)
	if !client.IsLoopback(host) || c.TLS.Cert != "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}
