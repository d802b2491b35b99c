package durabletask

// Statuses lists the statuses that an orchestration can have.
var Statuses = []Status{Status_PENDING, Status_RUNNING, Status_SUSPENDED, Status_COMPLETED, Status_FAILED, Status_TERMINATED}

// Final reports whether an orchestration with this status has ended.
func (x Status) Final() bool {
	return x == Status_COMPLETED || x == Status_FAILED || x == Status_TERMINATED
}
