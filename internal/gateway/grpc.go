package gateway

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

const (
	// maxRequestBytes is well over the largest valid request, so that a value
	// that is too large is refused with the value's limit and not with gRPC's.
	maxRequestBytes = 4 * kv.MaxValueBytes
	// Fixed windows spare small calls the pings by which gRPC sizes its own.
	streamWindowBytes     = 1 << 20
	connectionWindowBytes = 16 << 20
	// streamWorkers keep their grown stacks from call to call. A call that
	// finds them all busy gets a new goroutine.
	streamWorkers         = 128
	maxCallsPerConnection = 4096
	// minPingInterval is below the shortest keepalive that gRPC for Go allows.
	minPingInterval = 5 * time.Second
)

// NewGRPC returns a server of rangekv.v1.KV, reflection and health. Its Stop
// waits for the calls in progress, and must be called even if Serve never was.
func NewGRPC(config Config) *grpc.Server {
	server := grpc.NewServer(append(gateOptions(config.Gate),
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.StaticStreamWindowSize(streamWindowBytes),
		grpc.StaticConnWindowSize(connectionWindowBytes),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.MaxConcurrentStreams(maxCallsPerConnection),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	)...)
	rangekvv1.RegisterKVServer(server, &kvService{cluster: newCluster(config)})
	grpc_health_v1.RegisterHealthServer(server, newHealthService(config.Ready))
	reflection.Register(server)
	return server
}
