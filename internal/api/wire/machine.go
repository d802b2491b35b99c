package wire

import (
	"strings"
	"time"
)

// The prefixes of a region's join token, and of the credential that a machine trades it for.
const (
	JoinTokenPrefix    = "join."
	MachineTokenPrefix = "machine."
)

// NewJoinToken makes a region's join token from a random text.
func NewJoinToken(region, secret string) string {
	return JoinTokenPrefix + FoldLocation(region) + "." + secret
}

// RegionOfJoinToken gives the location that a join token is for, or "" if the text is not one.
func RegionOfJoinToken(token string) string {
	rest, isJoinToken := strings.CutPrefix(token, JoinTokenPrefix)
	if location, _, hasSecret := strings.Cut(rest, "."); isJoinToken && hasSecret {
		return location
	}
	return ""
}

// MachineOffer is what a machine offers to its region.
type MachineOffer struct {
	// Name gets a number added if another machine has it.
	Name   string `json:"name"`
	Zone   string `json:"zone,omitempty"`
	Cores  int    `json:"cores"`
	Memory Size   `json:"memory"`
	GPUs   int    `json:"gpus,omitempty"`
	// Host, if it is set, is the name or address at which other machines reach it.
	Host string `json:"host,omitempty"`
	// Platform is its system and architecture, such as linux/amd64.
	Platform string `json:"platform"`
	Version  string `json:"version"`
}

// MachineJoin trades a join token for a credential. The machine picks that, so that a repeated call adds no second machine.
type MachineJoin struct {
	MachineOffer
	Token string `json:"token"`
}

// MachineCheckIn comes before each connection of a machine's agent, and whenever its plans change.
// An agent of any release sends it to an engine of any later one, so fields are only ever added.
type MachineCheckIn struct {
	MachineOffer
	// Session is that of its agent. The fields below hold for that session alone.
	Session string `json:"session"`
	// Leaving asks that its nodes finish their tasks and leave, and that the agent then be told to exit.
	Leaving bool `json:"leaving,omitempty"`
	// Left says that the agent has ended, and its tasks with it.
	Left bool `json:"left,omitempty"`
	// CanUpgrade says that it has the engine's program, and asks that the agent be told to exit once it is idle.
	CanUpgrade bool `json:"canUpgrade,omitempty"`
}

// The keys of the details of a refused check-in. RefusedBy is the engine's id, which tells a removal from another engine at the same address.
// Heartbeats counts those of the agent that is connected, which tells a copy of the machine from one that has crashed.
const (
	RefusedBy  = "EngineId"
	Heartbeats = "Heartbeats"
)

// MachineWelcome answers a MachineCheckIn.
type MachineWelcome struct {
	Machine  JoinedMachine `json:"machine"`
	EngineID string        `json:"engineId"`
	// Program is the SHA-256 of the engine's program.
	Program string `json:"program"`
}

// MachineState says whether a machine takes nodes.
type MachineState string

// The states of a machine.
const (
	MachineReady MachineState = "ready"
	// MachineDraining takes no nodes, and waits for the tasks of those that it has. It is MachineDrained once it has none.
	MachineDraining MachineState = "draining"
	MachineDrained  MachineState = "drained"
	MachineOffline  MachineState = "offline"
)

// JoinedMachine is a machine as it is read back.
type JoinedMachine struct {
	ID       string `json:"id"`
	Location string `json:"location"`
	MachineOffer
	State MachineState `json:"state"`
	// Drained is set from "batchhub machine drain" until that is undone, whatever the state.
	Drained bool `json:"drained,omitempty"`
	// Address is where the nodes of other machines reach it.
	Address string    `json:"address,omitempty"`
	Joined  time.Time `json:"joined"`
	Nodes   int       `json:"nodes"`
	// Reserved is the sum of its nodes' sizes.
	Reserved     Machine `json:"reserved"`
	RunningTasks int     `json:"runningTasks"`
}
