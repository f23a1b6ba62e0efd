package console_test

import (
	"context"
	"encoding/json/v2"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/throng/throng/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "directory in which to save a screenshot of each view")

// tab is a page in headless Chromium. Its test fails on any exception, console error or
// policy violation, and on any request to a host that the test did not expect.
type tab struct {
	t      *testing.T
	ctx    context.Context
	server testkit.API

	mu       sync.Mutex
	errors   []string
	requests []string
	allowed  []string // substrings of the errors and URLs that the test expects
}

func openTab(t *testing.T, server testkit.API, fragment string) *tab {
	t.Helper()
	b := &tab{t: t, server: server}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testkit.FindProgram(t, "chromium", "chromium")),
		chromedp.NoSandbox, chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(b.recordEvent))
	t.Cleanup(closeTab)
	t.Cleanup(b.checkRecordedEvents)
	b.ctx = ctx
	b.runActions(chromedp.EmulateViewport(1360, 860), chromedp.Navigate(server.URL+"/"+fragment))
	return b
}

func openSignedInTab(t *testing.T, server testkit.API) *tab {
	t.Helper()
	b := openTab(t, server, "#key="+server.Key)
	b.waitForText("h1", "Overview")
	return b
}

func (b *tab) recordEvent(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.errors = append(b.errors, encodeJSON(e.ExceptionDetails))
	case *runtime.EventConsoleAPICalled:
		b.errors = append(b.errors, encodeJSON(e.Args))
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			b.errors = append(b.errors, e.Entry.Text+" "+e.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	}
}

func (b *tab) allowErrors(parts ...string) { b.allowed = append(b.allowed, parts...) }

func (b *tab) checkRecordedEvents() {
	b.mu.Lock()
	defer b.mu.Unlock()
	isAllowed := func(text string) bool {
		return slices.ContainsFunc(b.allowed, func(part string) bool { return strings.Contains(text, part) })
	}
	for _, text := range slices.DeleteFunc(b.errors, isAllowed) {
		b.t.Errorf("expected no browser errors, got %.600s", text)
	}
	if len(b.requests) == 0 {
		b.t.Error("expected at least 1 recorded request, got 0")
	}
	for _, url := range b.requests {
		isLocal := strings.HasPrefix(url, b.server.URL+"/") || strings.HasPrefix(url, "data:")
		if !isLocal && !isAllowed(url) || strings.Contains(url, b.server.Key) {
			b.t.Errorf("expected only allowed URLs without the key, got %.200s", url)
		}
	}
}

func encodeJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (b *tab) runActions(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testkit.RequireNoError(b.t, chromedp.Do(b.ctx, steps...))
}

// evaluateScript runs a script. Each %s in it is an argument, as JSON.
func evaluateScript[T any](b *tab, script string, args ...any) T {
	b.t.Helper()
	for i, arg := range args {
		args[i] = encodeJSON(arg)
	}
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, args...), chromedp.EvalAwaitPromise))
	testkit.RequireNoError(b.t, err)
	return value
}

func (b *tab) getTexts(selector string) []string {
	b.t.Helper()
	return evaluateScript[[]string](b, `Array.from(document.querySelectorAll(%s), e => e.textContent)`, selector)
}

// waitUntil waits until the texts of a selector's elements satisfy check.
func (b *tab) waitUntil(selector string, expected any, check func([]string) bool) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !check(b.getTexts(selector)); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s: expected %q, got %.300q; page text: %.1000q", selector, expected, b.getTexts(selector), b.getTexts("main"))
		}
	}
}

func (b *tab) waitForText(selector, part string) {
	b.t.Helper()
	b.waitUntil(selector, part, func(texts []string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) })
	})
}

func (b *tab) waitForExactTexts(selector string, expected ...string) {
	b.t.Helper()
	b.waitUntil(selector, expected, func(texts []string) bool { return slices.Equal(texts, expected) })
}

func (b *tab) openRoute(route string) {
	b.t.Helper()
	evaluateScript[string](b, `location.hash = %s`, "#/"+route)
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.waitForText(selector, "")
	b.runActions(chromedp.Click(chromedp.CSS(selector)))
}

// fillField replaces the text of a field by typing. A final \r presses Enter.
func (b *tab) fillField(selector, text string) {
	b.t.Helper()
	b.waitForText(selector, "")
	evaluateScript[bool](b, `(field => (field.focus(), field.select(), true))(document.querySelector(%s))`, selector)
	b.runActions(chromedp.KeyEvent(text))
}

// checkLayout checks the page at desktop and phone width, and saves screenshots if -screenshots is set.
func (b *tab) checkLayout(name string) {
	b.t.Helper()
	for _, screen := range []struct {
		name, scheme  string
		width, height int64
	}{{"phone", "light", 360, 1500}, {"dark", "dark", 1360, 860}, {"desktop", "light", 1360, 860}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		})
		testkit.RequireNoError(b.t, err)
		b.runActions(chromedp.EmulateViewport(screen.width, screen.height))
		evaluateScript[float64](b, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))`)
		width := evaluateScript[int64](b, `document.documentElement.scrollWidth`)
		if width > screen.width {
			b.t.Errorf("%s: expected a width of at most %d px, got %d", name, screen.width, width)
		}
		if *screenshots != "" {
			evaluateScript[bool](b, `Promise.allSettled(document.getAnimations().map(a => a.finished)).then(() => true)`)
			screenshot, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			testkit.RequireNoError(b.t, err)
			testkit.RequireNoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen.name+".png"), screenshot, 0o600))
		}
	}
	unnamed := evaluateScript[[]string](b, `Array.from(document.querySelectorAll("a, button, input, select, textarea"))
		.filter(e => !(e.labels?.length || e.ariaLabel || e.textContent.trim())).map(e => e.outerHTML)`)
	if len(unnamed) > 0 {
		b.t.Errorf("%s: expected every control to have an accessible name, got %q", name, unnamed)
	}
}
