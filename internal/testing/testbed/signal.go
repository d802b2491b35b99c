package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

// Freeze stops the site's engine or agent until thaw is called, or the test ends.
// It waits for every thread, since they all run on until the one that takes the signal gets a processor.
func (s *Site) Freeze(role datadir.Role) (thaw func()) {
	s.tb.Helper()
	pid := s.PID(role)
	process, err := os.FindProcess(pid)
	Must(s.tb, err)
	thaw = func() { _ = process.Signal(syscall.SIGCONT) } // It may have ended since.
	s.tb.Cleanup(thaw)
	Must(s.tb, process.Signal(syscall.SIGSTOP))
	Eventually(s.tb, fmt.Sprint("the ", role, " has stopped"), func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
		return !slices.ContainsFunc(threads, canRun)
	})
	return thaw
}

func canRun(thread string) bool {
	fields := readStat(thread)
	return len(fields) > 0 && fields[0] != "T" && fields[0] != "Z"
}

// PID is the process id of the site's engine or agent, which must be running.
func (s *Site) PID(role datadir.Role) int {
	s.tb.Helper()
	pid, _ := s.Data.Holder(role)
	if pid <= 1 {
		s.tb.Fatalf("no %s is running", role)
	}
	return pid
}

// Kill ends the site's engine or agent outright, and waits until another can take its place.
func (s *Site) Kill(role datadir.Role) {
	s.tb.Helper()
	pid := s.PID(role)
	Must(s.tb, syscall.Kill(pid, syscall.SIGKILL))
	Eventually(s.tb, fmt.Sprint("the ", role, " is dead"), func() bool {
		holder, _ := s.Data.Holder(role)
		return holder != pid
	})
}
