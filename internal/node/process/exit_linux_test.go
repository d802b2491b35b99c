package process

import (
	"context"
	"runtime/pprof"
	"sync"
	"testing"
)

func TestWaitingForManyProgramsTakesFewThreads(t *testing.T) {
	const programs = 200
	threads := pprof.Lookup("threadcreate")
	before := threads.Count()
	ctx, stop := context.WithCancel(t.Context())
	var waiting sync.WaitGroup
	for range programs {
		group := startShell(t, "exec sleep 600")
		waiting.Go(func() {
			if code, _, err := group.Wait(ctx); code != 137 || err != nil {
				t.Errorf("a program gives %d, %v", code, err)
			}
		})
	}
	if added := threads.Count() - before; added > programs/2 {
		t.Errorf("%d programs took %d threads", programs, added)
	}
	stop()
	waiting.Wait()
}
