package browser

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`

func TestTheConsoleThroughAClustersLife(t *testing.T) {
	a := startNode(t, "--locality=zone=a")
	b := openTab(t, "http://"+a.httpAddr)
	b.await("#health", "uninitialised")
	b.await(".attention", "rangekv init")
	b.screenshot("uninitialised")
	for _, view := range []string{"Nodes", "Ranges", "Events"} {
		b.follow("header a", view)
		b.await("[aria-current]", view)
		b.await("main .empty")
	}

	second := startNode(t, "--locality=zone=b", a)
	third := startNode(t, "--locality=zone=c,rack=7", a, second)
	third.run(t, "", "init")
	b.await("#health", "healthy")
	b.follow("header a", "Nodes")
	b.await(".domains h2", "zone=a", "zone=b", "zone=c")
	b.await(".member", third.addr, "zone=c,rack=7")

	showsAnyBytesAsText(b, a)
	pagesThroughKeysAndRanges(b, a)
	showsACopysProgress(b)
	refusesMarkup(b)

	third.Kill()
	b.visit("#overview")
	b.await("#health", "degraded")
	b.await(".attention", third.addr+" does not answer", "short of replicas")
	b.screenshot("degraded")
	b.follow(".attention a", "short of replicas")
	b.await(".replicas .absent")
	b.screenshot("troubled")

	second.Kill()
	b.visit("#nodes")
	b.await("#health", "unavailable")
	b.await(".stale #banner", "lost its majority", "is stale")
	b.await(".member.unreachable", second.addr, third.addr)
	b.await(".member.live", a.addr)
	b.screenshot("no-majority")
	b.wantNoComplaints()

	a.Kill()
	b.await(".silent #banner", "This node gives no data", "is stale")
}

func load(t *testing.T, n node, values map[string]string) {
	t.Helper()
	var records strings.Builder
	for key, value := range values {
		if err := json.NewEncoder(&records).Encode(map[string][]byte{"key_base64": []byte(key), "value_base64": []byte(value)}); err != nil {
			t.Fatal(err)
		}
	}
	n.run(t, records.String(), "import", "-")
}

func showsAnyBytesAsText(b *tab, n node) {
	// Each is a key and its own value, with how it must be shown.
	shown := map[string]string{
		markup:                          markup,
		"..":                            "..",
		"100% #1?a=b&c+d":               "100% #1?a=b&c+d",
		"\xff\xfe\x00 \xe2\x82":         `\xff\xfe\x00 \xe2\x82`,
		`\x41 is four bytes`:            `\x41 is four bytes`,
		"exe.\u202egnp \u200b\u00a0":    `exe.\u{202e}gnp \u{200b}\u{a0}`,
		"\ufeffBOM \x1b[31m\t\r\u0085":  `\u{feff}BOM \x1b[31m\t\r\u{85}`,
		"Zoë 日本 😀 \xed\xa0\x80\xc0\xaf": `Zoë 日本 😀 \xed\xa0\x80\xc0\xaf`,
	}
	values := map[string]string{"huge": strings.Repeat("\x00abc", 2<<20), "empty": "", "lines": "one\ntwo", strings.Repeat("L\xff", 4<<10): "longest"}
	for key := range shown {
		values[key] = key
	}
	load(b.t, n, values)
	b.visit("#keys?flat=true")
	for _, want := range shown {
		b.follow(".keys a", want)
		eventually(b.t, want, func() (bool, any) {
			got := b.texts(".browser h3, .browser pre")
			return slices.Equal(got, []string{want, want}), got
		})
	}
	b.follow(".keys a", "lines")
	b.await("pre", "one\\n\ntwo")
	b.follow(".keys a", `L\xffL\xff`)
	b.await("pre", "longest")
	b.follow(".keys a", "empty")
	b.await(".browser", "The value is empty")
	b.follow(".keys a", "huge")
	b.await(".browser", "8,388,608 bytes", "Only the first 16,384 bytes")
	if got, want := b.texts("pre")[0], strings.Repeat(`\x00abc`, 4096)+"…"; got != want {
		b.t.Errorf("%d bytes of a huge value are shown, want %d", len(got), len(want))
	}
	b.screenshot("keys")

	n.run(b.t, "", "split", markup, "exe.\u202egnp", "\xff\xfe")
	b.visit("#ranges")
	b.await("tbody", markup[:40], `exe.\u{202e}gnp`, `\xff\xfe`)
	b.visit("#events")
	b.await("tbody", "<img src=x", `\u202e`, "an operator asked")
	b.screenshot("events")
	b.visit("#overview")
	b.await(".feed", "<img src=x")
	b.await(".heat .split")
	if evaluate[bool](b, `"ran" in window || !!document.querySelector("main :is(img, script)")`) {
		b.t.Error("a key was taken for markup")
	}
	b.wantNoComplaints()

	b.visit("#keys?keyspace=" + markup)
	b.await(".failure", "no keyspace is named", "<img")
	if got := b.takeComplaints(); len(got) != 1 || !strings.Contains(got[0], "404") {
		b.t.Errorf("a keyspace that does not exist gave %q", got)
	}
}

func pagesThroughKeysAndRanges(b *tab, n node) {
	values, boundaries := map[string]string{}, ""
	for i := range 120 {
		key := fmt.Sprintf("user/%03d", i)
		values[key], boundaries = fmt.Sprint("number ", i), boundaries+key+"\n"
	}
	load(b.t, n, values)
	n.run(b.t, boundaries, "split", "-")
	b.visit("#keys")
	b.follow(".keys a", "user/")
	b.await(".keys", "000", "099")
	b.follow(".pager a", "Next")
	b.follow(".keys a", "119")
	b.await("pre", "number 119")
	b.follow(".browser a", "its range")
	b.await(".card", "1 to 1 of 1", "user/119")

	b.visit("#ranges")
	b.await(".pager", "1 to 100 of ")
	b.follow(".pager a", "Next")
	b.await(".pager", "101 to ")
	b.do(chromedp.SendKeys("input[name=key]", `\xff\xff`+"\r"))
	b.await(".card", "1 to 1 of 1", `\xff\xfe`)
	b.wantNoComplaints()
}

// showsACopysProgress makes the node's answer up, since a real copy on loopback is over between two refreshes.
func showsACopysProgress(b *tab) {
	evaluate[bool](b, `{
		const real = fetch;
		window.fetch = async (url, options) => {
			const response = await real(url, options);
			if (!url.endsWith("/ranges?id=2")) return response;
			const page = await response.json();
			Object.assign(page.items[0], {state: "MOVING", bytes: 8 << 20, progress: {phase: "copying", from: 1, to: 4, copied_bytes: 2 << 20}});
			return Response.json(page);
		};
		true
	}`)
	b.visit("#ranges?id=2")
	b.await(".states", "moving", "copying from node 1 to node 4", "2 MiB copied")
	b.await(`.states progress[value="0.25"]`)
	b.screenshot("copying")
}

func refusesMarkup(b *tab) {
	if !evaluate[bool](b, `try { document.body.innerHTML = "<p>"; false } catch { true }`) {
		b.t.Fatal("the page's policy lets a string be parsed as markup")
	}
	eventually(b.t, "a complaint of that", func() (bool, any) { return len(b.takeComplaints()) > 0, nil })
}
