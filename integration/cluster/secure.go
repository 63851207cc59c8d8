package cluster

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"path/filepath"

	"github.com/rangekv/rangekv/internal/auth"
)

// Credentials are the files of --ca and --token-file.
type Credentials struct {
	CAFile, TokenFile string
}

func (c *Cluster) caDir() string { return filepath.Join(c.config.Dir, "ca") }

func (c *Cluster) makeCA(ctx context.Context) error {
	c.Credentials = Credentials{CAFile: filepath.Join(c.caDir(), auth.CAFile), TokenFile: filepath.Join(c.caDir(), "admin.token")}
	_, err := c.Run(ctx, nil, "certs", "init", c.caDir())
	return err
}

func (c *Cluster) certify(ctx context.Context, node *Node) error {
	host, _, err := net.SplitHostPort(node.Addr)
	if node.Certs, node.admin = node.Dir+".certs", c.Credentials; err == nil {
		_, err = c.Run(ctx, nil, "certs", "node", c.caDir(), host, "--out", node.Certs)
	}
	return err
}

// authorise makes a request one of HTTPS with the token, and returns the settings to send it with.
func (c Credentials) authorise(request *http.Request) (*tls.Config, error) {
	token, err := auth.ReadToken(c.TokenFile)
	if err != nil {
		return nil, err
	}
	request.URL.Scheme = "https"
	request.Header.Set("Authorization", "Bearer "+token)
	return auth.ClientTLS(c.CAFile)
}
