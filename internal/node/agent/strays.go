package agent

import (
	"path/filepath"
	"sync"
	"time"
)

// strayInterval lets the tasks that are deleted one after another share a search of the machine's processes.
const strayInterval = 100 * time.Millisecond

// strays kills, in batches, the processes that finished tasks left outside their process groups.
type strays struct {
	kill    func(marks []string)
	killing sync.WaitGroup

	mu sync.Mutex
	// next is the batch that can still be joined.
	next *strayBatch
	// byDir holds the latest unfinished batch for each task directory.
	byDir map[string]*strayBatch
}

type strayBatch struct {
	marks, dirs []string
	done        chan struct{}
}

// end has the processes of a mark killed soon. The channel closes once they are dead.
func (s *strays) end(dir, mark string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = &strayBatch{done: make(chan struct{})}
		s.killing.Go(s.killNext)
	}
	if s.byDir == nil {
		s.byDir = map[string]*strayBatch{}
	}
	s.next.marks = append(s.next.marks, mark)
	s.next.dirs = append(s.next.dirs, dir)
	s.byDir[dir] = s.next
	return s.next.done
}

func (s *strays) killNext() {
	time.Sleep(strayInterval)
	s.mu.Lock()
	batch := s.next
	s.next = nil
	s.mu.Unlock()

	s.kill(batch.marks)

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, dir := range batch.dirs {
		if s.byDir[dir] == batch {
			delete(s.byDir, dir)
		}
	}
	close(batch.done)
}

// await returns once nothing that is being killed can write to a directory.
func (s *strays) await(dir string) {
	s.mu.Lock()
	batch := s.byDir[dir]
	s.mu.Unlock()
	if batch != nil {
		<-batch.done
	}
}

func (s *strays) wait() {
	s.killing.Wait()
}

// killStrays is strays.end for a run of a node. Given run 0, it does nothing and gives nil.
func (a *agent) killStrays(n *node, dir string, run int64) <-chan struct{} {
	if run == 0 {
		return nil
	}
	return a.strays.end(filepath.Join(n.root, dir), a.runMark(n, run))
}

// markStopRequested notes that the engine has stopped a run, and kills its strays even if it succeeded first: its task may be running elsewhere.
func (a *agent) markStopRequested(id int64) {
	r := a.runs[id]
	if r == nil || r.mayLeaveDaemons() {
		return
	}
	r.stopRequested = true
	if r.result != nil && r.launched {
		a.killStrays(r.node, r.Dir, id)
	}
}
