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
	"github.com/rangekv/rangekv/kv"
)

const (
	// These raise etcd's limits, so that it refuses nothing that rangekv takes.
	etcdQuotaBytes   = 64 << 30
	etcdRequestBytes = kv.MaxValueBytes + 1<<20

	etcdStatusTimeout = time.Second
)

type etcdCluster struct {
	members                []*cluster.Process
	clientAddrs, httpAddrs []string
	// leader is the index of the member that findLeader last found.
	leader int
}

func startEtcd(ctx context.Context, binary, dir string, links *links) (_ *etcdCluster, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	e := &etcdCluster{}
	defer func() {
		if err != nil {
			killAll(e.members)
		}
	}()
	var peers, peerAddrs []string
	for i := range nodeCount {
		clientAddr, err := cluster.FreeAddr()
		peerAddr, peerErr := cluster.FreeAddr()
		// HTTP gets a port of its own, so that gRPC need not share a listener.
		httpAddr, httpErr := cluster.FreeAddr()
		if err := errors.Join(err, peerErr, httpErr); err != nil {
			return nil, err
		}
		advertised, err := links.advertise(peerAddr)
		if err != nil {
			return nil, err
		}
		e.clientAddrs, e.httpAddrs = append(e.clientAddrs, clientAddr), append(e.httpAddrs, httpAddr)
		peers, peerAddrs = append(peers, fmt.Sprintf("node%d=http://%s", i+1, advertised)), append(peerAddrs, peerAddr)
	}
	for i, peer := range peers {
		name, peerURL, _ := strings.Cut(peer, "=")
		clientURL := "http://" + e.clientAddrs[i]
		member, err := cluster.StartProcess(filepath.Join(dir, name+".log"), binary,
			"--name", name, "--data-dir", filepath.Join(dir, name), "--initial-cluster", strings.Join(peers, ","),
			"--listen-peer-urls", "http://"+peerAddrs[i], "--initial-advertise-peer-urls", peerURL,
			"--listen-client-urls", clientURL, "--advertise-client-urls", clientURL,
			"--listen-client-http-urls", "http://"+e.httpAddrs[i],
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
			_, err := etcdStatus(ctx, e.clientAddrs[i])
			return err
		}); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (e *etcdCluster) processes() []*cluster.Process { return e.members }

// endpoint is the leader alone, which saves every request a hop.
func (e *etcdCluster) endpoint(ctx context.Context) (endpoint, error) {
	err := e.findLeader(ctx)
	return endpoint{
		System: etcdName, Addrs: []string{e.clientAddrs[e.leader]}, HTTPAddrs: []string{e.httpAddrs[e.leader]}, AllAddrs: e.clientAddrs,
	}, err
}

func (e *etcdCluster) victim(ctx context.Context, _ bool) (*cluster.Process, error) {
	err := e.findLeader(ctx)
	return e.members[e.leader], err
}

func (e *etcdCluster) findLeader(ctx context.Context) error {
	return e.members[0].Await(ctx, func(ctx context.Context) error {
		for i, addr := range e.clientAddrs {
			status, err := etcdStatus(ctx, addr)
			if err != nil {
				return err
			}
			if status.Leader == status.Header.MemberId {
				e.leader = i
				return nil
			}
		}
		return errors.New("etcd has no leader")
	})
}

func etcdStatus(ctx context.Context, addr string) (*clientv3.StatusResponse, error) {
	c, err := dialEtcd(addr)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, etcdStatusTimeout)
	defer cancel()
	return c.Status(ctx, addr)
}

func dialEtcd(addrs ...string) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Endpoints: addrs, MaxCallSendMsgSize: etcdRequestBytes, Logger: zap.NewNop()})
}
