package hub

import (
	"time"
)

// alarm calls a function at a deadline. Alarms are not stored: after a restart, their owners set them again.
type alarm struct {
	at    time.Time
	order int64
	fire  func()
}

func (a *alarm) before(other *alarm) bool {
	if !a.at.Equal(other.at) {
		return a.at.Before(other.at)
	}
	return a.order < other.order
}

// setAlarm puts a new alarm in a slot, and cancels the one that was there. The slot is nil again once the alarm fires.
func (s *State) setAlarm(slot **alarm, at time.Time, fire func()) {
	s.clearAlarm(slot)
	*slot = &alarm{at, s.nextSerial(), func() {
		*slot = nil
		fire()
	}}
	s.alarms.ReplaceOrInsert(*slot)
}

func (s *State) clearAlarm(slot **alarm) {
	if *slot != nil {
		s.alarms.Delete(*slot)
		*slot = nil
	}
}

// Advance sets the time, and fires the alarms that are due.
func (s *State) Advance(now time.Time) {
	s.now = now
	for {
		next, ok := s.alarms.Min()
		if !ok || next.at.After(now) {
			return
		}
		s.alarms.Delete(next)
		next.fire()
	}
}

// NextDeadline is when Advance next has something to do.
func (s *State) NextDeadline() (time.Time, bool) {
	if next, ok := s.alarms.Min(); ok {
		return next.at, true
	}
	return time.Time{}, false
}
