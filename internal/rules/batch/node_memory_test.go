package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// runOutOfMemory starts the agent that the pool awaits, lets it take tasks, and has its cluster kill it.
func (l *lab) runOutOfMemory() {
	l.t.Helper()
	host := l.ClusterDemand(location).Awaited[0].Host
	pod := &modelMachine{modelAgent: newModelAgent(host), id: host}
	pod.clock = &l.now
	l.machines = append(l.machines, pod)
	hello := pod.hello()
	hello.Host, hello.Address = host, "192.0.2.1"
	l.Attach(hello)
	l.sync()
	l.NodeRanOutOfMemory(host) // It is not believed of an agent that is connected.
	l.stop(pod)
	l.equal("agents that ended under tasks", l.ClusterDemand(location).Ended, []string{host})
	l.NodeRanOutOfMemory(host)
	l.pass(untilReplaced + heartbeatTimeout)
}

func clusterLab(t *testing.T) *lab {
	l := newLab(t)
	l.declare(catalog.Declaration{Fleet: wire.Fleet{Kubernetes: &wire.Kubernetes{Image: "worker"}}})
	return l
}

func TestATaskThatRunsItsNodeOutOfMemoryFailsAndSpendsItsRetries(t *testing.T) {
	l := clusterLab(t)
	l.work(1, "")
	l.addTask("a", retries(1))
	l.runOutOfMemory()
	l.wantTries("a", 1, 0)
	l.runOutOfMemory()
	l.wantTasks("a:failure")
	l.equal("its failure", l.task("a").ExecutionInfo.FailureInfo.Code, wire.OutOfMemory)
}

func TestTasksThatShareSuchANodeAreQueuedAgainButNotForEver(t *testing.T) {
	l := clusterLab(t)
	l.work(1, "a b", slots(2))
	l.runOutOfMemory()
	l.runOutOfMemory()
	l.killEngine()
	l.wantTasks("a:active b:active")
	l.wantTries("a", 0, 2)
	l.runOutOfMemory()
	l.wantTasks("a:failure b:failure")
	l.contains(l.task("b").ExecutionInfo.FailureInfo.Message, "3 nodes were killed for running out of memory")
}

func TestATaskIsNotBlamedAtOnceWhileAnUnreportedSuccessorMayBeTheCause(t *testing.T) {
	l := clusterLab(t)
	l.work(1, "")
	for i := range proof {
		l.addTask(short(i), command("true"))
	}
	l.addTask("a")
	l.addTask("assigned")
	l.runOutOfMemory()
	l.wantTasks("a:active assigned:active")
	l.wantTries("a", 0, 1)
}
