package autoscale

// SampledMetrics are those that a pool has a history of. The others are of disks
// and networks, which local nodes share, so that no figure of them would be true.
var SampledMetrics = [...]Metric{
	ActiveTasks, RunningTasks, PendingTasks, SucceededTasks, FailedTasks,
	SampleNodeCount, UsableNodeCount, PreemptedNodeCount, CPUPercent, MemoryBytes,
	CurrentDedicatedNodes, CurrentLowPriorityNodes, TaskSlotsPerNode,
}
