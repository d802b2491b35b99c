package kubernetes

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	// failurePause is how long a pod that has ended is kept, so that a bad image does not go through pods in a tight loop.
	failurePause = 30 * time.Second
	// terminationTimeout is how long a deleted pod may take to go. One on a dead machine stays for good.
	terminationTimeout = 2 * gracePeriod
	// pickupTimeout is how long a kubelet may take to report on a new pod. The scheduler goes on using a dead machine for almost a minute.
	pickupTimeout = time.Minute
	// connectTimeout is how long an agent may run without reaching the engine, before its pool says so.
	connectTimeout = 2 * time.Minute

	// missingSecret is the reason for which a container waits, among others, while its Secret does not exist.
	missingSecret = "CreateContainerConfigError"
)

// pod is what the fleet reads of one.
type pod struct {
	Metadata struct {
		Name, UID, DeletionTimestamp string
		Annotations                  map[string]string
	}
	Spec   struct{ NodeName string }
	Status struct {
		cause
		Phase      string
		Conditions []struct {
			cause
			Type, Status string
		}
		ContainerStatuses []struct {
			Name  string
			State containerState
		}
	}

	// since is when the fleet first saw the pod at its present stage. The cluster's clocks may differ from the engine's.
	since     time.Time
	hasSecret bool
}

type containerState struct {
	Waiting    cause
	Terminated *struct {
		cause
		ExitCode int
	}
}

type cause struct{ Reason, Message string }

// String keeps the last line of the message, which can be the end of a log.
func (c cause) String() string {
	message := strings.TrimRight(c.Message, ". \r\n")
	message = message[strings.LastIndexByte(message, '\n')+1:]
	return strings.Trim(fmt.Sprintf("%s: %.600s", c.Reason, message), ": ")
}

func (p *pod) terminating() bool { return p.Metadata.DeletionTimestamp != "" }

// stage is the pod's phase, with some cases set apart.
func (p *pod) stage() string {
	switch {
	case p.terminating():
		return "Terminating"
	case p.agentState().Terminated != nil: // A container that the cluster has added can keep the pod running.
		return "Failed"
	case p.Status.Phase == "Pending" && p.Spec.NodeName != "" && len(p.Status.ContainerStatuses) == 0:
		return "Bound"
	default:
		return p.Status.Phase
	}
}

func (p *pod) agentState() containerState {
	for _, container := range p.Status.ContainerStatuses {
		if container.Name == containerName {
			return container.State
		}
	}
	return containerState{}
}

// RanOutOfMemory goes by the exit code too, since a container keeps the reason when only one of its tasks was killed.
func (f *Fleet) RanOutOfMemory(host string) bool {
	if p := f.pods[host]; p != nil && p.agentState().Terminated != nil {
		ended := p.agentState().Terminated
		return ended.Reason == "OOMKilled" && ended.ExitCode == agentwire.KilledExitCode
	}
	return false
}

// hostingOf says, in Kubernetes' words, what keeps the agent in a pod from connecting.
func (f *Fleet) hostingOf(p *pod, agent batch.Agent) batch.Hosting {
	age := f.now().Sub(p.since)
	switch p.stage() {
	case "Terminating":
		if age >= terminationTimeout {
			return batch.Hosting{Ended: true, Error: "A node's pod was deleted before its agent reached the engine. The node will be replaced."}
		}
	case "Failed", "Succeeded":
		return batch.Hosting{Ended: age >= failurePause, Error: fmt.Sprintf(
			"A node's pod ended before its agent reached the engine: %s. Check that image %s has batchhub on its PATH, and can reach %s.",
			p.whyEnded(), f.settings.Image, f.home.Endpoint)}
	case "Bound":
		if age >= pickupTimeout {
			return batch.Hosting{Ended: true, Error: fmt.Sprintf(
				"Kubernetes put a node's pod on machine %s, whose kubelet does not answer. The node will be replaced.", p.Spec.NodeName)}
		}
	case "Running":
		if age >= connectTimeout {
			return batch.Hosting{Error: fmt.Sprintf("A node's pod runs, but its agent has not reached the engine at %s. "+
				"See the pod's log, and give an address that pods can reach with --advertise or the region's engines.", f.home.Endpoint)}
		}
	default:
		return f.whyPending(p, agent)
	}
	return batch.Hosting{}
}

func (f *Fleet) whyPending(p *pod, agent batch.Agent) batch.Hosting {
	for _, condition := range p.Status.Conditions {
		if condition.Type == "PodScheduled" && condition.Status == "False" && condition.Reason == "Unschedulable" {
			where := ""
			if agent.Zone != "" {
				where = fmt.Sprintf(" in zone %s (%s)", agent.Zone, cmp.Or(labels.Set(f.settings.NodeSelector(agent.Zone)).String(), "any machine"))
			}
			reason, _, _ := strings.Cut(condition.Message, " preemption:")
			return batch.Hosting{Unplaced: true, Error: fmt.Sprintf(
				"Kubernetes cannot place a %s node%s: %s. Add room, choose a smaller size, or check the node selectors in the region's zones.",
				agent.Size.Name, where, cause{Message: reason})}
		}
	}
	switch waiting := p.agentState().Waiting; {
	case waiting.Reason == "" || waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing":
		return batch.Hosting{}
	case waiting.Reason == missingSecret && f.now().Sub(p.since) < failurePause: // A kubelet can be quicker than the call that makes the Secret.
		return batch.Hosting{}
	case strings.Contains(waiting.Reason, "Image"):
		return batch.Hosting{Error: fmt.Sprintf(
			"Kubernetes cannot pull image %s: %s. Check its name, and the imagePullSecrets of the pods' service account.", f.settings.Image, waiting)}
	default:
		return batch.Hosting{Error: fmt.Sprintf("Kubernetes cannot start a node's container from image %s: %s.", f.settings.Image, waiting)}
	}
}

func (p *pod) whyEnded() string {
	if ended := p.agentState().Terminated; ended != nil && p.Status.Reason == "" {
		return fmt.Sprintf("%s (exit code %d)", ended.cause, ended.ExitCode)
	}
	return cmp.Or(p.Status.String(), p.Status.Phase)
}
