package gateway

import (
	"cmp"
	"context"

	"google.golang.org/grpc"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	oldreflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/tap"

	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

// methodNeeds has the methods that take less than an admin.
var methodNeeds = map[string]need{
	healthpb.Health_Check_FullMethodName: needNothing,
	healthpb.Health_List_FullMethodName:  needNothing,
	healthpb.Health_Watch_FullMethodName: needNothing,

	reflectionpb.ServerReflection_ServerReflectionInfo_FullMethodName:    needToken,
	oldreflectionpb.ServerReflection_ServerReflectionInfo_FullMethodName: needToken,

	rangekvv1.KV_Get_FullMethodName:    needToken,
	rangekvv1.KV_Put_FullMethodName:    needToken,
	rangekvv1.KV_Delete_FullMethodName: needToken,
	rangekvv1.KV_Incr_FullMethodName:   needToken,
	rangekvv1.KV_Txn_FullMethodName:    needToken,
	rangekvv1.KV_Scan_FullMethodName:   needToken,
	rangekvv1.KV_Query_FullMethodName:  needToken,
	rangekvv1.KV_Watch_FullMethodName:  needToken,

	rangekvv1.KV_CreateSnapshot_FullMethodName:  needToken,
	rangekvv1.KV_RenewSnapshot_FullMethodName:   needToken,
	rangekvv1.KV_ReleaseSnapshot_FullMethodName: needToken,
}

// gateOptions make a server ask for tokens, unless there is no gate.
func gateOptions(gate *auth.Gate) []grpc.ServerOption {
	if gate == nil {
		return nil
	}
	// A tap comes before the request's body, so that a stranger cannot make the node hold one.
	admitCall := func(ctx context.Context, info *tap.Info) (context.Context, error) {
		ctx, err := admit(ctx, gate, bearer(cmp.Or(info.Header.Get("authorization")...)), methodNeeds[info.FullMethodName])
		if err != nil {
			return nil, grpcError(err)
		}
		return ctx, nil
	}
	return []grpc.ServerOption{grpc.InTapHandle(admitCall), grpc.UnaryInterceptor(callWhileValid), grpc.StreamInterceptor(streamWhileValid)}
}

// callWhileValid refuses a call whose body was held back until after its token was revoked, and ends one that is still waiting then.
func callWhileValid(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if err := revocation(ctx); err != nil {
		return nil, grpcError(err)
	}
	ctx, release := whileValid(ctx)
	defer release()
	return handle(ctx, request)
}

func streamWhileValid(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, release := whileValid(stream.Context())
	defer release()
	err := handle(server, validStream{ServerStream: stream, ctx: ctx})
	if revoked := revocation(ctx); revoked != nil && err != nil {
		return grpcError(revoked)
	}
	return err
}

// validStream sends nothing once its token is revoked.
type validStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s validStream) Context() context.Context { return s.ctx }

func (s validStream) SendMsg(message any) error {
	if err := revocation(s.ctx); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}
