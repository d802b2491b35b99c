package engine

// RefuseCalls makes every later call fail with ServerBusy.
func (e *Engine) RefuseCalls() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closing.Store(true)
}

// RefuseCallsIfEmpty starts refusing calls if the engine has no account and nothing left to commit. It reports whether calls are refused.
func (e *Engine) RefuseCallsIfEmpty() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.state.Idle() && !e.hasChanges() && e.currentCommit == nil && e.storeErr == nil {
		e.closing.Store(true)
	}
	return e.closing.Load()
}

// RefuseCallsIfRestorable starts refusing calls if the engine has no account, declared region or failover, so that a restore would replace nothing.
// It reports whether it did, which is false if a shutdown is already under way.
func (e *Engine) RefuseCallsIfRestorable() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.state.SafeToOverwrite() && e.closing.CompareAndSwap(false, true)
}

// Closing reports whether calls are refused for good. It takes no lock, so a health check is answered while the rules wait for the database.
func (e *Engine) Closing() bool {
	return e.closing.Load()
}

// StopLocalTasks stops and requeues every local task, and tells the agent to exit once none is running.
// It does not wait: call it repeatedly until the agent is gone.
func (e *Engine) StopLocalTasks() {
	e.mu.Lock()
	e.applyAndUnlock(func() {
		e.state.Suspend()
		if e.state.NoLocalTasks() {
			e.state.StopAgent()
		}
	})
}

// Close commits the remaining changes and stops the engine. The agent's tasks keep running.
func (e *Engine) Close() {
	e.RefuseCalls()
	e.stop()
	<-e.stopped
}
