package autoscale

// SampledMetrics are the metrics that a pool keeps a history of. The others measure disks
// and networks, which local nodes share, so no figure for one pool would be true.
var SampledMetrics = [...]Metric{
	ActiveTasks, RunningTasks, PendingTasks, SucceededTasks, FailedTasks,
	SampleNodeCount, UsableNodeCount, PreemptedNodeCount, CPUPercent, MemoryBytes,
	CurrentDedicatedNodes, CurrentLowPriorityNodes, TaskSlotsPerNode,
}
