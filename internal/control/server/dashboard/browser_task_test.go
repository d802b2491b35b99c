//go:build browser

package dashboard_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/kballard/go-shellquote"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestATasksPageNamesItsItemAndAccountAndLinksItsDependencies(t *testing.T) {
	r := newRig(t)
	r.WithJob(1, 2).Queue(tolerated("optional"))
	r.putArray(testbed.TaskSpec("scan", "true"), map[string]string{"a": "отчёты/Москва.pdf", "b": "東京.pdf"})
	r.Complete(testbed.TaskSpec("last", "true", "optional", "scan"))
	b := r.open()
	b.visit("task", "id", r.taskID("last"))
	b.shows("Account " + r.P1.Account.Name + " in westeurope")
	b.press("optional")
	b.shows("failed, tolerated", "the tasks that depend on it go on")
	b.eval("history.back()")
	b.press("scan")
	b.shows("scan-a отчёты/Москва.pdf", "1 tolerated")
	b.has("tbody tr", 2)
	b.press("scan-b")
	b.shows("Item 東京.pdf")
}

func TestTheLastOutputSeenStaysWhenItsNodeGoesDown(t *testing.T) {
	r := newRig(t)
	r.WithJob(1, 1)
	r.queueSecondTry("flaky")
	b := r.open()
	b.visit("task", "id", r.taskID("flaky"))
	b.shows("7 bytes second")
	r.crashNode()
	b.shows("This is the last output seen. second")
	b.shows("Why it waits", "was cut off", "This is the last output seen. second")
	b.load(chromedp.Reload())
	b.until("document.querySelector('.halves')?.innerText", "labels the first try's output", func(text string) bool {
		return strings.Contains(text, "This is the output of an earlier try, which started at") && strings.Contains(text, "first")
	})
}

func TestASelectionInLiveOutputSurvivesUpdates(t *testing.T) {
	r := newRig(t)
	feed := filepath.Join(t.TempDir(), "feed")
	testbed.Must(t, os.WriteFile(feed, []byte("chosen words\n"), 0o600))
	emit := func(text string) {
		file, err := os.OpenFile(feed, os.O_APPEND|os.O_WRONLY, 0)
		testbed.Must(t, err)
		_, err = file.WriteString(text)
		testbed.Must(t, err)
		testbed.Must(t, file.Close())
	}
	r.WithJob(1, 1).Queue(testbed.TaskSpec("tail", shellquote.Join("tail", "-n", "+1", "-f", feed)))
	b := r.open()
	b.visit("task", "id", r.taskID("tail"))
	b.shows("chosen words")
	b.eval(`((text) => getSelection().setBaseAndExtent(text, 0, text, 6))(document.querySelector("pre").firstChild)`)
	emit("a later line\n")
	b.shows("a later line")
	b.is("getSelection()", "chosen")

	// The selected words now fall out of the tail that the engine sends.
	emit(strings.Repeat("filler\n", wire.OutputTailSize/6) + "the end\n")
	b.shows("The last 64.0 KiB")
	b.is("getSelection()", "chosen")
	b.eval("getSelection().removeAllRanges()")
	b.shows("the end")
}

func TestOutputReadsAsOnATerminal(t *testing.T) {
	b := newRig(t).open()
	b.eval(`import("./js/terminal.js").then((module) => Object.assign(window, module))`)
	b.is("typeof asOnTerminal", "function")
	for output, want := range map[string]string{
		"10%\r55%\r100%\ndone\r\n":                           "100%\ndone\n",
		"downloading\rok\x1b[K\n":                            "ok\n",
		"long line\rab":                                      "abng line",
		"a: 1\nb: 1\n\x1b[2A\x1b[2Ka: 2\n\x1b[1Bend":         "a: 2\nb: 1\nend",
		"\x1b[?25l\x1b]0;title\a\x1b[1;31mred\x1b(B\x1b[m\a": "red",
		"old\nscreen\x1b[H\x1b[2Jnew":                        "new",
		"ab\b😀\tc\x1b[3":                                     "a😀\tc",
		"\x1b[999999999Cx":                                   strings.Repeat(" ", 500) + "x",
	} {
		quoted, err := json.Marshal(output)
		testbed.Must(t, err)
		if got := b.eval(fmt.Sprintf("asOnTerminal(%s)", quoted)); got != want {
			t.Errorf("%q reads %q, want %q", output, got, want)
		}
	}
}

func TestAnOrchestrationsPageLeadsToItsWholeInput(t *testing.T) {
	r := newRig(t)
	id := r.startIdleOrchestration(r.NewHub(wire.HubSpec{}), "order", strings.Repeat("word ", 1200)+"the end")
	b := r.open()
	b.visit("instance", "id", id)
	b.shows("It waits for an external event", "in westeurope")
	b.press("Read all 5.9 KiB")
	b.shows("word the end")
}
