package testbed

import (
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// NewLab puts West Europe on joined machines, and gives its join token. Its nodes are not taken for lost, however busy the tests' machine is.
func (s *Site) NewLab() string {
	s.tb.Helper()
	lab := catalog.Declaration{Name: "westeurope", HeartbeatTimeout: new(wire.Duration(waitTimeout + time.Minute))}
	lab.Machines = &wire.Machines{}
	Must(s.tb, s.AddRegion(s.tb.Context(), lab))
	declared, err := s.Region(s.tb.Context(), lab.Name)
	Must(s.tb, err)
	return declared.Machines.JoinToken
}

// Machine is a folder from which "batchhub join" runs.
type Machine struct {
	// Process is the last that Join started.
	*Process
	tb        testing.TB
	Name, Dir string
	// Args follow "join", and Wrapper comes before the program.
	Args, Wrapper []string
}

// NewMachine has room for four nodes of PoolSpec's size, unless flags say otherwise. It has yet to Join.
func NewMachine(tb testing.TB, name, urls string, flags ...string) *Machine {
	tb.Helper()
	m := &Machine{tb: tb, Name: name, Dir: filepath.Join(TempDir(tb), "machine")}
	m.Args = append([]string{urls, "--name", name, "--dir", m.Dir, "--zone", "1", "--cores", "8", "--memory", "32GiB"}, flags...)
	return m
}

// Join starts the machine's agent, with a join token unless that is empty. It leaves when the test ends.
func (m *Machine) Join(token string, flags ...string) *Process {
	m.tb.Helper()
	command := slices.Concat(m.Wrapper, []string{Binary(m.tb), "join"}, m.Args, flags)
	p := Start(m.tb, "/", []string{"BATCHHUB_JOIN_TOKEN=" + token}, command[0], command[1:]...)
	m.Process = p
	m.tb.Cleanup(func() {
		// Two kinds of signal, since two of a kind may arrive as one. A kill would leave the guard at work in a folder that is being removed.
		if !p.Ended() {
			_, _ = p.command.Process.Signal(syscall.SIGINT), p.command.Process.Signal(syscall.SIGTERM)
			p.Wait()
		}
		if m.tb.Failed() {
			m.tb.Logf("machine %s printed:\n%s", m.Name, p.Output())
		}
	})
	return p
}

// AwaitMachine waits until a machine is in a state.
func (s *Site) AwaitMachine(name string, state wire.MachineState) (found wire.JoinedMachine) {
	s.tb.Helper()
	Eventually(s.tb, "machine "+name+" is "+string(state), func() bool {
		machines, err := s.Machines(s.tb.Context())
		Must(s.tb, err)
		i := slices.IndexFunc(machines, func(m wire.JoinedMachine) bool { return m.Name == name && m.State == state })
		if i >= 0 {
			found = machines[i]
		}
		return i >= 0
	})
	return found
}
