package batch

import (
	"cmp"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (s *State) zoneDown(location, zone string) bool {
	for _, f := range s.faults {
		if !f.Expired && f.Spec.Location == location && (f.Spec.Kind == wire.RegionFault || f.Spec.Kind == wire.ZoneFault && f.Spec.Zone == zone) {
			return true
		}
	}
	return false
}

// regionDown reports whether a region fault is in force. No zone fault names the empty zone.
func (s *State) regionDown(location string) bool { return s.zoneDown(location, "") }

// downSince gives when a region went down, or zero if it is up.
func (s *State) downSince(location string) (since time.Time) {
	for _, f := range s.faults {
		if !f.Expired && f.Spec.Kind == wire.RegionFault && f.Spec.Location == location && (since.IsZero() || f.Staged.Before(since)) {
			since = f.Staged
		}
	}
	return since
}

// regionChanged stops a region's schedules and hubs when it goes down, and starts them when it is back.
func (s *State) regionChanged(location string) {
	for _, a := range s.accountsInOrder() {
		if a.Spec.Location != location {
			continue
		}
		for _, c := range inOrder(a.schedules) {
			s.staleSchedules.add(c)
		}
		for _, h := range inOrder(a.hubs) {
			s.publishHub(h)
		}
	}
}

// outage gives the error for calls to a region whose control plane is down, or nil.
func (s *State) outage(location string) *wire.Error {
	if len(s.faults) == 0 {
		return nil
	}
	if s.regionDown(location) {
		return wire.Errorf(wire.RegionUnavailable, "Region %s is down.", location).With(wire.DownLocation, location).RetryAfter(1)
	}
	region, _ := s.catalog.Region(location) // An unknown region has no outage.
	if region == nil || region.ZoneResilientControlPlane || len(region.Zones) == 0 || !s.zoneDown(location, region.Zones[0]) {
		return nil
	}
	return wire.Errorf(wire.RegionUnavailable, "Region %s takes no calls while zone %s is down, as its control plane is not zone-resilient. "+
		"Tasks in its other zones go on.", location, region.Zones[0]).With(wire.DownLocation, location).RetryAfter(1)
}

// Admit counts a call to an account, and refuses it if a fault says so.
func (s *State) Admit(id wire.AccountID) error {
	if err := s.outage(id.Location); err != nil {
		return err
	}
	for _, f := range inOrder(s.faults) {
		if !f.Expired && f.Spec.Kind == wire.ThrottleFault && f.Spec.AccountID == id.String() {
			if err := f.throttle(s.now); err != nil {
				return err
			}
		}
	}
	return nil
}

// throttle counts a call, and refuses it if it is over the limit. It alternates between the two errors that a client must handle.
func (f *fault) throttle(now time.Time) error {
	if now.Sub(f.second).Abs() >= time.Second {
		f.second, f.calls = now, 0
	}
	limit := *cmp.Or(f.Spec.CallsPerSecond, new(wire.DefaultCallsPerSecond))
	f.calls++
	if f.calls <= limit {
		return nil
	}
	f.refused++
	code := [2]wire.Code{wire.ServerBusy, wire.TooManyRequests}[f.refused%2]
	return wire.Errorf(code, "Account %s is throttled to %s a second by fault %s.", f.Spec.AccountID, wire.Count(limit, "call"), f.Spec.ID).RetryAfter(1)
}
