package client_test

import (
	"errors"
	"testing"

	"github.com/rangekv/rangekv/client"
)

// awaitCollected returns once a scan at a revision fails as too old.
func awaitCollected(t *testing.T, c *client.Client, revision client.Revision) {
	t.Helper()
	await(t, "a revision to be collected", func() bool {
		_, err := collect(c.Scan(t.Context(), client.Span{}, client.At(revision)))
		return errors.Is(err, client.ErrHistoryGone)
	})
}

func TestASnapshotStaysReadablePastTheHistoryUntilItIsClosed(t *testing.T) {
	t.Parallel()
	// The witness has no snapshot, later writes and a longer history. Once it has
	// collected, only the snapshot can have kept the other from doing so.
	c, witness := withHistory(t, "2s"), withHistory(t, "4s")
	put(t, c, "a", "old")
	put(t, c, "b", "old")
	snapshot, err := c.Snapshot(t.Context())
	must(t, err)
	must(t, c.Delete(t.Context(), "a"))
	put(t, c, "b", "new")
	unpinned := put(t, witness, "b", "old")
	put(t, witness, "b", "new")

	awaitCollected(t, witness, unpinned)
	wantValue(t, c, "b", "old", client.At(snapshot.Revision))
	wantAll(t, c, "a=old b=old", client.At(snapshot.Revision))
	snapshot.Close()
	awaitCollected(t, c, snapshot.Revision)
	wantAll(t, c, "b=new")
}
