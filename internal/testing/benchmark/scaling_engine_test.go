package benchmark

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// waitTimeout is long, since the benchmark must be able to measure an engine that scales badly.
const waitTimeout = 5 * time.Minute

// world is an engine process, and what the steps know of its contents.
type world struct {
	// b is the benchmark that a step fails, and owner the one that the engine ends with.
	b, owner *testing.B
	scale    int
	program  string
	site     *testbed.Site
	engine   *testbed.Process
	found    launcher.Found
	// earlier is the processor time of the engines that have exited.
	earlier time.Duration
	// values fills the {placeholders} of steps.
	values map[string]string
	rounds int
	hub    *hubClient
}

// newWorld runs the program that BENCH_PROGRAM names, such as an earlier release, or else this source.
func newWorld(b *testing.B, scale int) *world {
	w := &world{b: b, owner: b, scale: scale, program: cmp.Or(os.Getenv("BENCH_PROGRAM"), testbed.Binary(b)), values: map[string]string{}}
	w.startEmpty()
	return w
}

func (w *world) startEmpty() {
	w.site = testbed.NewSite(w.owner)
	w.start()
}

func (w *world) start() {
	w.engine = testbed.Start(w.owner, w.site.Dir, nil, w.program, "serve", "--allow-faults")
	w.findEngine()
}

func (w *world) findEngine() {
	w.await("the engine serves", func() bool {
		if w.engine.Ended() {
			w.b.Fatalf("the engine has exited:\n%s", w.engine.Output())
		}
		found, err := launcher.Find(w.b.Context(), w.site.Data)
		w.found = found
		return err == nil && !found.Closing
	})
}

// awaitExit is for an engine that has been told to stop.
func (w *world) awaitExit() {
	w.earlier += w.engine.ProcessorTime()
	w.engine = nil
}

// discard frees the machine for the next world, long before the benchmark ends.
func (w *world) discard() {
	if w.hub != nil {
		w.hub.close()
	}
	w.engine.Signal(syscall.SIGTERM)
	w.awaitExit()
	_, err := w.site.Launcher.Stop(w.b.Context())
	testbed.Must(w.b, err)
	w.site.AwaitNoProcess()
	testbed.Must(w.b, os.RemoveAll(string(w.site.Data)))
}

func (w *world) beginRound() {
	w.rounds++
	w.values["new"] = fmt.Sprint("new", w.rounds)
}

// measure includes what a step leaves the engine to do after its reply.
func (w *world) measure(s step) time.Duration {
	spent := w.engineTime
	if s.onAgent {
		spent = w.agentTime
	}
	before := spent()
	s.do(w)
	return spent() - before
}

func (w *world) engineTime() time.Duration {
	if w.engine == nil {
		return w.earlier
	}
	return w.earlier + w.timeAtRest(w.engine.PID())
}

func (w *world) agentTime() time.Duration {
	pid, _ := w.site.Data.Holder(datadir.Agent)
	return w.timeAtRest(pid)
}

// timeAtRest waits until a process is idle, because the kernel books a running thread's time only at its ticks.
// The clock, which counts nanoseconds, is the one that clock_getcpuclockid(3) gives on Linux.
func (w *world) timeAtRest(pid int) time.Duration {
	for idleLooks := 0; idleLooks < 2; {
		time.Sleep(200 * time.Microsecond)
		idleLooks++
		if isBusy(pid) {
			idleLooks = 0
			time.Sleep(time.Millisecond)
		}
	}
	var spent unix.Timespec
	testbed.Must(w.b, unix.ClockGettime(int32(^pid<<3|2), &spent)) //nolint:gosec // A process id has at most 22 bits.
	return time.Duration(spent.Nano())
}

// isBusy reports whether any thread runs, or waits for a processor or for the disk.
func isBusy(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread) // It may have ended.
		if bytes.Contains(stat, []byte(") R ")) || bytes.Contains(stat, []byte(") D ")) {
			return true
		}
	}
	return false
}

// await asks less and less often, so that asking adds next to nothing to a long piece of work.
func (w *world) await(what string, holds func() bool) {
	for began := time.Now(); !holds(); time.Sleep(time.Millisecond + time.Since(began)/4) {
		if time.Since(began) > waitTimeout {
			w.b.Fatalf("gave up waiting until %s", what)
		}
	}
}
