package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var satisfy = wire.ExitOptions{DependencyAction: wire.Satisfy}

func performActions(spec *wire.JobSpec) { spec.OnTaskFailure = wire.PerformJobActions }

func onExit(conditions wire.ExitConditions) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.ExitConditions = &conditions }
}

func onCode(code int, options wire.ExitOptions) wire.ExitConditions {
	return wire.ExitConditions{ExitCodes: []wire.ExitCode{{Code: code, ExitOptions: options}}}
}

func (w *world) wantEnded(job wire.JobID, reason string) {
	w.t.Helper()
	got := get(w.Job(job))
	w.equal("the end of "+job.Name, []any{got.State, got.ExecutionInfo.TerminateReason}, []any{wire.JobComplete, reason})
}

func TestExitConditionsDecideWhetherDependentsRun(t *testing.T) {
	type row struct {
		conditions wire.ExitConditions
		result     agentwire.RunResult
		then       string
	}
	const tolerated, blocked = "a:failure b:running", "a:failure b:active"
	block := wire.ExitOptions{DependencyAction: wire.Block}
	ranges := []wire.ExitCodeRange{{Range: wire.Range{Start: 2, End: 4}, ExitOptions: satisfy}}
	codeAndRange := wire.ExitConditions{ExitCodes: onCode(3, block).ExitCodes, ExitCodeRanges: ranges}
	download := agentwire.RunResult{Failure: &wire.FailureInfo{Code: wire.BlobNotFound}}
	upload := agentwire.RunResult{ExitCode: 3, UploadFailure: &wire.FailureInfo{Code: wire.FileUploadMiscError}}
	each(t, map[string]row{
		"listed code":               {onCode(3, satisfy), agentwire.RunResult{ExitCode: 3}, tolerated},
		"other code":                {onCode(3, satisfy), agentwire.RunResult{ExitCode: 4}, blocked},
		"end of a range":            {wire.ExitConditions{ExitCodeRanges: ranges}, agentwire.RunResult{ExitCode: 4}, tolerated},
		"past a range":              {wire.ExitConditions{ExitCodeRanges: ranges}, agentwire.RunResult{ExitCode: 5}, blocked},
		"code before range":         {codeAndRange, agentwire.RunResult{ExitCode: 3}, blocked},
		"default":                   {wire.ExitConditions{Default: &satisfy}, agentwire.RunResult{ExitCode: 9}, tolerated},
		"default spares success":    {wire.ExitConditions{Default: &block}, agentwire.RunResult{}, "a:success b:running"},
		"listed success":            {onCode(0, block), agentwire.RunResult{}, "a:success b:active"},
		"download":                  {wire.ExitConditions{PreProcessingError: &satisfy, Default: &block}, download, tolerated},
		"download has no code":      {onCode(0, satisfy), download, blocked},
		"download falls to default": {wire.ExitConditions{Default: &satisfy}, download, tolerated},
		"upload":                    {wire.ExitConditions{FileUploadError: &satisfy, Default: &block}, upload, tolerated},
		"code before upload":        {wire.ExitConditions{ExitCodeRanges: ranges, FileUploadError: &block}, upload, tolerated},
		"upload fails a zero exit":  {wire.ExitConditions{}, agentwire.RunResult{UploadFailure: upload.UploadFailure}, blocked},
	}, func(t *testing.T, c row) {
		w := busyWorld(t, 1, "")
		w.addTask("a", onExit(c.conditions))
		w.addTask("b", after("a"))
		w.must(w.DisableJob(theJob, wire.Wait))
		w.finishWith("a", c.result)
		w.restartEngine()
		w.must(w.EnableJob(theJob))
		w.wantTasks(c.then)
		if w.task("b").State == wire.TaskActive {
			w.wantWait("b", wire.WaitDependency, wire.Blocked, "depends on a")
		}
	})
}

func TestAJobActionFollowsTheLastRetry(t *testing.T) {
	type row struct {
		action wire.JobAction
		job    wire.JobState
		tasks  string
	}
	each(t, map[string]row{
		"unset":     {"", wire.JobComplete, "a:failure b:failure"},
		"terminate": {wire.JobActionTerminate, wire.JobComplete, "a:failure b:failure"},
		"disable":   {wire.JobActionDisable, wire.JobDisabled, "a:failure b:active"},
		"none":      {wire.JobActionNone, wire.JobActive, "a:failure b:running"},
	}, func(t *testing.T, c row) {
		w := jobWorld(t, 2, performActions)
		w.addTask("succeeds", command("true"))
		w.addTask("a", retries(1), onExit(onCode(1, wire.ExitOptions{JobAction: c.action})))
		w.addTask("b")
		w.finish("a", 1)
		w.wantJob(wire.JobActive)
		w.finish("a", 1)
		w.wantJob(c.job)
		w.wantTasks(c.tasks)
	})
}

func TestATaskThatEndsItsJobLetsNoDependentStart(t *testing.T) {
	w := jobWorld(t, 1, performActions)
	w.addTask("a", onExit(wire.ExitConditions{Default: &satisfy}))
	w.addTask("b", after("a"))
	w.finish("a", 1)
	w.wantEnded(theJob, "TaskFailed")
	w.equal("starts", w.starts("b"), 0)
}

func TestOnlyAManagedTaskNamesAJobActionWhereItsJobTakesNone(t *testing.T) {
	w := busyWorld(t, 1, "")
	ends := onExit(onCode(7, wire.ExitOptions{JobAction: wire.JobActionTerminate}))
	w.invalid(w.tryTask("a", ends), "exitConditions", "performexitoptionsjobaction")
	w.addTask("unlisted", ends, managed, command("false"))
	w.addTask("a", ends, managed)
	w.finish("a", 7)
	w.wantEnded(theJob, "TaskFailed")
}

func TestBadExitConditionsAndRangesAreRefused(t *testing.T) {
	w := busyWorld(t, 0, "")
	backwards := wire.ExitConditions{ExitCodeRanges: []wire.ExitCodeRange{{Range: wire.Range{Start: 2, End: 1}}}}
	w.invalid(w.tryTask("a", onExit(backwards)), "exitConditions", "holds no number")
	w.invalid(w.tryTask("a", onExit(onCode(1, wire.ExitOptions{DependencyAction: "skip"}))), "exitConditions", "is not one of")
	w.invalid(w.tryTask("a", afterRange(2, 1)), "dependsOn.taskIdRanges", "holds no number")
	w.invalid(w.tryTask("a", afterRange(-1, 1)), "dependsOn.taskIdRanges", "out of range")
	w.invalid(w.tryTask("02", afterRange(1, 3)), "dependsOn.taskIdRanges", "could never start")
}
