package agent_test

import (
	"os"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	longGrace = wire.Duration(time.Hour)
	// deaf notes each SIGTERM, and goes on.
	deaf = `trap 'echo term' TERM; echo $$ > pid; while :; do sleep 0.01; done`
)

func withLongGrace(run *agentwire.Run) { run.KillGrace = longGrace }

func TestEveryProcessGetsItsGraceEvenIfTheProgramEndsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	run := r.start("j/t", `
		cat > child <<-'EOF'
			trap 'until [ -e go ]; do sleep 0.01; done; echo saved; exit' TERM; echo $$ > $1; while :; do sleep 0.01; done
		EOF
		bash child inside & setsid bash child daemon & setsid env -i bash child unmarked &
		trap 'exit 0' TERM; echo $$ > leader; wait`, withLongGrace)
	for _, name := range []string{"inside", "daemon", "unmarked", "leader"} {
		r.pidIn("j/t", name)
	}
	r.send(agentwire.Command{Stop: run})
	r.awaitDeath(r.pidIn("j/t", "leader"))
	testbed.Must(t, os.WriteFile(r.path(taskDir("j/t")+"/wd/go"), nil, 0o600))
	if result := r.result(run); !result.Stopped || string(result.Output.Stdout.Data) != "saved\nsaved\nsaved\n" {
		t.Errorf("got %+v, and %q", result, result.Output.Stdout.Data)
	}
}

func TestWhatIgnoresSIGTERMIsKilledAfterTheGraceThatCameWithTheStop(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	run := r.start("j/t", `setsid env -i bash -c 'trap "" TERM; echo $$ > pid; exec sleep 600' & wait`, withLongGrace)
	pid := r.pidIn("j/t", "pid")
	r.send(agentwire.Command{Stop: run, KillGrace: new(wire.Duration(50 * time.Millisecond))})
	if result := r.result(run); !result.Stopped || result.Signal != "SIGTERM" || alive(pid) {
		t.Errorf("got %+v", result)
	}
}

func TestAGraceIsCutShortBy(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]agentwire.Command{
		"a stop with none": {Stop: 1, KillGrace: new(wire.Duration(0))},
		"a staged crash":   {Impair: &agentwire.Impair{Nodes: map[string]wire.Impairment{rigNode: wire.Crash}}},
		"a reboot":         {StartNode: &agentwire.StartNode{Node: rigNode, Boot: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			run := r.start("j/t", deaf, withLongGrace)
			pid := r.pidIn("j/t", "pid")
			r.send(agentwire.Command{Stop: run}, agentwire.Command{Stop: run, KillGrace: new(longGrace)})
			testbed.Eventually(t, "it has had SIGTERM", func() bool { return r.stdoutOf("j/t") != "" })
			r.send(command)
			r.awaitDeath(pid)
			if got := r.stdoutOf("j/t"); got != "term\n" {
				t.Errorf("it printed %q", got)
			}
		})
	}
}

func TestNoSIGTERMComesWithoutAGraceOrInAStagedCrash(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	plain := r.start("j/plain", deaf)
	r.start("j/crashed", deaf, withLongGrace)
	r.pidIn("j/plain", "pid")
	pid := r.pidIn("j/crashed", "pid")
	r.send(agentwire.Command{Stop: plain})
	r.result(plain)
	r.send(agentwire.Command{Impair: &agentwire.Impair{Nodes: map[string]wire.Impairment{rigNode: wire.Crash}}})
	r.awaitDeath(pid)
	if got := r.stdoutOf("j/plain") + r.stdoutOf("j/crashed"); got != "" {
		t.Errorf("they printed %q", got)
	}
}

func TestOnlyASignalThatEndedTheProgramItselfIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for script, want := range map[string]string{`kill -KILL $$`: "SIGKILL", `bash -c 'kill -KILL $$'; exit`: "", `exit 137`: ""} {
		if result := r.complete("j/t", script); result.ExitCode != 137 || result.Signal != want || result.Stopped {
			t.Errorf("%s gives %+v", script, result)
		}
	}
}
