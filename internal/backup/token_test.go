package backup

import (
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/internal/node"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

func TestATokenThatSeesPartOfAClusterTakesNoBackupOfIt(t *testing.T) {
	certs, dir := t.TempDir(), t.TempDir()
	authority, err := auth.CreateAuthority(certs, time.Now())
	must(t, err)
	_, err = authority.IssueNode(filepath.Join(certs, "node"), nil, time.Now(), time.Hour)
	must(t, err)
	tokenFile, err := authority.IssueAdmin("root")
	must(t, err)
	n, err := node.Start(node.Config{
		Dir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Certs: filepath.Join(certs, "node"),
		Memory: node.MinMemory, Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(func() { must(t, n.Stop()) })
	connect := func(credentials session.Credentials) admin.Admin {
		credentials.CAFile = filepath.Join(certs, auth.CAFile)
		s, err := session.New([]string{n.Addr()}, session.Options{Timeout: patience, Credentials: credentials})
		must(t, err)
		t.Cleanup(s.Close)
		return admin.Admin{Session: s}
	}
	root := connect(session.Credentials{TokenFile: tokenFile})
	_, err = root.Found(t.Context(), []string{n.Addr()}, kv.InitSpec{Replicas: 1})
	must(t, err)
	_, err = Take(t.Context(), root, dir, TakeOptions{Progress: quietly})
	must(t, err)
	_, err = Restore(t.Context(), root, dir, RestoreOptions{Progress: quietly})
	must(t, err)

	for name, grant := range map[string]kv.Grant{"reader": {Right: kv.Read}, "owner": {Right: kv.Administer, Keyspace: kv.DefaultKeyspaceName}} {
		secret := auth.NewSecret()
		_, err := root.CreateToken(t.Context(), name, grant, secret)
		must(t, err)
		limited := connect(session.Credentials{Token: secret})
		_, err = Take(t.Context(), limited, dir, TakeOptions{Progress: quietly})
		wantError(t, err, kv.Forbidden, "may not back up or restore")
		_, err = Restore(t.Context(), limited, dir, RestoreOptions{Progress: quietly})
		wantError(t, err, kv.Forbidden, "may not back up or restore")
	}
}
