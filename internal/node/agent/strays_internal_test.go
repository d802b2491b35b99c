package agent

import (
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

func TestTasksThatAreDeletedOneByOneShareASearchForTheirStrays(t *testing.T) {
	t.Parallel()
	const tasks = 10_000
	var searches, killed atomic.Int64
	s := &strays{kill: func(marks []string) {
		searches.Add(1)
		killed.Add(int64(len(marks)))
	}}
	began := time.Now()
	for i := range tasks {
		s.end(strconv.Itoa(i), strconv.Itoa(i))
	}
	s.wait()
	if most := int64(time.Since(began) / strayInterval); killed.Load() != tasks || searches.Load() > most || len(s.byDir) > 0 {
		t.Errorf("%d marks took %d searches, want at most %d; %d directories are still listed", killed.Load(), searches.Load(), most, len(s.byDir))
	}
}
