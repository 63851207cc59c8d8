package browser

import (
	"flag"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var history = flag.Duration("history", 0, "let the load run this long before opening the console, for a fuller screenshot")

func TestDevLoadShowsTheConsoleAlive(t *testing.T) {
	dev, announced := startServer(t, "dev", "--load", "--port", "0"), regexp.MustCompile(`console +(http\S+)\n`)
	var match []string
	eventually(t, "the console's address", func() (bool, any) {
		welcome, err := dev.Log()
		match = announced.FindStringSubmatch(welcome)
		return match != nil, []any{welcome, err}
	})
	time.Sleep(*history)
	b := openTab(t, match[1])
	b.await(".heat .band", "dev-load")
	b.await(".heat .split")
	b.await(".heat .boundary")
	b.await(".attention", "in dev-load takes")
	b.await(".panels table", "dev-load")
	b.await(".feed", "Range ")
	measured := regexp.MustCompile(`^[\d,]{3,} [\d.]+ [µm]?s [\d.]+ [µm]?s$`)
	eventually(t, "throughput and latency", func() (bool, any) {
		figures := strings.Join(b.texts(".tile .figure")[3:], " ")
		return measured.MatchString(figures), figures
	})

	const colours = `(() => {
		const canvas = document.querySelector("canvas");
		return new Set(new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size;
	})()`
	if got := evaluate[int](b, colours); got < 8 {
		t.Errorf("the heat map has %d colours", got)
	}
	pages := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		b.prefer(scheme)
		pages[evaluate[string](b, `dispatchEvent(new Event("resize")), getComputedStyle(document.body).backgroundColor`)] = true
		b.screenshot("overview-" + scheme)
	}
	if len(pages) != 2 {
		t.Errorf("both schemes have the background %v", pages)
	}

	b.do(chromedp.Focus(".heat"), chromedp.KeyEvent(kb.ArrowLeft))
	b.await("#readout", "requests/s between the start and ")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowDown, 100)))
	b.await("#readout", "requests/s between ", " and the end")
	b.follow(".panels table a", "/")
	b.await("pre", `"kind":`)
	b.visit("#ranges?sort=load")
	b.await("tbody tr:first-child", "dev-load")
	b.screenshot("ranges")

	// A hidden tab asks nothing. One that went on would have asked twice in this time.
	const requestsWhileHidden = `(async () => {
		Object.defineProperty(document, "hidden", {value: true});
		document.dispatchEvent(new Event("visibilitychange"));
		const hiddenAt = performance.now();
		await new Promise((resolve) => setTimeout(resolve, 4500));
		return performance.getEntriesByType("resource").filter((entry) => entry.startTime > hiddenAt).length;
	})()`
	evaluate[bool](b, "performance.clearResourceTimings(), true")
	if got := evaluate[int](b, requestsWhileHidden); got > 0 {
		t.Errorf("a hidden tab made %d requests", got)
	}
	b.wantNoComplaints()
}
