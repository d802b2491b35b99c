//go:build browser

package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// tab is a page in a headless Chromium of its own. The test fails on an exception or a breach of the page's policy.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T, more ...chromedp.ExecAllocatorOption) *tab {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("these tests need chromium on PATH: %v", err)
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(program), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-gpu", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("hide-scrollbars", true))
	limited, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	browser, closeBrowser := chromedp.NewExecAllocator(limited, append(options, more...)...)
	ctx, closeTab := chromedp.NewContext(browser)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // If it will not close, it is killed next.
		closeTab()
		closeBrowser()
		stop()
		listening.Wait()
	})
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// Some tests have the engine refuse, or not answer.
			refused := strings.HasPrefix(message.Text, "Failed to load resource") &&
				(strings.Contains(message.URL, "/api/") || strings.Contains(message.URL, "/passes"))
			if !refused {
				t.Errorf("the console says: %s (%s:%d)", message.Text, message.URL, message.Line)
			}
		}
	})
	b := &tab{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

// open follows the link that "batchhub ui" prints.
func (r *rig) open() *tab {
	r.t.Helper()
	b := newTab(r.t)
	b.load(chromedp.Navigate(strings.TrimSpace(r.Batchhub("ui", "--print").Succeeds())))
	b.shows("Overview", "Live")
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testbed.Must(b.t, chromedp.Do(b.ctx, steps...))
}

// load waits for the new document that a navigation brings. chromedp's own wait can end while the old one is still there:
// the page saves its place with replaceState as it unloads, which looks like the end of a navigation within the document.
func (b *tab) load(navigation chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.WaitEvent(page.LoadEventFired, nil, navigation))
	testbed.Must(b.t, err)
}

// eval gives an expression's value as text.
func (b *tab) eval(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	testbed.Must(b.t, err)
	return text
}

// until waits for an expression's value to meet a condition.
func (b *tab) until(expression, what string, holds func(string) bool) {
	b.t.Helper()
	last, met := "", false
	defer func() {
		if !met {
			b.t.Logf("it was last %s", last)
		}
	}()
	testbed.Eventually(b.t, expression+" "+what, func() bool {
		last = b.eval(expression)
		met = holds(last)
		return met
	})
}

func (b *tab) is(expression, want string) {
	b.t.Helper()
	b.until(expression, "is "+want, func(got string) bool { return got == want })
}

func (b *tab) has(selector string, count int) {
	b.t.Helper()
	b.is(fmt.Sprintf("document.querySelectorAll(%q).length", selector), fmt.Sprint(count))
}

// shows waits until the page's visible text has all the phrases.
func (b *tab) shows(phrases ...string) {
	b.t.Helper()
	b.until("document.body?.innerText", fmt.Sprintf("has %q", phrases), func(text string) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(testbed.Unwrap(text), phrase) })
	})
}

// visit goes to a view without loading the page again.
func (b *tab) visit(view string, parameters ...string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("location.hash = %q", "#/"+view+"?"+query(parameters...)))
}

// press works the link or button with that text, by keyboard.
func (b *tab) press(text string) {
	b.t.Helper()
	const focus = `([...document.querySelectorAll("a, button")].find((e) => e.textContent === %q)?.focus(), document.activeElement.textContent)`
	b.is(fmt.Sprintf(focus, text), text)
	b.do(chromedp.KeyEvent("\r"))
}
