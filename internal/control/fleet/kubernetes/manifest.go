package kubernetes

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

const (
	engineLabel      = "batchhub/engine"
	poolAnnotation   = "batchhub/pool"
	secretAnnotation = "batchhub/secret"
	// digestAnnotation tells whether a pod was made from the present settings.
	digestAnnotation = "batchhub/digest"

	containerName = "agent"
	filesDir      = "/mnt/batchhub"
	gpuResource   = "nvidia.com/gpu"
	// leastMemory is what the agent needs, with room for a small task.
	leastMemory = 256 << 20
	gracePeriod = 10 * time.Second
	// restrictedUser is the user and group that images commonly call nonroot.
	restrictedUser = 65532
)

// object is part of a manifest.
type object = map[string]any

// variablesOf gives what goes into a node's Secret.
func (f *Fleet) variablesOf(agent batch.Agent) (map[string]string, error) {
	checksum, err := f.home.Program.Checksum()
	variables := f.home.Environment(agent, f.settings.Engines)
	variables[agentwire.ProgramVariable], variables[agentwire.InheritVariable] = checksum, "1"
	if limit := memoryLimit(agent.Size); limit > 0 {
		variables[agentwire.MemoryVariable] = strconv.FormatInt(limit, 10)
	}
	return variables, err
}

func (f *Fleet) digestOf(agent batch.Agent, variables map[string]string) string {
	text, _ := json.Marshal([]any{f.specOf(agent, "", false), variables}) // These are all plain values.
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

func (f *Fleet) labels() object {
	return object{"app.kubernetes.io/name": "batchhub-node", "app.kubernetes.io/managed-by": "batchhub", engineLabel: f.home.EngineID}
}

func (f *Fleet) podOf(agent batch.Agent, digest string, restricted bool) object {
	name := f.home.Prefix() + agent.Host
	// An earlier pod of this name may have a Secret that Kubernetes is about to remove.
	secret := name + "-" + strings.ToLower(rand.Text()[:6])
	return object{
		"apiVersion": "v1", "kind": "Pod", "spec": f.specOf(agent, secret, restricted),
		"metadata": object{
			"name": name, "labels": f.labels(),
			"annotations": object{poolAnnotation: agent.Pool.String(), secretAnnotation: secret, digestAnnotation: digest},
		},
	}
}

// specOf leaves the image its own user, unless the pod must meet the Pod Security level "restricted".
func (f *Fleet) specOf(agent batch.Agent, secret string, restricted bool) object {
	security := object{"seccompProfile": object{"type": "RuntimeDefault"}}
	if restricted {
		maps.Copy(security, object{
			"runAsNonRoot": true, "runAsUser": restrictedUser, "runAsGroup": restrictedUser,
			"allowPrivilegeEscalation": false, "capabilities": object{"drop": []string{"ALL"}},
		})
	}
	selector := map[string]string{"kubernetes.io/os": runtime.GOOS, "kubernetes.io/arch": runtime.GOARCH}
	maps.Copy(selector, f.settings.NodeSelector(agent.Zone))
	spec := object{
		"restartPolicy": "Never", "terminationGracePeriodSeconds": gracePeriod.Seconds(), "nodeSelector": selector,
		"serviceAccountName": f.settings.ServiceAccount, "automountServiceAccountToken": f.settings.ServiceAccount != "",
		"enableServiceLinks": false,
		// The pod's pause process is then the first, and reaps the orphans of tasks.
		"shareProcessNamespace": true,
		"volumes":               []object{{"name": "files", "emptyDir": object{}}},
		"containers": []object{{
			"name": containerName, "image": f.settings.Image, "command": []string{"batchhub", "agent", "--node-dir", filesDir + "/nodes"},
			"envFrom":    []object{{"secretRef": object{"name": secret}}},
			"workingDir": filesDir, "volumeMounts": []object{{"name": "files", "mountPath": filesDir}},
			"resources": resourcesOf(agent.Size), "securityContext": security, "terminationMessagePolicy": "FallbackToLogsOnError",
		}},
	}
	if agent.Size.GPUs > 0 {
		spec["tolerations"] = []object{{"key": gpuResource, "operator": "Exists", "effect": "NoSchedule"}}
	}
	return spec
}

func resourcesOf(size catalog.VMSize) object {
	limits := map[string]string{"cpu": strconv.Itoa(size.Cores)}
	if size.GPUs > 0 {
		limits[gpuResource] = strconv.Itoa(size.GPUs)
	}
	requests := maps.Clone(limits)
	requests["memory"] = fmt.Sprint(max(leastMemory, memoryLimit(size))>>20, "Mi")
	if memoryLimit(size) > 0 {
		limits["memory"] = requests["memory"]
	}
	return object{"requests": requests, "limits": limits}
}

// memoryLimit is in bytes, and 0 for a size that states no memory.
func memoryLimit(size catalog.VMSize) int64 {
	if size.MemoryGB == 0 {
		return 0
	}
	return max(leastMemory, int64(size.MemoryMB())<<20)
}

// secretOf makes the pod the Secret's owner, so that Kubernetes removes the Secret however the pod goes.
func (f *Fleet) secretOf(p *pod, variables map[string]string) object {
	return object{
		"apiVersion": "v1", "kind": "Secret", "immutable": true, "stringData": variables,
		"metadata": object{
			"name": p.Metadata.Annotations[secretAnnotation], "labels": f.labels(),
			"ownerReferences": []object{{"apiVersion": "v1", "kind": "Pod", "name": p.Metadata.Name, "uid": p.Metadata.UID}},
		},
	}
}
