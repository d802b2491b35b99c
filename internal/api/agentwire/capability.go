package agentwire

import "slices"

// Protocol rises with each release that changes what an agent does. An agent outlives an upgrade of
// its engine, which replaces an agent with a lower number once that is idle. Version 0.1.0 speaks protocol 0.
const Protocol = 3

// Capability is a part of the protocol that an agent may lack. An agent drops the fields that it
// does not know, so a new field that must not be ignored needs a capability.
type Capability string

// The capabilities.
const (
	// StagingCapability is Run.Staging.
	StagingCapability Capability = "staging"
	// GraceCapability is Run.Grace.
	GraceCapability Capability = "grace"
	// CoordinationCapability is Run.KeepChildrenUntilForgotten.
	CoordinationCapability Capability = "coordination"
	// CleanCapability is FileRequest.Clean.
	CleanCapability Capability = "clean"
	// KillGraceCapability is Run.KillGrace and Command.KillGrace.
	KillGraceCapability Capability = "kill_grace"
	// StagesCapability is Staging.FromProducers and RunResult.Outputs.
	StagesCapability Capability = "stages"
	// BlobNameCapability is wire.ResourceFileExtra.BlobName.
	BlobNameCapability Capability = "blob_name"
	// RequiredOutputCapability is wire.OutputFileExtra.Required.
	RequiredOutputCapability Capability = "required_output"
	// MaskCapability is Run.Secrets.
	MaskCapability Capability = "mask"
	// CommonFilesCapability is Staging.CommonFiles.
	CommonFilesCapability Capability = "common_files"
	// LimitsCapability is Run.Resources.
	LimitsCapability Capability = "limits"
	// SandboxCapability is StartNode.Sandbox.
	SandboxCapability Capability = "sandbox"
	// ContainerCapability is Run.Container and StartNode.Images.
	ContainerCapability Capability = "container"
	// AheadCapability is Run.Ahead and Command.Withdraw.
	AheadCapability Capability = "ahead"
)

// firstCapabilities are those of protocol 0, whose Hello lists none.
var firstCapabilities = []Capability{StagingCapability, GraceCapability, CoordinationCapability}

// Capabilities lists the capabilities of this build's agent.
func Capabilities() []Capability {
	return slices.Concat(firstCapabilities, []Capability{
		CleanCapability, KillGraceCapability, BlobNameCapability, RequiredOutputCapability, MaskCapability, StagesCapability, CommonFilesCapability,
		LimitsCapability, SandboxCapability, ContainerCapability, AheadCapability,
	})
}

// Lacks lists the capabilities of this build that the agent does not have.
func (h *Hello) Lacks() []Capability {
	has := h.Capabilities
	if h.Protocol == 0 {
		has = firstCapabilities
	}
	return slices.DeleteFunc(Capabilities(), func(c Capability) bool { return slices.Contains(has, c) })
}
