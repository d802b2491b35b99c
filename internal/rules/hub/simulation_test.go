package hub_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// TestMain makes the simulation the same on every run, unless flags say otherwise, as in "make soak".
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.steps": "100", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestSimulatedFailuresLoseNoMessageAndRepeatNoEffect(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		t.Repeat(map[string]func(*rapid.T){"step": s.step, "": s.check})
		s.finishAllWork()
		s.checkOutcomes()
	})
}

// simulatedPrograms give the sum from 1 to their input too, but only if the hub keeps its promises.
var simulatedPrograms = map[string]program{
	// loop takes an event in each execution, and leaves work behind under the ids that the next one uses.
	"loop": func(r *replay) any {
		var last, taken int
		_, _ = fmt.Sscan(r.input, &last, &taken) // The first execution has taken none.
		if taken == last {
			return last * (last + 1) / 2
		}
		if taken%2 == 0 {
			r.activity("echo", "stray")
			r.timer(time.Second)
		} else if r.activity("echo", taken).await() != fmt.Sprint(taken) {
			r.throw("StrayResult")
		}
		if number(r.event()) != taken+1 {
			r.throw("EventOutOfOrder")
		}
		return r.continueAsNew(fmt.Sprint(last, taken+1))
	},
	"tally": func(r *replay) any {
		r.sum(func(i int) int { r.signal("@tally@"+r.id, "add", i); return 0 })
		return r.call("@tally@"+r.id, "get", "").await()
	},
	// guard reads back what it wrote under a lock, which it does not release the last time.
	"guard": func(r *replay) any {
		return r.sum(func(i int) int {
			entities := [][]string{{right}, {left, right}, {left}}[i%3]
			release, entity := r.lock(entities...), entities[len(entities)-1]
			r.call(entity, "set", r.id).await()
			r.activity("echo", "").await()
			if r.call(entity, "get", "").await() != r.id {
				r.throw("Intruder")
			}
			if i < number(r.input) {
				release()
			}
			return i
		})
	},
}

// simulation does random things to a world, while its commits and work items are at random points on their way.
type simulation struct {
	*world
	random *rapid.T
	ledger
	names int
}

func newSimulation(t *rapid.T) *simulation {
	s := &simulation{random: t}
	name := pick(s, "profile", wire.AzureStorage, wire.Netherite, wire.MSSQL)
	options := []option{
		profile(name), limits(s.number("orchestrators", 1, 4), s.number("activities", 1, 4)), batchSize(s.number("batch", 1, 4)), timeout(24 * time.Hour),
	}
	if name != wire.MSSQL {
		options = append(options, partitions(s.number("partitions", 1, 4)), cached(pick(s, "cache", true, false)))
	}
	if pick(s, "managed", false, true) {
		options = append(options, managed(0, 3))
	}
	s.world = newWorld(t, options...)
	s.onDelivery, s.host.holds = s.checkDelivery, stuck
	maps.Copy(s.programs, simulatedPrograms)
	s.connectWorker()
	return s
}

func (s *simulation) number(label string, least, most int) int {
	return rapid.IntRange(least, most).Draw(s.random, label)
}

func pick[T any](s *simulation, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(s.random, label)
}

func (s *simulation) newName() string {
	s.names++
	return fmt.Sprint("n", s.names)
}

// try accepts the refusals that a call may meet through no fault of its own.
func (s *simulation) try(err error) {
	s.t.Helper()
	if err != nil && !wire.HasCode(err, wire.OperationInvalidForCurrentState, wire.InstanceNotFound) {
		s.t.Fatalf("refused: %v", err)
	}
}

var actions = map[string]func(*simulation){
	"start": (*simulation).startInstance, "signal": (*simulation).sendSignal, "operate": (*simulation).operate, "wait": (*simulation).wait,
	"answer": (*simulation).answerSome, "misbehave": (*simulation).misbehave, "kill": (*simulation).kill,
	"connect": (*simulation).connectWorker, "disconnect": (*simulation).disconnectWorker,
}

// mix lists an action twice to make it twice as likely. Rapid also favours the first few.
var mix = strings.Fields("answer start operate answer signal wait misbehave answer disconnect connect kill operate answer")

func (s *simulation) step(*rapid.T) {
	actions[pick(s, "do", mix...)](s)
	s.settle()
	switch pick(s, "progress", "all", "commit", "none", "begin a write", "end a write", "all") {
	case "all":
		s.sync()
	case "commit":
		s.commit()
	case "begin a write":
		s.beginCommit()
	case "end a write":
		s.finishCommit()
	}
}

// delay is mostly none.
func (s *simulation) delay() *timestamppb.Timestamp {
	return timestamppb.New(s.now.Add(pick(s, "delay", 0, 0, 0, 2*time.Second)))
}

func (s *simulation) startInstance() {
	c := call{
		kind: "start", id: s.newName(), program: pick(s, "program", "guard", "loop", "tree", "fan", "tally", "guard", "nap", "chain", "listen"),
		n: s.number("size", 1, 4),
	}
	start := request(c.id, c.program, c.n)
	start.ScheduledStart = s.delay()
	s.equal("starting", errorOf(s.Start(start)), nil)
	s.note(c)
	s.failures += pick(s, "failures", 0, 1)
}

// sendSignal may repeat an earlier one, as a client does that has had no answer.
func (s *simulation) sendSignal() {
	c := call{kind: "signal", id: s.newName(), n: s.number("amount", 1, 1000)}
	switch pick(s, "which", "new", "intruding", "repeated") {
	case "intruding":
		s.try(s.Signal(&dt.SignalRequest{InstanceId: pick(s, "entity", left, right), Name: "set", Input: payload("intruder")}))
		return
	case "repeated":
		c = pick(s, "signal", append(slices.Clone(s.signals), c)...)
	}
	s.equal("signalling", s.Signal(&dt.SignalRequest{
		InstanceId: counter, Name: "add", Input: payload(c.n), RequestId: c.id, ScheduledTime: s.delay(),
	}), nil)
	s.signals = append(s.signals, c)
	s.note(c)
}

func (s *simulation) raiseNext(id string) {
	s.equal("raising", s.RaiseEvent(&dt.EventSent{InstanceId: id, Name: "event", Input: payload(len(s.callsOf("raise", id)) + 1)}), nil)
	s.note(call{kind: "raise", id: id})
}

func (s *simulation) operate() {
	starts := slices.DeleteFunc(s.callsOf("start", ""), func(c call) bool { return s.instance(c.id).Status == dt.Status_COMPLETED })
	if len(starts) == 0 {
		return
	}
	slices.Reverse(starts)
	id := pick(s, "instance", starts...).id
	switch pick(s, "operation", "raise", "raise", "resume", "suspend", "rewind", "terminate", "terminate a child") {
	case "raise":
		s.raiseNext(id)
	case "resume":
		s.try(s.SetSuspended(id, false))
	case "suspend":
		s.try(s.SetSuspended(id, true))
	case "rewind":
		if strings.HasPrefix(s.outcome(id), "FAILED") {
			s.checkFailure(id)
		}
		s.try(s.rewind(id))
	case "terminate":
		if s.instance(id).Completed == nil {
			s.note(call{kind: "terminate", id: id})
		}
		s.try(s.Terminate(&dt.TerminateRequest{InstanceId: id, Output: payload("stop"), Recursive: pick(s, "recursive", true, false)}))
	case "terminate a child":
		s.try(s.Terminate(&dt.TerminateRequest{InstanceId: id + "/", Recursive: pick(s, "recursive", true, false)}))
	}
}

func (s *simulation) wait() {
	s.pass(pick(s, "span", time.Second, disconnectGrace, moment, 31*time.Second))
}

// holder picks a worker that holds something, be it one whose stream has ended. It is nil if there is none.
func (s *simulation) holder() *worker {
	holders := slices.DeleteFunc(slices.Concat(s.workers, s.departed), func(k *worker) bool { return len(k.held) == 0 })
	if len(holders) == 0 {
		return nil
	}
	return holders[s.number("worker", 0, len(holders)-1)]
}

func (s *simulation) takeItem(k *worker) *dt.WorkItem {
	return k.drop(k.held[s.number("item", 0, len(k.held)-1)])
}

func (s *simulation) answerSome() {
	for range s.number("answers", 1, 5) {
		if k := s.holder(); k != nil {
			item := s.takeItem(k)
			s.answered = append(s.answered, item)
			s.report(item)
		}
		if pick(s, "commit", true, false) {
			s.commit()
		}
	}
}

func (s *simulation) misbehave() {
	if k := s.holder(); k != nil && pick(s, "hand back", true, false) {
		if item := s.takeItem(k); item.GetEntityBatch() != nil {
			s.CompleteEntityBatch(&dt.EntityResult{Token: item.Token, Failure: &dt.Failure{ErrorType: "FactoryThrew"}})
		} else {
			s.Abandon(item.Token)
		}
	} else if len(s.answered) > 0 {
		s.report(s.answered[len(s.answered)-s.number("how far back", 1, len(s.answered))])
	}
}

func (s *simulation) connectWorker() {
	if len(s.workers) < 4 {
		s.open(nil, 0, []func(*dt.WorkItem) bool{stuck, slowActivities, slowEntities, prompt}[s.number("pace", 0, 3)])
	}
}

func (s *simulation) disconnectWorker() {
	if len(s.workers) > 0 {
		k := s.workers[s.number("worker", 0, len(s.workers)-1)]
		k.disconnect()
		k.protectedUntil, s.departed = s.now.Add(disconnectGrace), append(s.departed, k)
	}
}

func (s *simulation) kill() {
	s.departed = append(s.departed, s.workers...)
	for _, k := range s.departed {
		k.protectedUntil = time.Time{}
	}
	s.calls = slices.DeleteFunc(s.calls, func(c call) bool { return c.commit > s.written })
	s.now = s.now.Add(pick(s, "downtime", 0, 5*time.Second))
	s.killEngine()
	s.wantRecordsAgree()
	if pick(s, "reconnect", true, false) {
		s.connectWorker()
	}
}

// finishAllWork gives each instance what it waits for. A hub with managed workers has to find its own.
func (s *simulation) finishAllWork() {
	s.failures, s.host.holds = 0, prompt
	for _, k := range slices.Clone(s.workers) {
		k.holds = prompt
		if k.run == 0 && s.spec.Workers != nil {
			k.disconnect()
		}
	}
	if s.spec.Workers == nil {
		s.open(nil, 0, prompt)
	}
	for _, c := range s.callsOf("start", "") {
		for s.try(s.SetSuspended(c.id, false)); len(s.callsOf("raise", c.id)) < c.n; {
			s.raiseNext(c.id)
		}
	}
	// A rewound tree may fail once more, if it meets a grandchild that has failed or still runs.
	for failed, rounds := true, 0; failed && rounds < 5; rounds++ {
		s.pass(time.Minute)
		failed = false
		for _, c := range s.callsOf("start", "") {
			if strings.HasPrefix(s.outcome(c.id), "FAILED") {
				s.checkFailure(c.id)
				s.try(s.rewind(c.id))
				failed = true
			}
		}
	}
	s.pass(time.Minute)
}
