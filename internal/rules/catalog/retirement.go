package catalog

import (
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	day = 24 * time.Hour
	// retirementNotice is how far ahead of an end of life a plan warns of it.
	retirementNotice = 180 * day
)

// Retirement is when a size or an image stops being offered.
type Retirement struct {
	// EndOfLife is its last day, in UTC, or empty.
	EndOfLife string `json:"endOfLife,omitempty"`
	// Enforced is true if the user declared the date. A built-in date only
	// warns, so that no configuration breaks just because time has passed.
	Enforced bool `json:"endOfLifeEnforced,omitempty"`
}

func (r *Retirement) enforce(date string) {
	if date != "" {
		*r = Retirement{EndOfLife: date, Enforced: true}
	}
}

// within reports whether the end of life falls no later than now plus span, which may be negative.
func (r Retirement) within(span time.Duration, now time.Time) bool {
	lastDay, err := time.Parse(time.DateOnly, r.EndOfLife)
	return err == nil && !now.Add(span).Before(lastDay)
}

// Notice says that a pool's size or image is near its end of life, or past it.
type Notice struct {
	Problem *wire.Error
	// Refuses is true if no new pool may use the size or image.
	Refuses bool
}

// Notices lists the ends of life that a pool's owner should know of.
func (r *Region) Notices(spec *wire.PoolSpec, now time.Time) []Notice {
	var notices []Notice
	note := func(what, property string, retirement Retirement) {
		if !retirement.within(retirementNotice, now) {
			return
		}
		past := retirement.within(-day, now)
		verb, consequence := "reaches", "Pools that use it go on working"
		if past {
			verb = "reached"
		}
		if retirement.Enforced {
			consequence = fmt.Sprintf("After that day, region %s refuses new pools that use it", r.Name)
		}
		notices = append(notices, Notice{Refuses: past && retirement.Enforced, Problem: wire.Errorf(wire.InvalidPropertyValue,
			"%s %s its end of life on %s. %s. Choose a newer one.", what, verb, retirement.EndOfLife, consequence).About(property)})
	}
	if size, err := r.VMSize(spec.VMSize); err == nil {
		note("VM size "+size.Name, "vmSize", size.Retirement)
	}
	if image, err := r.Image(spec.VirtualMachineConfiguration.ImageReference); err == nil {
		note("Image "+image.Reference().Name(), imageProperty, image.Retirement)
	}
	return notices
}
