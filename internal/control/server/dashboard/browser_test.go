//go:build browser

package dashboard_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/kballard/go-shellquote"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestThePageShowsAPoolReplacementAndAnOutageAsTheyHappen(t *testing.T) {
	r := newRig(t)
	b := r.open()
	b.shows("West Europe", "No pools in this region.", "No jobs yet.")
	r.replacePoolAndLoseAZone()
	b.shows("1 zone down", "The heartbeats of 1 node have stopped.", "1 unusable")
	b.has("td.down .node.bad", 1)
	b.has("td .node.busy", 2)

	b.press("Timeline")
	b.shows("Zone 2 of westeurope down", "p1 deleted", "work moved from p1 to p2")
	b.has(".lane", 6)
	b.has(".lane .span.warn", 4)
	b.has(".lane:has(.struck):has(.phase.bad)", 1)
	b.is(`document.querySelector(".lane:has(.struck) .unseen").textContent.replace(/; (creating|starting) at [^;]+| at [^;]+/g, "")`,
		"Zone 2; 1 requeued; unusable; Zone 2 of westeurope down")

	// A drag that begins and ends on one attempt zooms, and a click on it leads to its task.
	const bar = `document.querySelector(".span.busy").getBoundingClientRect()`
	var x, y float64
	point := func() {
		_, err := fmt.Sscan(b.eval(fmt.Sprintf("`${%[1]s.right - 40} ${%[1]s.top + 5}`", bar)), &x, &y)
		testbed.Must(t, err)
	}
	b.press("Pause")
	b.shows("Paused")
	point()
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x+30, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x+30, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.is(`/^#\/timeline\?from=\d+&to=\d+$/.test(location.hash)`, "true")
	b.has(".lane", 3)
	point()
	b.do(chromedp.MouseClickXY(x, y))
	b.shows("sleep 600", "Attempt 1 requeued Its node left the pool", "pool p1", "Attempt 2 running", "pool p2")
	b.press("Resume")

	r.pairWithStandby()
	_, err := r.SwitchFailover(t.Context(), "pair", wire.Standby)
	testbed.Must(t, err)
	b.visit("faults")
	b.shows("Zone 2 of westeurope down", "in force", "Failover pair", "standby active", "asked for, orderly")
	b.visit("timeline")
	b.shows("pair switched to its standby")
}

func TestThePageShowsNamesAndOutputAsText(t *testing.T) {
	const markup = `<img src=x onerror="document.title='ran'"><b>'&amp;</b>`
	r := newRig(t)
	testbed.Must(t, r.AddPool(t.Context(), r.P1.Account, testbed.PoolSpec("p1", 1, 1)))
	job, broken := testbed.JobSpec("work", "p1"), testbed.PoolSpec("__proto__", 1, 1)
	task := testbed.TaskSpec("constructor",
		shellquote.Join("sh", "-c", `echo "$0"; printf '\033[31m</pre><script>red</script>\377' >&2; exit 3`, markup))
	job.DisplayName, task.DisplayName = markup, markup
	broken.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: shellquote.Join("sh", "-c", `echo "$0" >&2; exit 1`, markup)}}
	testbed.Must(t, r.AddPool(t.Context(), r.P1.Account, broken))
	testbed.Must(t, r.AddJob(t.Context(), r.P1.Account, job))
	r.Complete(task)
	r.runOrchestration(r.NewHub(wire.HubSpec{}), markup+"/?#=%")

	b := r.open()
	asText := func(phrases ...string) {
		t.Helper()
		b.shows(append(phrases, markup)...)
		b.has("main :is(img, b, script)", 0)
	}
	asText("__proto__", "The start task failed")
	b.press("work")
	asText("constructor " + markup + " failed")
	b.press("constructor")
	asText("Standard output", "</pre><script>red</script>\ufffd", "Why it failed It exited with code 3.")
	b.is(`document.querySelector("pre").textContent`, markup+"\n")
	b.press("Attempt 1")
	asText("constructor, attempt 1", "</pre><script>red</script>\ufffd")
	b.press("Task hubs")
	b.shows("1 failed")
	b.press("main")
	asText("Instance queue wait", "0, 1, 2, 3")
	b.press(markup + "/?#=%")
	asText("Why it failed Error: "+markup, "task completed", "42")
	b.is("document.title", markup+"/?#=% · batchhub")
	b.visit("job", "id", markup[:6]+">")
	b.shows("Bad link", `"<img s>" is not the id of a job`)
	b.visit("timeline", "scope", markup)
	asText("No node was there")

	b.is(`performance.getEntriesByType("resource").every((e) => e.name.startsWith(location.origin + "/ui/"))`, "true")
}

func TestALongJobIsPagedAndSearchedByKeyboardWhileItChanges(t *testing.T) {
	r := newRig(t)
	r.WithJob(0, 1)
	r.queueMany("frame", 120, "true")
	b := r.open()
	b.press("work")
	b.shows("Held up", "has no usable node. Raise its target.")
	b.is("document.activeElement.tagName + document.title", "H1work · batchhub")
	b.has("tbody tr", 50)
	b.press("Next")
	b.shows("frame-99")
	b.press("Next")
	b.has("tbody tr", 20)

	b.eval(`document.querySelector("input").focus()`)
	b.do(chromedp.KeyEvent("frame-1"))
	b.has("tbody tr", 31)
	testbed.Must(t, r.ResizePool(t.Context(), r.P1, wire.PoolResize{
		TargetDedicatedNodes: new(1), ResizeTimeout: wire.DefaultResizeTimeout, NodeDeallocationOption: wire.DeallocateRequeue,
	}))
	b.shows("100%")
	b.do(chromedp.KeyEvent("7"))
	b.has("tbody tr", 1)

	b.load(chromedp.Reload())
	b.shows("frame-17 succeeded")
	b.has("tbody tr", 1)
	b.is(`document.querySelector("input").value + document.querySelector("[role=progressbar]").ariaValueText`, "frame-17120 succeeded")
	b.press("Failed")
	b.shows("No task matches.")
	r.addNightlySchedule("nightly")
	b.visit("jobs")
	b.shows("Schedules", `"30 2 * * *" in Europe/Berlin`)
	b.press("nightly")
	b.shows("No job matches.")
	b.press("Dark theme")
	b.is("getComputedStyle(document.body).backgroundColor", "rgb(14, 17, 22)")
}

func TestADeepLinkSurvivesSigningInAndThePageOutlastsTheEngine(t *testing.T) {
	r := newRig(t)
	r.WithJob(0, 1).Queue(testbed.TaskSpec("stuck", "true"))
	b, token := newTab(t), r.token()
	b.load(chromedp.Navigate(r.address + "#/task?id=" + r.taskID("stuck")))
	b.shows("Sign in")
	b.do(chromedp.KeyEvent("wrong\r"))
	b.shows("The token is not this engine's.")
	b.eval(`document.querySelector("input").value = ""`)
	b.do(chromedp.KeyEvent(token + "\r"))
	b.shows("Why it waits Pool p1 has no usable node.", "stalled")
	kept := b.eval(`JSON.stringify([location.href, localStorage, sessionStorage, document.cookie, performance.getEntries().map((e) => e.name)])`)
	log, err := os.ReadFile(r.Data.EngineLog())
	testbed.Must(t, err)
	kept += string(log) + r.Batchhub("audit", "--json").Succeeds()
	if strings.Contains(kept, token) {
		t.Errorf("the token is in %s", kept)
	}

	r.Batchhub("stop").Succeeds()
	b.shows("Offline", "The engine does not answer. Trying again; what you see is out of date.", "Why it waits")
	b.press("Jobs")
	b.shows("No connection")
	r.Batchhub("start").Succeeds()
	b.shows("Live", "work")

	r.Batchhub("token", "rotate").Succeeds()
	b.shows("Sign in", "The pass has expired")
	b.eval(fmt.Sprintf("location.href = %q", strings.TrimSpace(r.Batchhub("ui", "--print").Succeeds())))
	b.shows("Usable nodes")
	b.is("location.hash", "#/")
	b.press("Sign out")
	b.shows("Sign in")
	b.is("localStorage.length", "0")
}
