package testbed

import "time"

// ProcessorTime waits for the process to exit, and gives what it used, with the children that it waited for.
func (p *Process) ProcessorTime() time.Duration {
	p.tb.Helper()
	p.Wait()
	return p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime()
}
