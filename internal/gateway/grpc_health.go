package gateway

import (
	"context"
	"time"

	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

// healthPollInterval is how late a watcher may hear of a change.
const healthPollInterval = 100 * time.Millisecond

// healthService is the standard service, brought up to date whenever someone asks.
type healthService struct {
	*health.Server
	ready func() error
}

func newHealthService(ready func() error) healthService {
	return healthService{Server: health.NewServer(), ready: ready}
}

func (h healthService) refresh() {
	status := healthpb.HealthCheckResponse_SERVING
	if h.ready() != nil {
		status = healthpb.HealthCheckResponse_NOT_SERVING
	}
	h.SetServingStatus("", status)
	h.SetServingStatus(rangekvv1.KV_ServiceDesc.ServiceName, status)
}

func (h healthService) Check(ctx context.Context, request *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	h.refresh()
	return h.Server.Check(ctx, request)
}

func (h healthService) List(ctx context.Context, request *healthpb.HealthListRequest) (*healthpb.HealthListResponse, error) {
	h.refresh()
	return h.Server.List(ctx, request)
}

func (h healthService) Watch(request *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	h.refresh()
	ended := make(chan error)
	go func() { ended <- h.Server.Watch(request, stream) }()
	for poll := time.Tick(healthPollInterval); ; {
		select {
		case <-poll:
			h.refresh()
		case err := <-ended:
			return err
		}
	}
}
