package validate

import (
	"cmp"
	"encoding/base64"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const shortestFailoverTimer = 50 * time.Millisecond

// NormalizeFailover checks a failover by itself.
func NormalizeFailover(spec *wire.FailoverSpec) Problems {
	var p Problems
	p.id("name", spec.Name)
	primary, primaryErr := wire.ParseJobID(spec.PrimaryJobID)
	standby, standbyErr := wire.ParseJobID(spec.StandbyJobID)
	switch {
	case primaryErr != nil:
		p.invalid("primaryJobId", "%v.", primaryErr)
	case standbyErr != nil:
		p.invalid("standbyJobId", "%v.", standbyErr)
	case primary.Account == standby.Account && spec.PrimaryEndpoint == "":
		p.invalid("standbyJobId", "Both jobs are in account %s, so they would fail together. Put the standby in another region.", primary.Account)
	default:
		spec.PrimaryJobID, spec.StandbyJobID = primary.String(), standby.String()
	}
	spec.DeclaredActive = cmp.Or(spec.DeclaredActive, wire.Primary)
	spec.SyncInterval = cmp.Or(spec.SyncInterval, wire.DefaultSyncInterval)
	normalizeEnum(&p, "declaredActive", &spec.DeclaredActive, wire.Primary, wire.Standby)
	p.duration("syncInterval", spec.SyncInterval, shortestFailoverTimer, longestFailureTimer)
	if spec.AutomaticAfter != nil {
		p.duration("automaticAfter", *spec.AutomaticAfter, shortestFailoverTimer, longestFailureTimer)
	}
	p.normalizeRemotePrimary(spec)
	return p
}

func (p *Problems) normalizeRemotePrimary(spec *wire.FailoverSpec) {
	spec.PrimaryEndpoint = strings.TrimRight(strings.TrimSpace(spec.PrimaryEndpoint), "/")
	spec.PrimaryAccessKey = strings.TrimSpace(spec.PrimaryAccessKey)
	if _, err := base64.StdEncoding.DecodeString(spec.PrimaryAccessKey); err != nil || spec.PrimaryEndpoint == "" && spec.PrimaryAccessKey != "" {
		p.invalid("primaryAccessKey", "This must be a key of the primary's account, and goes with the primary's endpoint.")
	}
	isPEM := strings.Contains(spec.PrimaryCA, "-----BEGIN CERTIFICATE-----")
	if spec.PrimaryCA != "" && (!strings.HasPrefix(spec.PrimaryEndpoint, "https://") || !isPEM) {
		p.invalid("primaryCa", "This must be a PEM certificate, and goes with a primary's endpoint that begins with https://.")
	}
	if spec.PrimaryEndpoint == "" {
		return
	}
	endpoint, err := url.Parse(spec.PrimaryEndpoint)
	switch {
	case err != nil || endpoint.Host == "" || endpoint.Path != "" || endpoint.Scheme != "http" && endpoint.Scheme != "https":
		p.invalid("primaryEndpoint", "This must be the account_endpoint of the primary's account: a URL with no path.")
	case endpoint.Scheme == "http" && !isLoopback(endpoint.Hostname()):
		p.invalid("primaryEndpoint", "Tasks would travel to %s in the clear. Off loopback, use https.", endpoint.Host)
	case spec.PrimaryAccessKey == "":
		p.invalid("primaryEndpoint", "A primary on another engine needs its account's access key too.")
	}
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // A name gives the zero address, which is not loopback.
	return address.IsLoopback() || host == "localhost"
}
