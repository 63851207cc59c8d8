package gateway

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

func (s *kvService) CreateSnapshot(ctx context.Context, in *rangekvv1.CreateSnapshotRequest) (*rangekvv1.Snapshot, error) {
	if err := checkKnownFields(in); err != nil {
		return nil, grpcError(err)
	}
	return snapshotResponse(s.cluster.snapshots(ctx).Create(in.GetTtl().AsDuration()))
}

func (s *kvService) RenewSnapshot(ctx context.Context, in *rangekvv1.RenewSnapshotRequest) (*rangekvv1.Snapshot, error) {
	if err := checkKnownFields(in); err != nil {
		return nil, grpcError(err)
	}
	return snapshotResponse(s.cluster.snapshots(ctx).Renew(in.GetId(), in.GetTtl().AsDuration()))
}

func (s *kvService) ReleaseSnapshot(ctx context.Context, in *rangekvv1.ReleaseSnapshotRequest) (*rangekvv1.ReleaseSnapshotResponse, error) {
	err := checkKnownFields(in)
	if err == nil {
		err = s.cluster.snapshots(ctx).Release(in.GetId())
	}
	if err != nil {
		return nil, grpcError(err)
	}
	return &rangekvv1.ReleaseSnapshotResponse{}, nil
}

func snapshotResponse(snapshot session.Snapshot, err error) (*rangekvv1.Snapshot, error) {
	if err != nil {
		return nil, grpcError(err)
	}
	return &rangekvv1.Snapshot{Id: snapshot.ID, Revision: uint64(snapshot.Revision), Expires: timestamppb.New(snapshot.Expires)}, nil
}
