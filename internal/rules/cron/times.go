package cron

import "time"

// changeReach is longer than any zone's offset with any change of it, and shorter than the time between two changes.
const changeReach = 48 * time.Hour

// Next gives the first run after a time, in UTC.
//
// A time of day that a change of the clocks skips runs at the change, and one that it repeats runs the first time only.
// An expression that names every hour keeps its rhythm instead, and one whose minutes begin with * runs through a repeated hour too.
func (e Expression) Next(after time.Time, zone *time.Location) time.Time {
	// Near a change, a reading that is earlier than the present one can still be to come.
	reading := after.UTC().Add(min(offset(after.Add(-changeReach), zone), offset(after.Add(changeReach), zone)))
	var repeated time.Time
	for {
		reading = e.nextReading(reading)
		runs := e.runsAt(reading, zone)
		switch {
		case len(runs) > 0 && runs[0].After(after):
			if !repeated.IsZero() && repeated.Before(runs[0]) {
				return repeated
			}
			return runs[0]
		case len(runs) > 1 && runs[1].After(after) && repeated.IsZero():
			repeated = runs[1]
		}
	}
}

// Latest gives the last run that is not after now, or due if there has been none since. Its cost does not grow with the runs between.
func (e Expression) Latest(due, now time.Time, zone *time.Location) time.Time {
	for low, high := due.Unix(), now.Unix(); low < high; {
		middle := low + (high-low)/2
		if run := e.Next(time.Unix(middle, 0), zone); run.After(now) {
			high = middle
		} else {
			due, low = run, run.Unix()
		}
	}
	return due
}

// nextReading goes on where the library gives up, after five years. Two 29ths of February can be eight apart.
func (e Expression) nextReading(after time.Time) time.Time {
	if next := e.clock.Next(after); !next.IsZero() {
		return next
	}
	return e.clock.Next(after.AddDate(4, 0, 0))
}

// runsAt gives the runs for one reading of a zone's clocks, in order.
func (e Expression) runsAt(reading time.Time, zone *time.Location) []time.Time {
	before, after := offset(reading.Add(-changeReach), zone), offset(reading.Add(changeReach), zone)
	early, late := reading.Add(-before), reading.Add(-after)
	switch isEarly, isLate := offset(early, zone) == before, offset(late, zone) == after; {
	case isEarly && isLate && before != after && (e.everyHour || e.byMinutes):
		return []time.Time{early, late}
	case isEarly:
		return []time.Time{early}
	case isLate:
		return []time.Time{late}
	case e.everyHour:
		return nil
	default:
		change, _ := early.In(zone).ZoneBounds()
		return []time.Time{change.UTC()}
	}
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
