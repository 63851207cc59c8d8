package gateway

import (
	"cmp"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

func (s *kvService) Watch(in *rangekvv1.WatchRequest, stream rangekvv1.KV_WatchServer) error {
	keys := selectionOf(in)
	after, err := momentOf("after", in.GetAfter(), in.GetAfterTime())
	if in.Key != nil && err == nil {
		keys.Selection, err = keys.OrKey(string(in.GetKey()))
	}
	if err = cmp.Or(checkKnownFields(in), err); err != nil {
		return grpcError(err)
	}
	for batch, err := range s.cluster.watch(stream.Context(), keys, after) {
		if err != nil {
			return grpcError(err)
		}
		var response rangekvv1.WatchResponse
		for _, events := range batches(slices.Values(batch.Changes), eventOf) {
			if response.Events != nil {
				if err := stream.Send(&rangekvv1.WatchResponse{Events: response.Events}); err != nil {
					return err
				}
			}
			response.Events = events
		}
		response.Through = uint64(batch.Through)
		if err := stream.Send(&response); err != nil {
			return err
		}
	}
	return nil
}

func eventOf(change kv.Change) (*rangekvv1.Event, kv.Row) {
	return &rangekvv1.Event{Record: recordOf(change.Row), Deleted: change.Deleted, More: change.More}, change.Row
}
