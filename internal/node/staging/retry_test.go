package staging

import (
	"context"
	"errors"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// nodeWithNoRetryTime gives up at the second error that counts.
func nodeWithNoRetryTime(engineIsAway func() bool) *Node {
	s := New(func(context.Context) (client.Target, error) {
		if engineIsAway() {
			return client.Target{}, errors.New("no engine is running")
		}
		return client.Target{}, nil
	})
	s.retryTimeout = 0
	return s.Node("", func(_ context.Context, step func() error) error { return step() })
}

func TestRetriesRunOutExceptForAnEngineThatIsAway(t *testing.T) {
	t.Parallel()
	broken := fromEngine(errors.New("connection refused"))
	for name, c := range map[string]struct {
		err   error
		away  bool
		tries int
	}{
		"a missing blob":            {fromStatus(404, ""), false, 1},
		"a superseded run":          {fromEngine(wire.Errorf(wire.RunSuperseded, "")), false, 1},
		"a busy server":             {fromStatus(503, ""), true, 2},
		"storage that is out":       {fromEngine(wire.Errorf(wire.StorageUnavailable, "")), false, 2},
		"an engine that breaks off": {broken, false, 2},
		"an engine that is away":    {broken, true, 5},
	} {
		tries := 0
		err := nodeWithNoRetryTime(func() bool { return c.away }).retry(t.Context(), func(context.Context) error {
			tries++
			if tries == 5 {
				return nil
			}
			return c.err
		})
		if tries != c.tries || (err == nil) != (tries == 5) {
			t.Errorf("%s is tried %d times, want %d, and gives %v", name, tries, c.tries, err)
		}
	}
}

func TestCuttingANodeOffEndsItsTransferUntilItIsHealed(t *testing.T) {
	t.Parallel()
	n, tries := nodeWithNoRetryTime(nil), 0
	must(t, n.retry(t.Context(), func(ctx context.Context) error {
		tries++
		if tries == 4 {
			return nil
		}
		n.SetCutOff(true)
		<-ctx.Done()
		n.SetCutOff(false)
		return ctx.Err()
	}))

	n.SetCutOff(true)
	ctx, stop := context.WithTimeout(t.Context(), shortestBackoff)
	defer stop()
	if err := n.retry(ctx, func(context.Context) error { return nil }); err == nil {
		t.Error("a node that is cut off has made a transfer")
	}
}
