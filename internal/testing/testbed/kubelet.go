//go:build cluster

package testbed

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// The images that the stand-in kubelet has. It fails to pull any other.
const (
	// NodeImage has the batchhub of this source on its PATH, and sets the variable FROM_IMAGE.
	NodeImage = "registry.test/batchhub:1"
	// EmptyImage has no batchhub.
	EmptyImage = "registry.test/empty:1"
)

const kubeletInterval = 100 * time.Millisecond

const machineManifest = `{
  "metadata": {"name": %q, "labels": {"topology.kubernetes.io/zone": %q, "kubernetes.io/os": %q, "kubernetes.io/arch": %q}},
  "status": {"capacity": {"cpu": "64", "memory": "256Gi", "pods": "110", "nvidia.com/gpu": "2"}, "conditions": [{"type": "Ready", "status": "True"}]}
}`

// Pod is what tests read of one.
type Pod struct {
	Metadata struct {
		Name, UID, DeletionTimestamp string
		DeletionGracePeriodSeconds   int
		Labels                       map[string]string
	}
	Spec struct {
		NodeName   string
		Containers []podContainer
	}
	Status struct{ Phase string }
}

type podContainer struct {
	Name, Image, WorkingDir string
	Command                 []string
	EnvFrom                 []struct{ SecretRef struct{ Name string } }
	VolumeMounts            []struct{ MountPath string }
	Resources               struct{ Requests, Limits map[string]string }
}

// Pods lists those in the namespace batchhub.
func (c *KubernetesCluster) Pods() []Pod {
	c.tb.Helper()
	var list struct{ Items []Pod }
	Must(c.tb, c.Call(http.MethodGet, InNamespace+"/pods", "", &list))
	return list.Items
}

// Secrets names those in the namespace batchhub.
func (c *KubernetesCluster) Secrets() (names []string) {
	c.tb.Helper()
	var list struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	Must(c.tb, c.Call(http.MethodGet, InNamespace+"/secrets", "", &list))
	for _, secret := range list.Items {
		names = append(names, secret.Metadata.Name)
	}
	return names
}

// Kubelet stands in for the kubelet of one machine. It runs the pods that are bound to it as local processes, with the variables of
// their Secrets, reports their status and ends them when they are deleted. It has no images, isolation or limits.
type Kubelet struct {
	cluster   *KubernetesCluster
	name, dir string
	// containers has each pod that has been started, by its UID, and reported the last status sent for each.
	containers map[string]*runningContainer
	reported   map[string]string
	stop       context.CancelFunc
	running    sync.WaitGroup
}

type runningContainer struct {
	command *exec.Cmd
	log     string
	ended   chan struct{}
	// killAt is set once it has been asked to end.
	killAt time.Time
}

// AddMachine registers a Kubernetes node in a zone, with 64 cores, 256 GiB and 2 GPUs, and runs its pods until the test ends.
func (c *KubernetesCluster) AddMachine(name, zone string) *Kubelet {
	c.tb.Helper()
	dir, err := os.MkdirTemp("", "kubelet") // Its path must be short enough for sockets.
	Must(c.tb, err)
	leftover{Folder: dir}.register(c.tb)
	ctx, stop := context.WithCancel(context.Background())
	k := &Kubelet{cluster: c, name: name, dir: dir, containers: map[string]*runningContainer{}, reported: map[string]string{}, stop: stop}
	c.tb.Cleanup(func() {
		k.Kill()
		Must(c.tb, os.RemoveAll(dir))
	})
	Must(c.tb, c.Call(http.MethodPost, "/api/v1/nodes", fmt.Sprintf(machineManifest, name, zone, runtime.GOOS, runtime.GOARCH), nil))
	k.setTaints("null") // The controller that would remove a new node's taint does not run.
	program := Binary(c.tb)
	k.running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(kubeletInterval) {
			k.sync(program)
		}
	})
	return k
}

func (k *Kubelet) setTaints(taints string) {
	k.cluster.tb.Helper()
	Must(k.cluster.tb, k.cluster.Call(http.MethodPatch, "/api/v1/nodes/"+k.name, `{"spec": {"taints": `+taints+`}}`, nil))
}

// Kill ends the machine and all that it runs, as a power cut would. Kubernetes is told nothing, so its pods can never finish terminating.
func (k *Kubelet) Kill() {
	k.cluster.tb.Helper()
	k.stop()
	k.running.Wait()
	Eventually(k.cluster.tb, "the machine's processes are dead", func() bool { return killUnder(k.dir) == 0 })
}

// MarkUnreachable does what Kubernetes does to a machine once it has been silent for a while.
func (k *Kubelet) MarkUnreachable() {
	k.cluster.tb.Helper()
	k.setTaints(`[{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]`)
}

func killUnder(dir string) int {
	pids := processesNaming(dir + "/")
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended since.
	}
	return len(pids)
}

// sync ignores the calls that fail, as the next makes them again.
func (k *Kubelet) sync(program string) {
	var bound struct{ Items []Pod }
	if k.cluster.Call(http.MethodGet, InNamespace+"/pods?fieldSelector=spec.nodeName="+k.name, "", &bound) != nil {
		return
	}
	gone := maps.Clone(k.containers)
	for _, pod := range bound.Items {
		uid, path := pod.Metadata.UID, InNamespace+"/pods/"+pod.Metadata.Name
		delete(gone, uid)
		if pod.Metadata.DeletionTimestamp != "" {
			if k.terminate(&pod) {
				_ = k.cluster.Call(http.MethodDelete, path, fmt.Sprintf(`{"gracePeriodSeconds": 0, "preconditions": {"uid": %q}}`, uid), nil)
			}
			continue
		}
		phase, state := k.run(&pod, program)
		container := pod.Spec.Containers[0]
		status := fmt.Sprintf(`{"metadata": {"uid": %q}, "status": {"phase": %q, "containerStatuses": [{"name": %q, "image": %q, "state": %s}]}}`,
			uid, phase, container.Name, container.Image, state)
		if status != k.reported[uid] && k.cluster.Call(http.MethodPatch, path+"/status", status, nil) == nil {
			k.reported[uid] = status
		}
	}
	for uid := range gone {
		if killUnder(filepath.Join(k.dir, uid)) == 0 {
			delete(k.containers, uid)
		}
	}
}

// terminate signals a deleted pod's container, kills it after the grace period, and reports whether it has ended.
func (k *Kubelet) terminate(pod *Pod) bool {
	c := k.containers[pod.Metadata.UID]
	if c != nil && !c.hasEnded() {
		if c.killAt.IsZero() {
			c.killAt = time.Now().Add(time.Duration(pod.Metadata.DeletionGracePeriodSeconds) * time.Second)
			_ = c.command.Process.Signal(syscall.SIGTERM) // It may have ended since.
		}
		if time.Now().Before(c.killAt) {
			return false
		}
	}
	return killUnder(filepath.Join(k.dir, pod.Metadata.UID)) == 0
}

// run starts a pod's container if it can, and gives the pod's phase and the container's state.
func (k *Kubelet) run(pod *Pod, program string) (phase, state string) {
	const waiting = `{"waiting": {"reason": %q, "message": %q}}`
	const terminated = `{"terminated": {"reason": %q, "message": %q, "exitCode": %d}}`
	spec, uid := pod.Spec.Containers[0], pod.Metadata.UID
	if spec.Image != NodeImage && spec.Image != EmptyImage {
		return "Pending", fmt.Sprintf(waiting, "ErrImagePull", "failed to pull image "+spec.Image+": not found")
	}
	if k.containers[uid] == nil {
		variables, err := k.variablesOf(spec)
		if err != nil {
			return "Pending", fmt.Sprintf(waiting, "CreateContainerConfigError", err)
		}
		if spec.Image == EmptyImage || spec.Command[0] != "batchhub" {
			return "Failed", fmt.Sprintf(terminated, "StartError", fmt.Sprintf("exec: %q: executable file not found in $PATH", spec.Command[0]), 128)
		}
		c, err := startContainer(filepath.Join(k.dir, uid), program, spec, variables)
		if err != nil {
			return "Failed", fmt.Sprintf(terminated, "StartError", err, 128)
		}
		k.containers[uid] = c
	}
	c := k.containers[uid]
	switch {
	case !c.hasEnded():
		return "Running", `{"running": {}}`
	case c.command.ProcessState.Success():
		return "Succeeded", fmt.Sprintf(terminated, "Completed", "", 0)
	default:
		log, _ := os.ReadFile(c.log)
		return "Failed", fmt.Sprintf(terminated, "Error", log[max(0, len(log)-2048):], c.command.ProcessState.ExitCode())
	}
}

func (k *Kubelet) variablesOf(spec podContainer) (variables []string, err error) {
	for _, source := range spec.EnvFrom {
		var secret struct{ Data map[string][]byte }
		if k.cluster.Call(http.MethodGet, InNamespace+"/secrets/"+source.SecretRef.Name, "", &secret) != nil {
			return nil, fmt.Errorf("secret %q not found", source.SecretRef.Name)
		}
		for name, value := range secret.Data {
			variables = append(variables, name+"="+string(value))
		}
	}
	return variables, nil
}

// startContainer has root stand for the container's file system: the paths of its volumes lead there.
func startContainer(root, program string, spec podContainer, variables []string) (*runningContainer, error) {
	args := slices.Clone(spec.Command[1:])
	for _, mount := range spec.VolumeMounts {
		if err := os.MkdirAll(root+mount.MountPath, 0o750); err != nil {
			return nil, err
		}
		for i, arg := range args {
			if strings.HasPrefix(arg, mount.MountPath) {
				args[i] = root + arg
			}
		}
	}
	c := &runningContainer{command: exec.CommandContext(context.Background(), program, args...), log: root + "/log", ended: make(chan struct{})}
	log, err := os.Create(c.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	c.command.Dir, c.command.Stdout, c.command.Stderr = root+spec.WorkingDir, log, log
	c.command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + root + "/home", "FROM_IMAGE=yes"}, variables...)
	if err := c.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = c.command.Wait() // The pod's status has the exit code.
		close(c.ended)
	}()
	return c, nil
}

func (c *runningContainer) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}
