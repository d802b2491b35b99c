package wire

// Isolation is what keeps a pool's tasks from each other, and from the machine.
type Isolation string

// The isolations. A pool that names none has NoIsolation.
const (
	NoIsolation Isolation = "none"
	Sandbox     Isolation = "sandbox"
)

// SandboxUnavailable is the code of a NodeError, for a node whose machine cannot give the sandbox that its pool asks for.
const SandboxUnavailable = "SandboxUnavailable"

// HostPath is a file or folder of a node's machine that a sandbox also sees, at the same path.
type HostPath struct {
	Path     string `json:"path"`
	Writable bool   `json:"writable,omitempty"`
}

// NodeAbilities is what a node's agent found on its machine, as the node started.
type NodeAbilities struct {
	Enforcement Enforcement `json:"enforcement,omitempty"`
	// Sandbox is "landlock" or "bubblewrap", on a node of a sandboxed pool.
	Sandbox string `json:"sandbox,omitempty"`
	// ContainerRuntime is "podman" or "docker", if the machine has one.
	ContainerRuntime string `json:"containerRuntime,omitempty"`
}

// Machine is what a machine has for nodes. A figure that is not known is 0.
type Machine struct {
	Cores  int  `json:"cores,omitempty"`
	Memory Size `json:"memory,omitempty"`
	GPUs   int  `json:"gpus,omitempty"`
	// SandboxObstacle, if set, says why it cannot sandbox a task, and what would help.
	SandboxObstacle string `json:"sandboxObstacle,omitempty"`
}
