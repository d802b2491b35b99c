package agentwire

// The environment variables that a fleet starts a remote agent with.
const (
	// EnginesVariable lists, with commas, the endpoints at which an engine may lead.
	EnginesVariable = "BATCHHUB_NODE_ENGINES"
	// TokenVariable holds the credential of the agent's one node.
	TokenVariable = "BATCHHUB_NODE_TOKEN" //nolint:gosec // A name, not a secret.
	// TrustVariable holds the PEM to trust at those endpoints, if the system's authorities will not do.
	TrustVariable = "BATCHHUB_NODE_TRUST"
	// ProgramVariable, if it is set, is the SHA-256 of the engine's program. An agent that runs from another downloads that one, and becomes it.
	ProgramVariable = "BATCHHUB_NODE_PROGRAM"
	// MemoryVariable, if it is set, is the hard limit of the agent and its tasks together, in bytes.
	MemoryVariable = "BATCHHUB_NODE_MEMORY"
	// InheritVariable, if it is set, has tasks inherit the agent's other variables. In a pod, those are the image's and the cluster's.
	InheritVariable = "BATCHHUB_NODE_INHERIT"

	// VariablePrefix begins each of these names.
	VariablePrefix = "BATCHHUB_NODE_"
)
