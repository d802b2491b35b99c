package backoff_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/backoff"
)

func expectPauses(t *testing.T, b *backoff.Backoff, want ...time.Duration) {
	t.Helper()
	var got []time.Duration
	for range want {
		got = append(got, b.Next())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the pauses are %d, want %d", got, want)
	}
}

func TestPausesGrowToTheLongest(t *testing.T) {
	t.Parallel()
	expectPauses(t, &backoff.Backoff{Shortest: 10, Longest: 50}, 10, 20, 40, 50, 50)
	expectPauses(t, &backoff.Backoff{Shortest: 64, Longest: 150, Factor: 1.25}, 64, 80, 100, 125, 150, 150)
}

func TestASeriesCanBeTakenBack(t *testing.T) {
	t.Parallel()
	b := &backoff.Backoff{Shortest: 10, Longest: 1000}
	b.LowerTo(40)
	expectPauses(t, b, 10, 20, 40, 80)
	b.LowerTo(40)
	expectPauses(t, b, 40, 80)
	b.Reset()
	expectPauses(t, b, 10, 20)
}

func TestJitterCoversItsRangeAndDoesNotAddUp(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		jitter      func(time.Duration) time.Duration
		least, most time.Duration
	}{
		"UpToHalfLess":  {backoff.UpToHalfLess, 5, 8},
		"HalfEitherWay": {backoff.HalfEitherWay, 4, 11},
	} {
		var secondPauses []time.Duration
		for range 1000 {
			b := backoff.Backoff{Shortest: 4, Longest: 100, Jitter: c.jitter}
			b.Next()
			secondPauses = append(secondPauses, b.Next())
		}
		if least, most := slices.Min(secondPauses), slices.Max(secondPauses); least != c.least || most != c.most {
			t.Errorf("%s makes the second pause from %d to %d, want from %d to %d", name, least, most, c.least, c.most)
		}
	}
}

func TestAWaitLastsItsPauseOrEndsWithItsContext(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("time is up")
		ctx, cancel := context.WithTimeoutCause(t.Context(), 2*time.Minute, cause)
		defer cancel()
		b, began := backoff.Backoff{Shortest: time.Minute, Longest: time.Hour}, time.Now()
		if err := b.Wait(ctx); err != nil || time.Since(began) != time.Minute {
			t.Errorf("the first wait ended after %s with %v", time.Since(began), err)
		}
		if err := b.Wait(ctx); !errors.Is(err, cause) || time.Since(began) != 2*time.Minute {
			t.Errorf("the second wait ended after %s with %v", time.Since(began), err)
		}
	})
}
