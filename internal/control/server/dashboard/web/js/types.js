// The replies of the Go files two folders up. Times that are numbers are Unix milliseconds, and durations are milliseconds
// unless their names say seconds.

/**
 * @template T
 * @typedef {{items: T[], page: number, size: number, total: number}} Page
 */

/**
 * @typedef {{name: string, role: string, accounts: string[]}} Holder
 * @typedef {{version: string, now: number, faults: number, trouble: string, holder: Holder, view: any}} Reply
 * @typedef {{active: number, running: number, completed: number, succeeded: number, failed: number}} Counts
 *
 * @typedef {{machine?: string, enforcement?: string, sandbox?: string, containerRuntime?: string}} NodeAbilities
 * @typedef {{counts: Record<string, number>, nodes: ({id: string, state: string, tasks: number} & NodeAbilities)[]}} Zone
 * @typedef {{id: string, name: string, account: string, state: string, vmSize: string, slots: number, target: number, usable: number,
 *   problems: string[], zones: Record<string, Zone>}} Pool
 * @typedef {{name: string, displayName: string, zones: string[], downZones: string[], outage: string, pools: Page<Pool>}} Region
 * @typedef {{name: string, location: string, zone?: string, state: string, drained?: boolean, address?: string, version: string, nodes: number,
 *   runningTasks: number, cores: number, memory: number, gpus?: number, reserved: {cores?: number, memory?: number, gpus?: number}}} Machine
 * @typedef {{nodes: number, usable: number, tasks: Counts, regions: Region[], jobs: Page<Job>, machines: Page<Machine>, limited: boolean}} Overview
 *
 * @typedef {{id: string, name: string, displayName: string, account: string, pool: string, state: string, held: boolean, created: string,
 *   counts: Counts, obstacle: {outlook: string, message: string} | null, tolerated: number, movingTo: string,
 *   workers: boolean, ending: string}} Job
 * @typedef {{name: string, account: string, state: string, timetable: string, next?: string, keepJobs: number | null}} Schedule
 * @typedef {{name: string, state: string, pool: string, node: string, zone: string, started?: string, ended?: string, exitCode: number | null,
 *   retries: number, requeues: number, why: string, outlook: string, displayName: string, item: string, itemIsFile: boolean, tolerated: boolean,
 *   starts: number, peakMemory: number}} Task
 * @typedef {{text: string, size: number, omitted: number, problem: string, earlier: boolean, started?: string}} Output
 * @typedef {Task & TaskHistory & {job: string, commandLine: string, image: string, resources: string, created: string, dependsOn: string[], dependsOnArrays: string[],
 *   moreDependencies: number, stdout: Output, stderr: Output}} TaskDetail
 *
 * @typedef {{serial?: number, job: string, task: string, task_serial: number, attempt: number, array?: string, item?: string, pool: string,
 *   node: string, zone?: string, outcome: string, tolerated?: boolean, cause?: string, reason?: string, exit_code?: number, started: string,
 *   ended?: string, queue_seconds: number, run_seconds: number, cpu_seconds: number, peak_memory_bytes?: number}} Attempt
 * @typedef {{attempts: Attempt[], taskSerial: number, jobExists: boolean}} TaskHistory
 * @typedef {TaskHistory & {attempt: Attempt, stdout: Output, stderr: Output}} AttemptDetail
 *
 * @typedef {{median_seconds: number, p95_seconds: number, max_seconds: number}} Distribution
 * @typedef {{from?: string, to?: string, elapsed_seconds: number, attempts: number, succeeded: number, failed: number, running: number,
 *   retried: number, interrupted: number, queue_time: Distribution, run_time: Distribution, retried_seconds: number, interrupted_seconds: number,
 *   cpu_seconds: number, peak_memory_bytes: number, core_hours: number, cost: number | null}} Figures
 * @typedef {Figures & {name: string}} NamedFigures
 * @typedef {{pool: string, vm_size: string, node_hours: number, core_hours: number, cost: number | null, busy: number}} PoolFigures
 * @typedef {{length: number, queue_seconds: number, run_seconds: number, steps: Attempt[]}} CriticalPath
 * @typedef {{from: string, to: string, running: number, queued: number}} Activity
 * @typedef {{from_seconds: number, to_seconds: number, attempts: number}} Bin
 * @typedef {{cause: string, reason: string, attempts: number, seconds: number}} Interruption
 * @typedef {Figures & Incidents & {job?: string, job_exists: boolean, one_run: boolean, before: Figures | null, pruned_until?: string,
 *   findings: {kind: string, message: string}[] | null, slowest: Attempt[], critical_path: CriticalPath | null, interruptions: Interruption[],
 *   groups: NamedFigures[], jobs: Page<NamedFigures>, pools: Page<PoolFigures>, node_core_hours: number, node_cost: number | null,
 *   activity: Activity[], run_times: Bin[]}} Report
 *
 * @typedef {{job: string, at: number, from: string, to: string}} Move
 * @typedef {{faults: Fault[], switches: {failover: string, at: number, to: string}[], moves: Move[]}} Incidents
 * @typedef {{start: number, end: number, job?: string, task?: string, attempt?: number, tolerated?: boolean, counts: number[]}} Span
 * @typedef {{node: string, zone: string, born: number, gone: number, phases: {at: number, state: string}[], spans: Span[],
 *   pool: {id: string, serial: string, slots: number, state: string}}} Lane
 * @typedef {Incidents & {from: number, to: number, since: number, lanes: Page<Lane>}} Timeline
 *
 * @typedef {{length: number, wait: number}} Queue
 * @typedef {{id: string, managed: boolean, draining: boolean, activities: number, orchestrators: number}} Worker
 * @typedef {{id: string, profile: string, managed: boolean, target: number, job: string, workers: Worker[], owners: string[],
 *   instanceQueue: Queue, activityQueue: Queue, counts: Record<string, number>, entities: number,
 *   decisions: {at: string, from: number, to: number, reason: string}[], problems: string[]}} Hub
 * @typedef {{id: string, name: string, status: string, created: string, updated: string}} Instance
 * @typedef {{time: string, event: string, action?: number, name?: string, target?: string, failure?: string, data: string, part: string}} HistoryEntry
 * @typedef {Instance & {hub: string, parent: string, input: string, output: string, customStatus: string, failure: string,
 *   history: Page<HistoryEntry>, cut: Record<string, number>, waits: string}} InstanceDetail
 * @typedef {{hub: string, instance: string, text: string, size: number, page: number, pages: number}} Payload
 *
 * @typedef {{id: string, kind: string, location?: string, zone?: string, accountId?: string, poolId?: string, mode?: string,
 *   inForce: boolean, staged: string, expires?: string, ended: number, nodes: string[]}} Fault
 * @typedef {{at: string, to: string, automatic: boolean, forced: boolean, recoveryTime: number, recoveryPoint: number, resubmitted: number}} Switch
 * @typedef {{name: string, primary: string, standby: string, remote: string, active: string, wanted: string, reachable: boolean,
 *   problem: string, lag: number | null, duplicates: number, switches: Switch[]}} Failover
 */

export {};
