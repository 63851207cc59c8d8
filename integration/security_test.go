package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/integration/cluster"
)

func TestAnOperatorSecuresAClusterWithTheCommands(t *testing.T) {
	f, dir := startConfigured(t, cluster.Config{Nodes: 3, Secure: true}, patience), t.TempDir()
	f.wantFailure(3, "a token is needed", "init", "--token-file", "")
	f.wantFailure(3, "it takes only TLS", "init", "--token-file", "", "--ca", "")
	f.found()
	app := filepath.Join(dir, "app.token")
	f.wantOutput(`may write the keys of default that begin with "app/"`, "token", "create", "app", "--role", "write", "--prefix", "app/", "--out", app)
	f.wantFailure(2, "a token named app exists", "token", "create", "app", "--role", "read")
	f.put("other", "x")
	f.run("put", "app/a", "1", "--ttl", "1h", "--token-file", app)
	f.wantOutput(`"expires"`, "export", "--prefix", "app/", "--token-file", app)
	f.wantOutput("default", "keyspace", "list", "--token-file", app)
	_, err := f.Run(f.ctx, strings.NewReader(`{"key":"app/b","value":"2"}`), "import", "-", "--token-file", app)
	must(t, err)
	if output, _ := f.Run(f.ctx, strings.NewReader(`{"key":"b","value":"2"}`), "import", "-", "--token-file", app); !strings.Contains(output.Stderr, `"b": it may write the keys`) {
		t.Errorf("an import outside the grant gave %+v", output)
	}
	f.wantFailure(3, `may not read "other"`, "get", "other", "--token-file", app)
	for _, command := range []string{"scan", "watch", "export", "status", "hot", "events", "ranges", "config", "token list"} {
		f.wantFailure(3, "permission denied", append(strings.Fields(command), "--token-file", app)...)
	}

	owner := filepath.Join(dir, "owner.token")
	secret := f.run("token", "create", "owner", "--role", "admin", "--keyspace", "bench")
	must(t, os.WriteFile(owner, []byte(secret), 0o600))
	f.wantOutput("workload e", "bench", "e", "--keys", "100", "--duration", "50ms", "--warmup", "0", "--token-file", owner)
	f.run("index", "create", "by-name", "--field", "name", "--keyspace", "bench", "--token-file", owner)
	f.wantFailure(3, "permission denied", "keyspace", "create", "another", "--token-file", owner)

	// The first admin revokes its own token, and the CA's holder gets back in, on nodes that have restarted.
	f.wantOutput("ca:admin", "token", "list")
	f.wantFailure(2, "no token is named", "token", "revoke", "admin")
	f.wantFailure(2, "looks like a token itself", "token", "revoke", strings.TrimSpace(secret))
	f.run("token", "revoke", "app")
	f.run("token", "revoke", "ca:admin")
	f.restart(f.Nodes...)
	f.wantFailure(3, "wrong, or has been revoked", "status")
	f.wantFailure(3, "wrong, or has been revoked", "get", "app/a", "--token-file", app)
	caDir := filepath.Dir(f.Credentials.CAFile)
	f.run("certs", "admin", caDir, "rescue")
	f.Credentials.TokenFile = filepath.Join(caDir, "rescue.token")
	f.wantOutput(`{"name":"owner","role":"admin","keyspace":"bench","created":"`, "token", "list", "--json")
	f.wantOutput("1", "get", "app/a")

	for _, node := range f.Nodes {
		if log := f.log(node); strings.Contains(log, "rkv_") || strings.Contains(log, "rkvca_") || strings.Contains(log, "PRIVATE") {
			t.Errorf("a secret is in the log:\n%s", log)
		}
	}
}
