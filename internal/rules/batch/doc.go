// Package batch holds the scheduler's rules. It does no I/O and reads no clock.
//
// # Objects
//
// A [State] holds all that is live in one engine: regions, storage accounts, faults, failovers and Batch accounts.
// An account owns pools, jobs, job schedules, application packages and task hubs. A pool owns nodes, which agents host.
// A job owns tasks and task arrays, and names its pool, which need not exist. Each start of a task is an attempt.
// Any process that an agent is asked to start is a run. Records and runs are numbered from one counter, the serial.
// Maps of objects are keyed by the folded name (see wire.Fold), since Batch's ids ignore case.
//
// # How a change flows
//
//  1. The caller sets the time with [State.Advance], which fires the timers that are due.
//  2. An operation, such as [State.AddTask] or an agent's [State.Report], changes its own records, and adds
//     what else that affects to the State's stale sets. An operation that returns an error has changed nothing.
//  3. [State.Settle] works through the stale sets until all are empty: it ends jobs, resizes pools and places tasks.
//  4. [State.TakeChanges] hands over the records to commit and the commands for agents. The caller
//     commits the records, calls [State.Committed], and only then sends the commands.
//
// [State.Restore] rebuilds a State from what was committed. A State is not safe for concurrent use.
//
// # Files
//
//	state*, record*      the State and its timers; what is stored, and how it is read back
//	account*, region     accounts with their quotas and packages; declared regions
//	pool*, node*         resizing, autoscale and zones; a node's boot, start task, recovery and files
//	job*, task*          schedules, job preparation and release; attempts, dependencies, and why a task waits
//	task_array*          an array's items, in pages that are read on demand; blocks, which stand for its tasks until each starts
//	stage*               pipelines: what feeds what, the receipts of completed tasks, and which of them must run again
//	dispatch*            which task starts next, and on which node, by slots and resources
//	assignment           short tasks that wait on a node, and start there without a round trip
//	agent*, run*         the engine's side of an agent's connection; the runs that it is sent, and their results
//	storage*, hub*       storage accounts and the blobs to keep or delete; task hubs and their workers
//	fault*, failover*    staged failures; keeping two jobs in step
//	findings*, monitor*  what would not survive a failure; what the dashboard and the metrics show
//	history*             what is appended to the history, and what has not ended yet
//	prune*               which ended work may be deleted, and how to tell that Terraform manages it
//	backup*              making a backup's records fit for a new engine, or another region
//
// Tests drive a State through the stand-ins for an engine, a store and an agent in harness*, and simulation* does so at random.
package batch
