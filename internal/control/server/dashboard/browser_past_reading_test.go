//go:build browser

package dashboard_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// period is a fixed window of the timeline.
type period struct{ from, to time.Time }

// periodSince ends now. The clock has left it on return, so nothing that starts afterwards falls inside.
func (r *rig) periodSince(from time.Time) period {
	r.t.Helper()
	p := period{from, time.Now().Add(time.Millisecond)}
	testbed.Eventually(r.t, "the period is over", func() bool { return time.Now().UnixMilli() > p.to.UnixMilli() })
	return p
}

func (p period) timeline() string {
	return "timeline?" + query("from", fmt.Sprint(p.from.UnixMilli()), "to", fmt.Sprint(p.to.UnixMilli()))
}

// pagesOfThePast lists the pages that must read the same after the engine has changed.
func (r *rig) pagesOfThePast(p period) []string {
	return []string{
		p.timeline(),
		"faults",
		"report?" + query("job", r.Work.String()),
	}
}

// pageAsLines gives a page's text, its tooltips and links, and where the timeline draws each mark.
const pageAsLines = `[
	document.querySelector("main").innerText,
	...[...document.querySelectorAll("main [data-tip]")].map((e) => e.dataset.tip.replaceAll("\n", " | ")),
	...[...document.querySelectorAll("main :is(table, .chart) a")].map((e) => e.getAttribute("href")),
	...[...document.querySelectorAll(".chart rect")].map((e) => ["class", "x", "y", "width"].map((name) => e.getAttribute(name)).join(" ")),
].join("\n")`

// followsTheClock matches how long a fault has been in force, a failover's lag, and the day that times gain at midnight.
var followsTheClock = regexp.MustCompile(`(\d+ min )?[\d.]+ m?s\s+(when it is deleted|ago)|[A-Z][a-z]{2} \d+, `)

// past is all that a user can read about job "work" and a period, by where it was read.
type past map[string]string

// readPast takes a tab that is signed in to the rig's engine.
func (r *rig) readPast(b *tab, p period) past {
	r.t.Helper()
	var served struct{ View json.RawMessage }
	testbed.Must(r.t, json.Unmarshal([]byte(r.view("report", "job", r.Work.String()).Body), &served))
	read := past{"report": r.reportText("work"), "report --json": r.reportText("work", "--json"), "api/report": string(served.View)}
	for _, page := range r.pagesOfThePast(p) {
		b.showAnew(page)
		read["#/"+page] = followsTheClock.ReplaceAllString(b.eval(pageAsLines), "$2")
	}
	return read
}

// wantSamePast signs in to the engine that runs now, and compares what it shows.
func (r *rig) wantSamePast(b *tab, p period, before past) {
	r.t.Helper()
	r.signIn(b)
	for source, text := range r.readPast(b, p) {
		if was, now := strings.Split(before[source], "\n"), strings.Split(text, "\n"); !slices.Equal(was, now) {
			r.t.Errorf("%s has changed. It has lost:\n%s\nand gained:\n%s", source, linesOnlyIn(was, now), linesOnlyIn(now, was))
		}
	}
}

func linesOnlyIn(these, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(others, line) }), "\n")
}

// signIn follows the link that "batchhub ui" prints, in a tab that may have shown an earlier engine at the same address.
func (r *rig) signIn(b *tab) {
	r.t.Helper()
	link := strings.TrimSpace(r.Batchhub("ui", "--print").Succeeds())
	// A browser would keep its document if only the fragment differed.
	b.load(chromedp.Navigate(strings.Replace(link, "#", "?"+rand.Text()+"#", 1)))
	b.shows("Overview", "Usable nodes")
}

// showAnew clears the view before it goes to a page, so that nothing on that can be left from an earlier reply.
func (b *tab) showAnew(page string) {
	b.t.Helper()
	const title = `document.querySelector("h1").textContent`
	b.visit("nowhere")
	b.is(title, "Not found")
	b.eval(fmt.Sprintf("location.hash = %q", "#/"+page))
	refusals := []string{"Not found", "Bad link", "No connection"}
	b.until(title, "is that of "+page, func(got string) bool { return !slices.Contains(refusals, got) })
}

func (r *rig) reportText(args ...string) string {
	r.t.Helper()
	return r.Batchhub(append([]string{"report"}, args...)...).Succeeds()
}

func (r *rig) reportOf(job string) (report wire.Report) {
	r.t.Helper()
	testbed.Must(r.t, json.Unmarshal([]byte(r.reportText(job, "--json")), &report))
	return report
}

// drawnLane is a node as the timeline shows it.
type drawnLane struct {
	Pool, Node, Summary string
	Struck              bool
	// Bars has each attempt's tooltip up to its length, such as "work / a: failed", in order of time.
	Bars []string
}

func (b *tab) drawnLanes() (lanes []drawnLane) {
	b.t.Helper()
	testbed.Must(b.t, json.Unmarshal([]byte(b.eval(`JSON.stringify([...document.querySelectorAll(".lane")].map((lane) => ({
		pool: lane.closest(".block").querySelector(".pool a").textContent,
		node: lane.querySelector("code").textContent,
		summary: lane.querySelector(".unseen").textContent,
		struck: lane.querySelector(".struck") !== null,
		bars: [...lane.querySelectorAll(".span")].sort((a, b) => a.dataset.order - b.dataset.order)
			.map((bar) => bar.dataset.tip.split(";")[0].replace("\n", ": ")),
	})))`)), &lanes))
	return lanes
}

// wantBars checks that the timeline draws just these starts of job "work", each on the node where the task itself says that it ran.
// A task's last start has the outcome that is given for it, or has succeeded. Its earlier ones were requeued.
func (b *tab) wantBars(starts []testbed.Entry, outcomes map[string]string) {
	b.t.Helper()
	got, want := map[string][]string{}, map[string][]string{}
	for i, start := range starts {
		outcome, given := outcomes[start.Task]
		if slices.ContainsFunc(starts[i+1:], func(later testbed.Entry) bool { return later.Task == start.Task }) {
			outcome = "requeued"
		} else if !given {
			outcome = "succeeded"
		}
		place := start.Pool + "/" + start.Node
		want[place] = append(want[place], "work / "+start.Task+": "+outcome)
	}
	for _, lane := range b.drawnLanes() {
		if len(lane.Bars) > 0 {
			got[lane.Pool+"/"+lane.Node] = lane.Bars
		}
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		b.t.Errorf("the timeline draws\n%q, want\n%q", got, want)
	}
}
