package browser

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "save screenshots in this `directory`")

// tab is a browser that shows one node's console.
type tab struct {
	t   *testing.T
	ctx context.Context
	// node is the host and port that the page is from.
	node string

	mu sync.Mutex
	// complaints are the page's errors, and its requests to anywhere but its node.
	complaints []string
	requests   int
}

func openTab(t *testing.T, page string, more ...chromedp.ExecAllocatorOption) *tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-lcd-text", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	b := &tab{t: t, node: hostOf(page)}
	allocator, stopBrowser := chromedp.NewExecAllocator(t.Context(), append(options, more...)...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(b.listen))
	t.Cleanup(closeTab)
	b.ctx = ctx
	b.do(chromedp.EmulateViewport(1360, 950), chromedp.Navigate(page))
	return b
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return parsed.Host
}

func (b *tab) listen(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		if b.requests++; hostOf(event.Request.URL) != b.node {
			b.complaints = append(b.complaints, "a request to "+event.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, (&chromedp.ExceptionError{ExceptionDetails: event.ExceptionDetails}).Error())
	case *runtime.EventConsoleAPICalled:
		b.complaints = append(b.complaints, "a call of console."+string(event.Type))
	case *log.EventEntryAdded:
		b.complaints = append(b.complaints, event.Entry.Text)
	}
}

// takeComplaints returns those since it was last called.
func (b *tab) takeComplaints() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.complaints
	if b.complaints = nil; b.requests == 0 {
		b.t.Error("no request has been seen, so a stray one would not be")
	}
	return taken
}

func (b *tab) wantNoComplaints() {
	b.t.Helper()
	if complaints := b.takeComplaints(); len(complaints) > 0 {
		b.t.Errorf("the page complained: %q", complaints)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func evaluate[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func (b *tab) visit(address string) {
	b.t.Helper()
	evaluate[string](b, "location.hash = %q", address)
}

func (b *tab) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, "[...document.querySelectorAll(%q)].map((e) => e.textContent)", selector)
}

// await waits until the elements that a selector matches have some texts between them.
func (b *tab) await(selector string, wants ...string) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf("%s with %q", selector, wants), func() (bool, any) {
		texts := b.texts(selector)
		all := strings.Join(texts, "\n")
		return len(texts) > 0 && !slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(all, want) }), all + "\n" + b.texts("#banner")[0]
	})
}

// follow presses Enter on the first element that has some text.
func (b *tab) follow(selector, text string) {
	b.t.Helper()
	b.await(selector, text)
	evaluate[bool](b, "[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q)).focus(), true", selector, text)
	b.do(chromedp.KeyEvent("\r"))
}

func (b *tab) prefer(scheme string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) screenshot(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name+".png"), png, 0o644)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}
