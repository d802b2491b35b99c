package wire

import "time"

// NodeState is what a node is doing.
type NodeState string

// The node states.
const (
	NodeCreating            NodeState = "creating"
	NodeStarting            NodeState = "starting"
	NodeWaitingForStartTask NodeState = "waitingforstarttask"
	NodeIdle                NodeState = "idle"
	NodeRunning             NodeState = "running"
	NodeStartTaskFailed     NodeState = "starttaskfailed"
	NodeRebooting           NodeState = "rebooting"
	NodeReimaging           NodeState = "reimaging"
	NodeLeavingPool         NodeState = "leavingpool"
	NodeOffline             NodeState = "offline"
	NodeDeallocating        NodeState = "deallocating"
	NodeDeallocated         NodeState = "deallocated"
	NodePreempted           NodeState = "preempted"
	NodeUnusable            NodeState = "unusable"
	NodeUnknown             NodeState = "unknown"
)

// NodeCountNames has every state, with its spelling in a NodeCounts.
var NodeCountNames = map[NodeState]string{
	NodeCreating:            "creating",
	NodeStarting:            "starting",
	NodeWaitingForStartTask: "waitingForStartTask",
	NodeIdle:                "idle",
	NodeRunning:             "running",
	NodeStartTaskFailed:     "startTaskFailed",
	NodeRebooting:           "rebooting",
	NodeReimaging:           "reimaging",
	NodeLeavingPool:         "leavingPool",
	NodeOffline:             "offline",
	NodeDeallocating:        "deallocating",
	NodeDeallocated:         "deallocated",
	NodePreempted:           "preempted",
	NodeUnusable:            "unusable",
	NodeUnknown:             "unknown",
}

// Usable reports whether a node in this state can run tasks.
func (s NodeState) Usable() bool {
	return s == NodeIdle || s == NodeRunning
}

// Starting reports whether a node in this state is on its way to being usable.
func (s NodeState) Starting() bool {
	return s == NodeCreating || s == NodeStarting || s == NodeWaitingForStartTask || s == NodeRebooting || s == NodeReimaging
}

// Node is a node as it is read back.
type Node struct {
	ID                    string             `json:"id"`
	URL                   string             `json:"url"`
	State                 NodeState          `json:"state"`
	StateTransitionTime   time.Time          `json:"stateTransitionTime"`
	SchedulingState       string             `json:"schedulingState"`
	IsDedicated           bool               `json:"isDedicated"`
	VMSize                string             `json:"vmSize"`
	IPAddress             string             `json:"ipAddress"`
	AffinityID            string             `json:"affinityId"`
	AllocationTime        time.Time          `json:"allocationTime"`
	LastBootTime          time.Time          `json:"lastBootTime,omitzero"`
	RunningTasksCount     int                `json:"runningTasksCount"`
	RunningTaskSlotsCount int                `json:"runningTaskSlotsCount"`
	TotalTasksRun         int                `json:"totalTasksRun"`
	TotalTasksSucceeded   int                `json:"totalTasksSucceeded"`
	RecentTasks           []RecentTask       `json:"recentTasks,omitempty"`
	StartTask             *StartTask         `json:"startTask,omitempty"`
	StartTaskInfo         *StartTaskInfo     `json:"startTaskInfo,omitempty"`
	Errors                []NodeError        `json:"errors,omitempty"`
	NodeAgentInfo         NodeAgentInfo      `json:"nodeAgentInfo"`
	VirtualMachineInfo    VirtualMachineInfo `json:"virtualMachineInfo"`
	Extra                 NodeExtra          `json:"batchhub"`
}

// NodeAgentInfo is the agent version that a node's pool has had since it was last empty.
type NodeAgentInfo struct {
	Version        string    `json:"version"`
	LastUpdateTime time.Time `json:"lastUpdateTime"`
}

// VirtualMachineInfo is the image that a node has.
type VirtualMachineInfo struct {
	ImageReference NodeImage `json:"imageReference"`
}

// NodeImage adds the version that "latest" stood for when the node was imaged.
type NodeImage struct {
	ImageReference
	ExactVersion string `json:"exactVersion"`
}

// NodeExtra is what batchhub adds to a node.
type NodeExtra struct {
	Zone string `json:"zone,omitempty"`
	// Machine names the joined machine that it is on, if it is on one.
	Machine string `json:"machine,omitempty"`
	NodeAbilities
}

// NodeError says why a node is unusable.
type NodeError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// StartTaskInfo is how a node's start task went.
type StartTaskInfo struct {
	State TaskState `json:"state"`
	Execution
}

// PoolNodeCounts counts one pool's nodes by state.
type PoolNodeCounts struct {
	PoolID      string     `json:"poolId"`
	Dedicated   NodeCounts `json:"dedicated"`
	LowPriority NodeCounts `json:"lowPriority"`
}

// NodeCounts holds "total" and each of NodeCountNames.
type NodeCounts map[string]int

// NodeReboot is the optional body that reboots a node.
type NodeReboot struct {
	Option Deallocation `json:"nodeRebootOption,omitempty"`
}

// NodeReimage is the optional body that reimages a node.
type NodeReimage struct {
	Option Deallocation `json:"nodeReimageOption,omitempty"`
}

// NodeDeallocate is the optional body that deallocates a node.
type NodeDeallocate struct {
	Option Deallocation `json:"nodeDeallocateOption,omitempty"`
}

// NodeDisableScheduling is the optional body that stops scheduling on a node.
type NodeDisableScheduling struct {
	Option Deallocation `json:"nodeDisableSchedulingOption,omitempty"`
}

// NodeRemoval is the body that removes chosen nodes.
type NodeRemoval struct {
	NodeList               []string     `json:"nodeList"`
	ResizeTimeout          Duration     `json:"resizeTimeout"`
	NodeDeallocationOption Deallocation `json:"nodeDeallocationOption"`
}

// NewNodeRemoval holds the defaults.
func NewNodeRemoval() NodeRemoval {
	return NodeRemoval{ResizeTimeout: DefaultResizeTimeout, NodeDeallocationOption: DeallocateRequeue}
}
