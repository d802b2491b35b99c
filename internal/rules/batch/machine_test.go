package batch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

func TestAPoolSaysWhatItsMachinesAreShortOfUntilOneJoinsThatHasIt(t *testing.T) {
	l := newLab(t)
	l.work(2, "a b")
	l.wantShortage("No machine has joined region eastus")
	l.join(wire.MachineOffer{Name: "small", Zone: "1", Cores: 1, Memory: 7 * gib})
	l.wantShortage("which takes 2 cores, 8GiB of memory: small is short of 1 core and 1.0 GiB of memory.")
	l.join(offerOf("one", "2", 1))
	l.wantShortage("one is short of 2 cores and 8.0 GiB of memory")
	l.wantTasks("a:running b:active")
	l.join(offerOf("two", "3", 1))
	l.wantSize(thePool, 2)
	l.wantPlaces("one two")
	l.wantTasks("a:running b:running")
	l.equal("an agent on the engine's machine is wanted", l.WantsAgent() || len(l.agent.nodes) > 0, false)
}

func TestNodesAreSpreadOverZonesAndThenOverMachines(t *testing.T) {
	type placement struct {
		options []func(*wire.PoolSpec)
		want    string
	}
	each(t, map[string]placement{
		"zonal":    {[]func(*wire.PoolSpec){zonal}, "one big one other big"},
		"regional": {nil, "big other big other big"},
	}, func(t *testing.T, c placement) {
		l := newLab(t)
		l.join(offerOf("one", "1", 2))
		l.join(offerOf("other", "2", 2))
		l.join(offerOf("big", "2", 3))
		l.work(5, "", c.options...)
		l.wantPlaces(c.want)
	})
}

func TestGPUsAreLeftToTheNodesThatNeedThemAndNumberedByMachine(t *testing.T) {
	l := newLab(t)
	region := get(l.Region(location))
	region.VMSizes = sizes{vmSize: {}, "gpu": {Cores: new(1), GPUs: new(1)}}
	l.declare(region)
	withGPUs := offerOf("gpus", "1", 8)
	withGPUs.GPUs = 2
	gpus := l.join(withGPUs)
	l.join(offerOf("plain", "1", 2))
	l.addPool("cpu", 2)
	l.work(3, "", func(spec *wire.PoolSpec) { spec.VMSize = "gpu" })
	l.wantShortage("gpus is short of 1 GPU")
	l.equal("nodes on the machine with GPUs", l.Machines()[0].Nodes, 2)
	l.addTask("a", asks(wire.Resources{GPUs: 1}))
	l.addTask("b", asks(wire.Resources{GPUs: 1}))
	l.sync()
	runs := gpus.alive()
	l.equal("devices", runs[0].variable("CUDA_VISIBLE_DEVICES")+runs[1].variable("CUDA_VISIBLE_DEVICES"), "01")
}

func TestAMachineThatIsCutOffLosesItsTasksToAnotherAndItsLateResultsCountForNothing(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 1))
	l.work(1, "a")
	two := l.join(offerOf("two", "2", 1))
	one.cut()
	l.finish(one, 7)
	l.pass(untilLost + untilReplaced + heartbeatTimeout)
	l.wantMachines("one:offline two:ready")
	l.wantPlaces("two")

	l.must(l.dial(one))
	l.wantMachines("one:ready two:ready")
	l.equal("what is left on it", len(one.nodes)+len(one.runs), 0)
	l.finish(two, 0)
	l.wantTasks("a:success")
	l.wantTries("a", 0, 1)
}

func TestALostNodeWaitsForItsMachineWhileNoOtherHasRoom(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 1))
	l.work(1, "a")
	node := l.nodeOf("a")
	one.crash()
	l.refused(l.dial(one), wire.MachineConnected) // It could as well be a copy of the machine.
	l.pass(untilLost + 2*untilReplaced)
	l.wantNodes("unusable")
	l.must(l.dial(one))
	l.wantTasks("a:running")
	l.equal("its node", l.nodeOf("a"), node)
}

func TestTasksOnMachinesRunOnThroughAnEngineThatStopsOrIsKilled(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 1))
	l.work(1, "a")
	l.Suspend()
	l.sync()
	l.equal("local tasks have ended", l.NoLocalTasks(), true)
	l.killEngine()
	l.wantMachines("one:offline")
	l.must(l.dial(one))
	l.finish(one, 0)
	l.wantTasks("a:success")
	l.wantTries("a", 0, 0)
}

func TestAMachineThatLeavesFinishesItsTasksAndIsThenDismissed(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 2))
	l.work(2, "a")
	l.join(offerOf("two", "1", 2))
	one.leaving = true
	l.must(l.checkIn(one))
	l.wantMachines("one:draining two:ready")
	l.must(l.resize(thePool, 2, wire.DeallocateRequeue))
	l.must(l.StopResize(thePool))
	l.killEngine()
	for _, m := range l.machines {
		l.must(l.dial(m))
	}
	l.wantNodes("leavingpool idle")
	l.equal("dismissed", one.exited, false)

	l.finish(one, 0)
	l.wantTries("a", 0, 0)
	l.wantPlaces("two two")
	l.equal("dismissed", one.exited, true)
	l.stop(one)
	l.must(l.dial(one))
	l.wantMachines("one:ready two:ready")
}

func TestTheTasksOfAMachineThatLeftAtOnceRunElsewhereWithoutAWait(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 1))
	l.work(1, "a")
	l.join(offerOf("two", "1", 1))
	session := one.session
	l.stop(one)
	l.must(errorOf(l.CheckIn(one.id, wire.MachineCheckIn{MachineOffer: one.offer, Session: session, Left: true})))
	l.wantPlaces("two")
	l.wantTasks("a:running")
	l.wantTries("a", 0, 1)
}

func TestADrainedMachineGetsNoNodeUntilItIsResumedEvenAfterAReboot(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 1))
	l.work(1, "a b")
	l.must(l.DrainMachine("ONE", true))
	l.finish(one, 0)
	l.wantTasks("a:success b:active")
	l.equal("dismissed", one.exited, false)
	l.stop(one)
	l.killEngine()
	l.must(l.dial(one))
	l.wantShortage("one is drained")
	l.must(l.DrainMachine(one.id, false))
	l.wantTasks("b:running")
}

func TestADrainRestartsAJobManagerElsewhereAndTheQueueIsNotTakenForStalled(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 1))
	l.addPool(thePool.Name, 1, slots(2))
	l.addJob(theJob.Name, thePool.Name, func(spec *wire.JobSpec) {
		spec.JobManagerTask = &wire.JobManagerTask{ID: "manager", Program: wire.Program{CommandLine: "work"}, RunExclusive: new(false)}
	})
	l.sync()
	l.addTask("a")
	l.addTask("b")
	l.join(offerOf("two", "1", 1))
	l.must(l.DrainMachine("one", true))
	l.wantWait("b", wire.WaitNoUsableNode, wire.Moving, "are leaving")
	l.finish(one, 0)
	l.wantPlaces("two")
	l.wantTasks("manager:running a:success b:running")
}

func TestAnEngineThatHasStartedWaitsForItsMachinesBeforeItPlacesNodes(t *testing.T) {
	l := newLab(t)
	one, two := l.join(offerOf("one", "1", 3)), l.join(offerOf("two", "2", 3))
	l.join(offerOf("gone", "3", 3))
	l.killEngine()
	l.must(l.dial(one))
	l.work(2, "", zonal)
	l.wantShortage("has just started")
	l.must(l.dial(two))
	l.pass(heartbeatTimeout / 2)
	l.wantPlaces("one two")
}

func TestMachinesThatCouldNotReplaceALostZoneAreAFinding(t *testing.T) {
	l := newLab(t)
	found := func() bool {
		return slices.ContainsFunc(get(l.Findings(accountID)), func(f wire.Finding) bool { return strings.Contains(f.Message, "the machines of eastus") })
	}
	l.join(offerOf("one", "1", 4))
	l.join(offerOf("two", "2", 1))
	l.work(2, "", zonal)
	l.equal("with room for one node outside zone 1", found(), true)
	l.join(offerOf("three", "3", 1))
	l.equal("with room for both", found(), false)
}

func TestANodesAddressIsOneAtWhichOtherMachinesReachIt(t *testing.T) {
	l := newLab(t)
	named := offerOf("named", "2", 1)
	named.Host = "two.example"
	l.join(offerOf("plain", "1", 1))
	l.join(named)
	own := l.join(offerOf("own", "3", 1))
	hello := own.hello()
	hello.Host, hello.Address = own.id, "127.0.1.1"
	l.Attach(hello)
	l.work(3, "", zonal)
	l.wantOfNodes("addresses", func(n wire.Node) string { return n.IPAddress }, "192.0.2.1 two.example engine")
}

func TestARemovedMachineLosesItsCredentialAndItsTasks(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 1))
	l.work(1, "a")
	two := l.join(offerOf("two", "1", 1))
	l.equal("accounts of a machine with a node", get(l.NodeScope(one.credential)).Accounts, map[wire.AccountID]bool{accountID: true})
	l.equal("accounts of one without", len(get(l.NodeScope(two.credential)).Accounts), 0)
	l.must(l.RemoveMachine("one"))
	l.equal("dismissed, with nothing left", one.exited && len(one.alive()) == 0, true)
	l.wantPlaces("two")
	l.wantTries("a", 0, 1)
	l.killEngine()
	l.refused(errorOf(l.NodeScope(one.credential)), wire.AuthenticationFailed)
	l.refused(l.RemoveMachine("one"), wire.MachineNotFound)
}

func TestAMachineIsDismissedForAnUpgradeOnlyOnceItHasTheProgramAndIsIdle(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 1))
	one.protocol--
	l.must(l.dial(one))
	l.equal("dismissed without the program", one.exited, false)
	l.work(1, "a")
	one.canUpgrade = true
	l.must(l.checkIn(one))
	l.equal("dismissed while busy", one.exited, false)
	l.finish(one, 0)
	l.equal("dismissed", one.exited, true)
	l.addTask("b")
	l.sync()
	l.stop(one)
	l.must(l.dial(one))
	l.equal("its successor is dismissed", one.exited, false)
	l.wantTasks("b:running")
	l.wantTries("b", 0, 0)
}

func TestAMachineThatComesBackSmallerOrInAnotherZoneKeepsOnlyTheNodesThatFit(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 3))
	l.work(3, "a b c")
	l.stop(one)
	one.offer = offerOf("one", "1", 2)
	l.must(l.dial(one))
	l.wantSize(thePool, 2, wire.AllocationFailed)
	l.stop(one)
	one.offer.Zone = "2"
	l.must(l.dial(one))
	l.wantZones("2 2")
}

func TestAStagedZoneOutageMovesNodesToTheMachinesOfOtherZones(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 2))
	l.work(1, "a")
	l.join(offerOf("two", "2", 1))
	l.stage(wire.FaultSpec{Kind: wire.ZoneFault, Zone: "1"})
	l.pass(untilLost + untilReplaced + heartbeatTimeout)
	l.equal("processes in the zone", len(one.alive()), 0)
	l.wantPlaces("two")
	l.must(l.resize(thePool, 2, wire.DeallocateRequeue))
	l.wantShortage(`one is in zone "1", which is down`)
}

func TestAJoinIsRefusedWithItsCause(t *testing.T) {
	l := newLab(t)
	join := func(token string, change func(*wire.MachineJoin)) error {
		request := wire.MachineJoin{MachineOffer: offerOf("one", "1", 1), Token: credentialOf("one")}
		change(&request)
		return l.JoinMachine(token, request)
	}
	for _, token := range []string{"", joinToken + "x", wire.NewJoinToken("westeurope", "secret")} {
		l.refused(join(token, func(*wire.MachineJoin) {}), wire.AuthenticationFailed)
	}
	l.invalid(join(joinToken, func(j *wire.MachineJoin) { j.Platform = "linux/riscv64" }), "platform", "the same system and architecture")
	l.invalid(join(joinToken, func(j *wire.MachineJoin) { j.Zone = "4" }), "zone", "one of: 1, 2, 3")
	l.invalid(join(joinToken, func(j *wire.MachineJoin) { j.Zone = "" }), "zone", "with --zone")
	l.invalid(join(joinToken, func(j *wire.MachineJoin) { j.Host = "lab:22" }), "host", "with no port")
	l.invalid(join(joinToken, func(j *wire.MachineJoin) { j.Cores = 0 }), "cores", "out of range")
	l.invalid(join(joinToken, func(j *wire.MachineJoin) { j.Name = "a\tb" }), "name", "not a valid name")
	l.invalid(join(joinToken, func(j *wire.MachineJoin) { j.Token = wire.MachineTokenPrefix + "short" }), "token", "26 random")

	for i := range 256 {
		for range 2 { // A repeated call adds nothing.
			l.must(join(joinToken, func(j *wire.MachineJoin) { j.Name, j.Token = fmt.Sprint("m", i/2), credentialOf(fmt.Sprint(i)) }))
		}
	}
	l.equal("the name of a namesake", l.Machines()[1].Name, "m0-2")
	l.refused(join(joinToken, func(*wire.MachineJoin) {}), wire.OperationInvalidForCurrentState)
}

func TestAJoinTokenChangesOnlyWithItsVersionAndMachinesStayUntilTheirRegionGoes(t *testing.T) {
	l := newLab(t)
	one := l.join(offerOf("one", "1", 1))
	l.work(1, "a")
	next := wire.NewJoinToken(location, "next")
	l.declare(catalog.Declaration{Fleet: wire.Fleet{Machines: &wire.Machines{JoinToken: next}}})
	l.equal("the token after an update", get(l.Region(location)).Machines.JoinToken, joinToken)
	l.declare(catalog.Declaration{Fleet: wire.Fleet{Machines: &wire.Machines{JoinToken: next, JoinTokenVersion: 1}}})
	l.refused(errorOf(l.JoinScope(joinToken)), wire.AuthenticationFailed)
	l.equal("the new token's region", get(l.JoinScope(next)), location)
	l.must(l.dial(one))
	l.wantTries("a", 0, 0)

	l.must(l.DeleteRegion(location))
	l.wantMachines("")
	l.equal("the host of its task", l.HostOf(l.nodeOf("a")), batch.LocalHost)
}

func TestAnEngineIsNotIdleWhileMachinesCouldJoinIt(t *testing.T) {
	l := newLab(t)
	l.must(l.DeleteAccount(accountID))
	l.equal("idle with the region", l.Idle(), false)
	l.must(l.DeleteRegion(location))
	l.equal("idle without it", l.Idle(), true)
}

func TestNodesThatWaitForAClusterAreReplacedWhenTheirRegionNoLongerNamesOne(t *testing.T) {
	w := newWorld(t)
	w.declare(catalog.Declaration{Fleet: wire.Fleet{Nomad: &wire.Nomad{Address: "http://127.0.0.1:4646"}}})
	w.addPool(thePool.Name, 1)
	w.equal("awaited agents", len(w.ClusterDemand(location).Awaited), 1)
	w.declare(catalog.Declaration{})
	w.wantNodes("idle")
}
