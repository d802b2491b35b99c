package autoscale

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Metric is a read-only service variable's name, without the "$".
type Metric string

// The sampled variables. Used as a number, each is its latest sample.
const (
	ActiveTasks        Metric = "ActiveTasks"
	RunningTasks       Metric = "RunningTasks"
	PendingTasks       Metric = "PendingTasks"
	SucceededTasks     Metric = "SucceededTasks"
	FailedTasks        Metric = "FailedTasks"
	PreemptedNodeCount Metric = "PreemptedNodeCount"
	SampleNodeCount    Metric = "SampleNodeCount"
	UsableNodeCount    Metric = "UsableNodeCount"
	CPUPercent         Metric = "CPUPercent"
	WallClockSeconds   Metric = "WallClockSeconds"
	MemoryBytes        Metric = "MemoryBytes"
	DiskBytes          Metric = "DiskBytes"
	DiskReadBytes      Metric = "DiskReadBytes"
	DiskWriteBytes     Metric = "DiskWriteBytes"
	DiskReadOps        Metric = "DiskReadOps"
	DiskWriteOps       Metric = "DiskWriteOps"
	NetworkInBytes     Metric = "NetworkInBytes"
	NetworkOutBytes    Metric = "NetworkOutBytes"
)

// The plain variables. Used as a number, each is its field of Inputs; only its methods read samples.
const (
	CurrentDedicatedNodes   Metric = "CurrentDedicatedNodes"
	CurrentLowPriorityNodes Metric = "CurrentLowPriorityNodes"
	TaskSlotsPerNode        Metric = "TaskSlotsPerNode"
)

// Metrics lists all that Inputs.Samples can be asked for, the plain variables included.
var Metrics = []Metric{
	ActiveTasks, RunningTasks, PendingTasks, SucceededTasks, FailedTasks,
	PreemptedNodeCount, SampleNodeCount, UsableNodeCount,
	CPUPercent, WallClockSeconds, MemoryBytes,
	DiskBytes, DiskReadBytes, DiskWriteBytes, DiskReadOps, DiskWriteOps, NetworkInBytes, NetworkOutBytes,
	CurrentDedicatedNodes, CurrentLowPriorityNodes, TaskSlotsPerNode,
}

var plainMetrics = map[Metric]func(Inputs) int{
	CurrentDedicatedNodes:   func(in Inputs) int { return in.CurrentDedicated },
	CurrentLowPriorityNodes: func(in Inputs) int { return in.CurrentLowPriority },
	TaskSlotsPerNode:        func(in Inputs) int { return in.TaskSlotsPerNode },
}

// The service variables that a formula may assign.
const (
	targetDedicated    = "$TargetDedicatedNodes"
	targetLowPriority  = "$TargetLowPriorityNodes"
	deallocationOption = "$NodeDeallocationOption"

	targetDedicatedAlias   = "$TargetDedicated"
	targetLowPriorityAlias = "$TargetLowPriority"
)

var writable = map[string]kind{targetDedicated: double, targetLowPriority: double, deallocationOption: str}

var aliases = map[string]string{
	targetDedicatedAlias:   targetDedicated,
	targetLowPriorityAlias: targetLowPriority,
	"$CurrentDedicated":    "$" + string(CurrentDedicatedNodes),
}

var deallocations = []string{
	string(wire.DeallocateRequeue), string(wire.DeallocateTerminate),
	string(wire.DeallocateTaskCompletion), string(wire.DeallocateRetainedData),
}

var constants = func() map[string]value {
	all := map[string]value{
		"TimeInterval_Zero":        intervalValue(0),
		"TimeInterval_100ns":       intervalValue(100 * time.Nanosecond),
		"TimeInterval_Microsecond": intervalValue(time.Microsecond),
		"TimeInterval_Millisecond": intervalValue(time.Millisecond),
		"TimeInterval_Second":      intervalValue(time.Second),
		"TimeInterval_Minute":      intervalValue(time.Minute),
		"TimeInterval_Hour":        intervalValue(time.Hour),
		"TimeInterval_Day":         intervalValue(day),
		"TimeInterval_Week":        intervalValue(7 * day),
		"TimeInterval_Year":        intervalValue(year),
	}
	for _, word := range deallocations {
		all[word] = stringValue(word)
	}
	return all
}()

// longName resolves an alias, and leaves any other name alone.
func longName(name string) string {
	if long, ok := aliases[name]; ok {
		return long
	}
	return name
}

func metricNamed(name string) (Metric, bool) {
	bare, marked := strings.CutPrefix(longName(name), "$")
	return Metric(bare), marked && slices.Contains(Metrics, Metric(bare))
}

// readOnlyNames lists the constants and the metrics.
func readOnlyNames() []string {
	names := slices.Collect(maps.Keys(constants))
	for _, metric := range Metrics {
		names = append(names, "$"+string(metric))
	}
	return names
}

func checkDeallocation(word string) *problem {
	if slices.Contains(deallocations, word) {
		return nil
	}
	return problemf("%.100q is not a deallocation option. %s", word, useOneOf(deallocations))
}
