package engine

// RefuseCalls answers every call from now on with "busy".
func (e *Engine) RefuseCalls() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closing.Store(true)
}

// RefuseCallsIfEmpty is RefuseCalls, unless the engine holds anything. It reports whether it did.
func (e *Engine) RefuseCallsIfEmpty() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.state.Empty() && !e.hasChanges() && e.writing == nil && e.storeFault == nil {
		e.closing.Store(true)
	}
	return e.closing.Load()
}

// RefuseCallsIfBlank is RefuseCallsIfEmpty for which a declared region counts too, and a shutdown under way is a no.
func (e *Engine) RefuseCallsIfBlank() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.state.Blank() && e.closing.CompareAndSwap(false, true)
}

// Closing reports whether calls are refused for good. It never waits, so a health check is answered while the rules wait for the database.
func (e *Engine) Closing() bool {
	return e.closing.Load()
}

// WindDown stops every task, to be queued again, and has the agent exit once
// all are accounted for. It does not wait: call it until the agent is gone.
func (e *Engine) WindDown() {
	e.mu.Lock()
	e.applyAndUnlock(func() {
		if e.state.Suspend(); e.state.Quiet() {
			e.state.DismissAgent()
		}
	})
}

// Close writes what is left and stops the engine. The agent's tasks run on.
func (e *Engine) Close() {
	e.RefuseCalls()
	e.stop()
	<-e.stopped
}
