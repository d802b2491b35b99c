package wire

// MultiInstance runs a task on several nodes at once.
type MultiInstance struct {
	NumberOfInstances       *int           `json:"numberOfInstances,omitempty"`
	CoordinationCommandLine string         `json:"coordinationCommandLine"`
	CommonResourceFiles     []ResourceFile `json:"commonResourceFiles,omitempty"`
}

// Subtask is the part of a multi-instance task on a node other than the primary's.
type Subtask struct {
	ID int `json:"id"`
	Lifecycle[TaskState]
	Execution
	NodeInfo *NodeInfo `json:"nodeInfo"`
}
