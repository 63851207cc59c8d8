package gateway_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/rangekv/rangekv/internal/devcluster"
	pb "github.com/rangekv/rangekv/rpc/rangekvv1"
)

func TestWatchesEndWithAnErrorWhenTheirNodeStops(t *testing.T) {
	own, err := devcluster.Start(t.Context(), devcluster.Config{Dir: t.TempDir(), Nodes: 1})
	check(t, err)
	t.Cleanup(func() { _ = own.Stop() }) // in case the test ends early

	stream, err := pb.NewKVClient(dial(t, own.Addrs()[0])).Watch(t.Context(), &pb.WatchRequest{Prefix: []byte("k")})
	check(t, err)
	_, err = stream.Recv() // it has begun
	check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+own.HTTPAddrs()[0]+"/v1/watch/default?prefix=k", nil)
	check(t, err)
	answer, err := http.DefaultClient.Do(request)
	check(t, err)
	defer answer.Body.Close()

	check(t, own.Stop())

	for err == nil {
		_, err = stream.Recv()
	}
	wantStatus(t, err, codes.Unavailable, "UNAVAILABLE", "resume the watch on another")
	body, err := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK || err == nil || !strings.Contains(string(body), "resume the watch on another") {
		t.Errorf("the HTTP watch had status %d, and ended with %q and %v; want an error line and a broken stream", answer.StatusCode, body, err)
	}
}
