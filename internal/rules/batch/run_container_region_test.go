package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

const containerRemedy = "Put what the task needs in the region's kubernetes.image"

func onKubernetes() catalog.Declaration {
	return catalog.Declaration{Fleet: wire.Fleet{Kubernetes: &wire.Kubernetes{Image: "agent"}}}
}

func TestAKubernetesRegionRefusesEveryContainer(t *testing.T) {
	w := jobWorld(t, 0)
	w.declare(onKubernetes())
	program := taskSpec("a", inContainer("hush")).Program
	start := &wire.StartTask{Program: program}
	addJob := func(change func(*wire.JobSpec)) error { return w.AddJob(accountID, jobSpec("j", "later", change)) }
	prepared := func(spec *wire.JobSpec) { spec.JobPreparationTask = &wire.JobPreparationTask{Program: program} }
	for _, err := range []error{
		w.tryTask("a", inContainer("hush")),
		errorOf(w.PutArray(theJob, arrayOf(1, inContainer("hush")))),
		w.AddPool(accountID, poolSpec("images", 0, withImages("hush"))),
		w.AddPool(accountID, poolSpec("start", 0, func(spec *wire.PoolSpec) { spec.StartTask = start })),
		w.PatchPool(thePool, wire.PoolPatch{StartTask: start}),
		w.updatePool(func(update *wire.PoolUpdate) { update.ContainerRegistries = &[]wire.ContainerRegistry{login("hush")} }),
		addJob(prepared),
		addJob(func(spec *wire.JobSpec) { spec.JobManagerTask = &wire.JobManagerTask{ID: "manager", Program: program} }),
		addJob(func(spec *wire.JobSpec) {
			spec.JobPreparationTask = &wire.JobPreparationTask{Program: taskSpec("a").Program}
			spec.JobReleaseTask = &wire.JobReleaseTask{Program: program}
		}),
		addJob(func(spec *wire.JobSpec) {
			spec.PoolInfo = wire.PoolInfo{AutoPool: &wire.AutoPool{Lifetime: "job", Pool: poolSpec("", 0, withImages("hush"))}}
		}),
		w.AddSchedule(accountID, scheduleSpec(wire.Recurrence{}, prepared)),
		w.AddHub(accountID, hubSpec(func(spec *wire.HubSpec) { spec.Workers.Program = program }), "key"),
	} {
		w.refused(err, wire.InvalidPropertyValue)
		w.contains(err.Error(), containerRemedy)
	}
}

// attachPod gives a pool's one node an agent of its own, which takes the place of the local one.
func (w *world) attachPod() {
	w.t.Helper()
	w.disconnect()
	w.agent = newModelAgent("pod")
	hello := w.agent.hello()
	hello.Host, hello.Address = w.nodes()[0].ID, "127.0.0.1"
	w.Attach(hello)
	for range 5 { // A boot and a run take a round each.
		w.commit()
		w.deliverCommands(len(w.inbox))
		w.agent.work(w.now)
		for _, report := range w.agent.outbox {
			w.Report(hello.Host, report)
		}
		w.agent.outbox = nil
	}
}

func TestAContainerFromBeforeItsRegionMovedToKubernetesFailsWithTheRemedy(t *testing.T) {
	w := jobWorld(t, 0)
	w.addTask("a", inContainer("hush"))
	w.declare(onKubernetes())
	w.must(w.resize(thePool, 1, wire.DeallocateRequeue))
	w.attachPod()
	w.contains(w.task("a").ExecutionInfo.FailureInfo.Message, containerRemedy)
}

func TestAPoolWithImagesFromBeforeItsRegionMovedToKubernetesSaysWhyItsNodesAreUnusable(t *testing.T) {
	w := newWorld(t)
	w.addPool(thePool.Name, 0, withImages("hush"))
	w.declare(onKubernetes())
	w.must(w.PatchPool(thePool, wire.PoolPatch{DisplayName: new("It still takes other changes")}))
	w.must(w.resize(thePool, 1, wire.DeallocateRequeue))
	w.attachPod()
	w.wantNodes("unusable")
	w.contains(w.nodes()[0].Errors[0].Message, containerRemedy)
}
