package batch

import (
	"cmp"
	"encoding/base64"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const shortestFailoverTimer = 50 * time.Millisecond

// failover is only a record. Package failover acts on it, as a client of both jobs.
type failover struct {
	entity
	Spec   wire.FailoverSpec   `json:"spec"`
	Status wire.FailoverStatus `json:"status"`
	Key    string              `json:"key"`
}

func (s *State) linkFailover(f *failover) {
	s.failovers[wire.Fold(f.Spec.Name)] = f
}

func (s *State) failover(name string) (*failover, error) {
	if f := s.failovers[wire.Fold(name)]; f != nil {
		return f, nil
	}
	return nil, wire.Errorf(wire.FailoverNotFound, "Failover %.100s does not exist.", name)
}

// CheckFailover checks a failover by itself.
func CheckFailover(spec *wire.FailoverSpec) Problems {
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
	spec.DeclaredActive, spec.SyncInterval = cmp.Or(spec.DeclaredActive, wire.Primary), cmp.Or(spec.SyncInterval, wire.DefaultSyncInterval)
	oneOf(&p, "declaredActive", &spec.DeclaredActive, wire.Primary, wire.Standby)
	p.span("syncInterval", spec.SyncInterval, shortestFailoverTimer, longestFailureTimer)
	if spec.AutomaticAfter != nil {
		p.span("automaticAfter", *spec.AutomaticAfter, shortestFailoverTimer, longestFailureTimer)
	}
	p.remotePrimary(spec)
	return p
}

func (p *Problems) remotePrimary(spec *wire.FailoverSpec) {
	spec.PrimaryEndpoint, spec.PrimaryAccessKey = strings.TrimRight(strings.TrimSpace(spec.PrimaryEndpoint), "/"), strings.TrimSpace(spec.PrimaryAccessKey)
	if _, err := base64.StdEncoding.DecodeString(spec.PrimaryAccessKey); err != nil || spec.PrimaryEndpoint == "" && spec.PrimaryAccessKey != "" {
		p.invalid("primaryAccessKey", "This must be a key of the primary's account, and goes with the primary's endpoint.")
	}
	if spec.PrimaryCA != "" && (!strings.HasPrefix(spec.PrimaryEndpoint, "https://") || !strings.Contains(spec.PrimaryCA, "-----BEGIN CERTIFICATE-----")) {
		p.invalid("primaryCa", "This must be a PEM certificate, and goes with a primary's endpoint that begins with https://.")
	}
	if spec.PrimaryEndpoint == "" {
		return
	}
	endpoint, err := url.Parse(spec.PrimaryEndpoint)
	if err != nil || endpoint.Host == "" || endpoint.Path != "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		p.invalid("primaryEndpoint", "This must be the account_endpoint of the primary's account: a URL with no path.")
	} else if address, _ := netip.ParseAddr(endpoint.Hostname()); endpoint.Scheme == "http" && !address.IsLoopback() && endpoint.Hostname() != "localhost" {
		p.invalid("primaryEndpoint", "Tasks would travel to %s in the clear. Off loopback, use https.", endpoint.Host)
	} else if spec.PrimaryAccessKey == "" {
		p.invalid("primaryEndpoint", "A primary on another engine needs its account's access key too.")
	}
}

// AddFailover records a failover with the given key.
func (s *State) AddFailover(spec wire.FailoverSpec, key string) error {
	if err := CheckFailover(&spec).first(); err != nil {
		return err
	}
	if _, err := s.failover(spec.Name); err == nil {
		return wire.Errorf(wire.FailoverExists, "Failover %s exists already.", spec.Name).About("name")
	}
	f := &failover{entity: entity{Serial: s.nextSerial()}, Spec: spec, Key: key}
	f.Status.Active, f.Status.Wanted = spec.DeclaredActive, spec.DeclaredActive
	s.linkFailover(f)
	s.save(f)
	return nil
}

// UpdateFailover replaces a failover's settings. It changes no sides.
func (s *State) UpdateFailover(spec wire.FailoverSpec) error {
	f, err := s.failover(spec.Name)
	if err = cmp.Or(err, CheckFailover(&spec).first()); err != nil {
		return err
	}
	if !strings.EqualFold(spec.PrimaryJobID, f.Spec.PrimaryJobID) || !strings.EqualFold(spec.StandbyJobID, f.Spec.StandbyJobID) {
		return wire.Errorf(wire.InvalidPropertyValue, "A failover's jobs cannot change. Make a new failover.").About("primaryJobId")
	}
	spec.Name, spec.CreationID = f.Spec.Name, f.Spec.CreationID
	f.Spec = spec
	s.save(f)
	return nil
}

// ChangeFailoverStatus alters what a failover has done, or is to do.
func (s *State) ChangeFailoverStatus(name string, change func(*wire.FailoverStatus)) error {
	f, err := s.failover(name)
	if err != nil {
		return err
	}
	status := f.Status
	if change(&status); !reflect.DeepEqual(status, f.Status) {
		f.Status = status
		s.save(f)
	}
	return nil
}

// DeleteFailover removes a failover's record.
func (s *State) DeleteFailover(name string) error {
	f, err := s.failover(name)
	if err == nil {
		delete(s.failovers, wire.Fold(name))
		s.erase(f)
	}
	return err
}

// Failover reads a failover, with its keys.
func (s *State) Failover(name string) (wire.Failover, error) {
	f, err := s.failover(name)
	if err != nil {
		return wire.Failover{}, err
	}
	return wire.Failover{FailoverSpec: f.Spec, FailoverStatus: f.Status, Endpoint: s.config.Endpoint, Key: f.Key}, nil
}

// Failovers lists the failovers, without their keys.
func (s *State) Failovers() []wire.Failover {
	return pageOf(s.failovers, Page{Size: len(s.failovers)}, func(f *failover) wire.Failover {
		view := wire.Failover{FailoverSpec: f.Spec, FailoverStatus: f.Status, Endpoint: s.config.Endpoint}
		view.PrimaryAccessKey = ""
		return view
	})
}
