package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/kv"
)

const (
	// These raise etcd's limits, so that it refuses nothing that rangekv takes.
	etcdQuotaBytes   = 64 << 30
	etcdRequestBytes = kv.MaxValueBytes + 1<<20

	etcdStatusTimeout = time.Second
)

type etcdCluster struct {
	members    []*cluster.Process
	clientURLs []string
}

func startEtcd(ctx context.Context, binary, dir string) (_ *etcdCluster, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	e := &etcdCluster{}
	defer func() {
		if err != nil {
			killAll(e.members)
		}
	}()
	var peers []string
	for i := range nodeCount {
		clientAddr, err := cluster.FreeAddr()
		peerAddr, peerErr := cluster.FreeAddr()
		if err := errors.Join(err, peerErr); err != nil {
			return nil, err
		}
		e.clientURLs = append(e.clientURLs, "http://"+clientAddr)
		peers = append(peers, fmt.Sprintf("node%d=http://%s", i+1, peerAddr))
	}
	for i, peer := range peers {
		name, peerURL, _ := strings.Cut(peer, "=")
		// HTTP gets a port of its own, so that gRPC need not share a listener.
		httpAddr, err := cluster.FreeAddr()
		if err != nil {
			return nil, err
		}
		member, err := cluster.StartProcess(filepath.Join(dir, name+".log"), binary,
			"--name", name, "--data-dir", filepath.Join(dir, name), "--initial-cluster", strings.Join(peers, ","),
			"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL,
			"--listen-client-urls", e.clientURLs[i], "--advertise-client-urls", e.clientURLs[i],
			"--listen-client-http-urls", "http://"+httpAddr,
			"--quota-backend-bytes", fmt.Sprint(etcdQuotaBytes), "--max-request-bytes", fmt.Sprint(etcdRequestBytes),
			// Under load it would spend time on warnings about slow requests.
			"--log-level", "error")
		if err != nil {
			return nil, err
		}
		e.members = append(e.members, member)
	}
	for i, member := range e.members {
		if err := member.Await(ctx, func(ctx context.Context) error {
			_, err := etcdStatus(ctx, e.clientURLs[i])
			return err
		}); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (*etcdCluster) name() string { return etcdName }

func (e *etcdCluster) processes() []*cluster.Process { return e.members }

// connect goes to the leader alone, which saves every request a hop.
func (e *etcdCluster) connect(ctx context.Context, connections int) (store bench.Store, disconnect func(), err error) {
	var leader string
	if err := e.members[0].Await(ctx, func(ctx context.Context) (err error) {
		leader, err = e.leaderURL(ctx)
		return err
	}); err != nil {
		return nil, nil, err
	}
	s := &etcdStore{}
	for range connections {
		c, err := dialEtcd(leader)
		if err != nil {
			s.close()
			return nil, nil, err
		}
		s.clients = append(s.clients, c)
	}
	return s, s.close, nil
}

func (e *etcdCluster) leaderURL(ctx context.Context) (string, error) {
	for _, url := range e.clientURLs {
		status, err := etcdStatus(ctx, url)
		if err != nil {
			return "", err
		}
		if status.Leader == status.Header.MemberId {
			return url, nil
		}
	}
	return "", errors.New("etcd has no leader")
}

func etcdStatus(ctx context.Context, url string) (*clientv3.StatusResponse, error) {
	c, err := dialEtcd(url)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, etcdStatusTimeout)
	defer cancel()
	return c.Status(ctx, url)
}

func dialEtcd(url string) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Endpoints: []string{url}, MaxCallSendMsgSize: etcdRequestBytes, Logger: zap.NewNop()})
}
