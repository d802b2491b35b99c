package batch_test

import (
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

var joinToken = wire.NewJoinToken(location, "secret")

// lab is a world whose region is on joined machines.
type lab struct {
	*world
	machines []*modelMachine
}

// modelMachine does what "batchhub join" does around its agent.
type modelMachine struct {
	*modelAgent
	id, credential      string
	offer               wire.MachineOffer
	inbox               []agentwire.Command
	leaving, canUpgrade bool
}

func newLab(t tester) *lab {
	t.Helper()
	l := &lab{world: newWorld(t)}
	l.declare(catalog.Declaration{Fleet: wire.Fleet{Machines: &wire.Machines{JoinToken: joinToken}}})
	l.afterWrite = func(changes *batch.Changes) {
		for _, command := range changes.Commands {
			for _, m := range l.machines {
				if m.connected && m.session == command.Session {
					m.inbox = append(m.inbox, command.Command)
				}
			}
		}
	}
	return l
}

// offerOf has room for so many nodes of vmSize.
func offerOf(name, zone string, nodes int) wire.MachineOffer {
	return wire.MachineOffer{Name: name, Zone: zone, Cores: 2 * nodes, Memory: wire.Size(8*nodes) * gib}
}

func credentialOf(name string) string {
	return wire.MachineTokenPrefix + name + strings.Repeat("x", 26)
}

func (l *lab) join(offer wire.MachineOffer) *modelMachine {
	l.t.Helper()
	name := offer.Name + strings.Repeat("'", len(l.machines))
	m := &modelMachine{modelAgent: newModelAgent(name), offer: offer, credential: credentialOf(name)}
	l.must(l.JoinMachine(joinToken, wire.MachineJoin{MachineOffer: offer, Token: m.credential}))
	m.id = get(l.NodeScope(m.credential)).Host
	l.machines = append(l.machines, m)
	l.must(l.dial(m))
	return m
}

func (l *lab) checkIn(m *modelMachine) error {
	return errorOf(l.CheckIn(m.id, wire.MachineCheckIn{MachineOffer: m.offer, Session: m.session, Leaving: m.leaving, CanUpgrade: m.canUpgrade}))
}

func (l *lab) dial(m *modelMachine) error {
	if err := l.checkIn(m); err != nil {
		return err
	}
	m.cut()
	hello := m.hello()
	hello.Host, hello.Address = m.id, "192.0.2.1"
	l.Attach(hello)
	return nil
}

// cut loses the messages that are on their way, and the engine has yet to notice.
func (m *modelMachine) cut() {
	m.inbox = nil
	m.loseConnection()
}

// crash ends a machine's processes without a word. Its next agent has yet to connect.
func (m *modelMachine) crash() {
	m.cut()
	m.modelAgent, m.leaving, m.canUpgrade = m.successor(), false, false
}

// stop ends a machine's agent, and the engine sees its connection close.
func (l *lab) stop(m *modelMachine) {
	m.crash()
	l.Detach(m.id)
}

func (l *lab) must(err error) {
	l.t.Helper()
	l.world.must(err)
	l.sync()
}

// sync exchanges messages with every machine, and hangs up on the silent ones as the fleet does.
func (l *lab) sync() {
	l.t.Helper()
	for range 1000 {
		for _, host := range l.MachineDemand().Hung {
			l.Detach(host)
		}
		l.world.sync()
		quiet := true
		for _, m := range l.machines {
			for _, command := range m.inbox {
				m.handle(command)
			}
			m.inbox = nil
			m.work(l.now)
			for _, report := range m.outbox {
				l.Report(m.id, report)
				quiet = false
			}
			m.outbox = nil
		}
		if quiet {
			return
		}
	}
	l.t.Fatalf("the engine and the machines never fall silent")
}

func (l *lab) pass(span time.Duration) {
	l.t.Helper()
	for end := l.now.Add(span); l.now.Before(end); l.sync() {
		l.now = l.now.Add(heartbeatTimeout / 4)
	}
}

// killEngine starts another. The machines have yet to connect.
func (l *lab) killEngine() {
	l.t.Helper()
	for _, m := range l.machines {
		m.cut()
	}
	l.world.killEngine()
}

// work adds thePool, and theJob with a task for each word of tasks.
func (l *lab) work(nodes int, tasks string, options ...func(*wire.PoolSpec)) {
	l.t.Helper()
	l.addPool(thePool.Name, nodes, options...)
	l.addJob(theJob.Name, thePool.Name)
	for name := range strings.FieldsSeq(tasks) {
		l.addTask(name)
	}
	l.sync()
}

// finish ends the oldest process on a machine.
func (l *lab) finish(m *modelMachine, exitCode int) {
	l.t.Helper()
	m.end(m.alive()[0], agentwire.RunResult{ExitCode: exitCode})
	l.sync()
}

func (l *lab) wantPlaces(machines string) {
	l.t.Helper()
	l.wantOfNodes("machines", func(n wire.Node) string { return n.Extra.Machine }, machines)
}

// wantMachines takes words such as "one:ready".
func (l *lab) wantMachines(want string) {
	l.t.Helper()
	var got []string
	for _, m := range l.Machines() {
		got = append(got, m.Name+":"+string(m.State))
	}
	l.equal("machines", strings.Join(got, " "), want)
}

func (l *lab) wantShortage(phrase string) {
	l.t.Helper()
	errs := l.pool().ResizeErrors
	l.equal("resize errors", len(errs), 1)
	l.contains(errs[0].Message, phrase)
}
