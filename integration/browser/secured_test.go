package browser

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestAnAdminsTokenOpensASecuredConsole(t *testing.T) {
	ca, certs := filepath.Join(t.TempDir(), "ca"), filepath.Join(t.TempDir(), "node")
	run(t, "", "certs", "init", ca)
	run(t, "", "certs", "node", ca, "127.0.0.1", "--out", certs)
	tokenFile := filepath.Join(ca, "admin.token")
	token, err := os.ReadFile(tokenFile)
	if err != nil {
		t.Fatal(err)
	}
	n := startNode(t, "--certs="+certs)
	t.Setenv("RANGEKV_CA", filepath.Join(ca, "ca.crt"))
	t.Setenv("RANGEKV_TOKEN_FILE", tokenFile)
	n.run(t, "", "init", "--replicas", "1")
	n.run(t, "", "put", "greeting", "hello")

	page := url.URL{Scheme: "https", User: url.UserPassword("admin", strings.TrimSpace(string(token))), Host: n.httpAddr}
	b := openTab(t, page.String(), chromedp.IgnoreCertErrors)
	b.await("#health", "healthy")
	b.follow("header a", "Keys")
	b.follow(".keys a", "greeting")
	b.await("pre", "hello")
	b.wantNoComplaints()
}
