package backup

import (
	"context"
	"time"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// maxClockLag is the longest that a restore waits for a cluster's revisions to pass those of the one that it replaces.
const maxClockLag = time.Minute

// succeed readies a cluster to take over from a lost one, if the backup is what was left of
// that: no revision of the old is issued again, and no node of it goes on once it has heard.
func (r *restorer) succeed(ctx context.Context, cluster string) error {
	if !r.header.Salvaged || r.header.Cluster == cluster {
		return nil
	}
	for {
		now, err := r.admin.Session.In(ctx).Now()
		if err != nil {
			return err
		}
		if now > r.header.Revision {
			break
		}
		lag := time.Duration(r.header.Revision - now)
		if lag > maxClockLag {
			return kv.Errorf(kv.Refused, "nothing was restored, since revisions would go back: this cluster's clocks are %v "+
				"behind the lost one's. Set them right, or wait", lag.Round(time.Second))
		}
		r.Progress.begin("waiting for the clock")
		if session.Pause(ctx, lag) != nil {
			return kv.ErrInterrupted
		}
	}
	if r.Keyspace != "" {
		return nil // one keyspace does not make it the successor
	}
	return r.admin.Configure(ctx, "cluster.replaces", r.header.Cluster)
}
