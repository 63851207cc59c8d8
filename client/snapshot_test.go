package client_test

import (
	"errors"
	"testing"

	"github.com/rangekv/rangekv/client"
)

func TestASnapshotStaysReadablePastTheHistoryUntilItIsClosed(t *testing.T) {
	t.Parallel()
	// The witness has no snapshot, later writes and a longer history. Once it has
	// collected, only the snapshot can have kept the other from doing so.
	c, witness := withHistory(t, "2s"), withHistory(t, "4s")
	awaitGone := func(c *client.Client, revision client.Revision) {
		await(t, "old versions to go", func() bool {
			return errors.Is(errOf(c.Get(t.Context(), "b", client.At(revision))), client.ErrHistoryGone)
		})
	}
	put(t, c, "a", "old")
	put(t, c, "b", "old")
	snapshot, err := c.Snapshot(t.Context())
	must(t, err)
	must(t, c.Delete(t.Context(), "a"))
	put(t, c, "b", "new")
	unpinned := put(t, witness, "b", "old")
	put(t, witness, "b", "new")

	awaitGone(witness, unpinned)
	wantValue(t, c, "b", "old", client.At(snapshot.Revision))
	wantAll(t, c, "a=old b=old", client.At(snapshot.Revision))
	snapshot.Close()
	awaitGone(c, snapshot.Revision)
	wantAll(t, c, "b=new")
}
