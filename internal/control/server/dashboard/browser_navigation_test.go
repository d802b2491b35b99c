//go:build browser

package dashboard_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

func TestThePlaceAndTheSearchBoxFollowTheAddress(t *testing.T) {
	r := newRig(t)
	r.WithJob(0, 1)
	r.queueMany("frame", 120, "true")
	b := r.open()
	b.press("work")
	b.press("Next")
	b.shows("frame-99")
	b.is(`Math.round(document.querySelector("section.card").getBoundingClientRect().top) === 0`, "true")

	b.eval(`[...document.querySelectorAll("a")].find((a) => a.textContent === "frame-90").focus()`)
	place := b.eval("scrollY")
	b.press("frame-90")
	b.shows("Command line")
	b.is("scrollY", "0")
	b.eval("history.back()")
	b.shows("frame-99")
	b.is("scrollY", place)
	b.load(chromedp.Reload())
	b.shows("frame-99")
	b.is("scrollY", place)

	const box = `document.querySelector("input").value`
	b.eval(`document.querySelector("input").focus()`)
	b.do(chromedp.KeyEvent("e-17"))
	b.has("tbody tr", 1)
	b.eval("history.back()")
	b.shows("frame-99")
	b.is(box, "")
	b.eval("history.forward()")
	b.has("tbody tr", 1)
	b.is(box, "e-17")
}

func TestAnExpiredLinkLeavesTheSessionAlone(t *testing.T) {
	r := newRig(t)
	b := r.open()
	pass := b.eval("JSON.stringify(localStorage)")
	b.visit("hubs")
	b.shows("No task hubs yet.")
	b.eval(`location.hash = "#pass=1.expired"`)
	b.shows("Usable nodes")
	b.is("JSON.stringify(localStorage)", pass)

	b.press("Sign out")
	b.shows("Sign in")
	b.eval(`location.hash = "#pass=1.expired"`)
	b.shows("The pass has expired")
	b.is("localStorage.length", "0")
}

func TestAHungEngineIsNotCalledLive(t *testing.T) {
	r := newRig(t)
	b := r.open()
	thaw := r.Freeze(datadir.Engine)
	b.shows("Waiting", "The engine is slow to answer.")
	thaw()
	b.shows("Live")
}
