package cli_test

import (
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestANameIsEnoughWhereOnlyOneObjectHasIt(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	site.Batchhub("start").Succeeds()
	site.Batchhub("wait").Fails("batchhub: the engine has no job")
	site.Batchhub("account", "env").Fails("batchhub: the engine has no account")

	for _, name := range []string{"one", "two"} {
		job := wire.JobID{Account: site.NewAccount(name), Name: "work"}
		testbed.Must(t, site.AddJob(t.Context(), job.Account, testbed.JobSpec("work", "pool-"+name)))
		testbed.Must(t, site.AddTask(t.Context(), job, testbed.TaskSpec("both", "true")))
		testbed.Must(t, site.AddTask(t.Context(), job, testbed.TaskSpec("only-"+name, "true")))
	}
	for _, name := range []string{
		"only-two", "ONLY-TWO", "work/only-two", "work only-two", "westeurope/two/jobs/work both", "westeurope/two/jobs/work/tasks/both",
	} {
		testbed.Contains(t, site.Batchhub(strings.Fields("why "+name)...).Succeeds(), "Its job's pool, pool-two, does not exist.")
	}
	const bothJobs = "there is more than one job; name one of: westeurope/one/jobs/work, westeurope/two/jobs/work"
	const hint = `; "batchhub status" shows what it has`
	for command, want := range map[string]string{
		"wait":     bothJobs,
		"why work": bothJobs,
		"why both": "there is more than one task; " +
			"name one of: westeurope/one/jobs/work/tasks/both, westeurope/two/jobs/work/tasks/both",
		"account env":                   "there is more than one account; name one of: westeurope/one, westeurope/two",
		"account env three":             `the engine has no account named "three"` + hint,
		"wait nope":                     `the engine has no job named "nope"` + hint,
		"why nope":                      `the engine has no job or task named "nope"` + hint,
		"why work/nope":                 `the engine has no task named "work/nope"` + hint,
		"logs work nope":                `the engine has no task named "work/nope"` + hint,
		"why westeurope/one/jobs/nope":  "Job nope does not exist in account westeurope/one. (JobNotFound)",
		"wait one/work":                 `"one/work" is not the id of a job, which has the form LOCATION/ACCOUNT/jobs/NAME`,
		"logs westeurope/one/work/both": `"westeurope/one/work/both" is not the id of a task, which has the form LOCATION/ACCOUNT/jobs/JOB/tasks/NAME`,
	} {
		wantText(t, site.Batchhub(strings.Fields(command)...).Fails(), "batchhub: "+want+"\n")
	}
}
