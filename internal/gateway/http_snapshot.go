package gateway

import (
	"net/http"
	"time"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

func (a httpAPI) createSnapshot(w http.ResponseWriter, r *apiRequest) error {
	if r.key != "" {
		return kv.Errorf(kv.Invalid, "a snapshot is of every keyspace: POST to /v1/snapshot, or renew one with PUT")
	}
	return sendSnapshot(w, r, a.cluster.snapshots(r.Context()).Create)
}

func (a httpAPI) renewSnapshot(w http.ResponseWriter, r *apiRequest) error {
	return sendSnapshot(w, r, func(ttl time.Duration) (session.Snapshot, error) {
		return a.cluster.snapshots(r.Context()).Renew(r.key, ttl)
	})
}

func (a httpAPI) releaseSnapshot(_ http.ResponseWriter, r *apiRequest) error {
	return a.cluster.snapshots(r.Context()).Release(r.key)
}

// sendSnapshot answers with the snapshot that keep returns for the request's TTL.
func sendSnapshot(w http.ResponseWriter, r *apiRequest, keep func(time.Duration) (session.Snapshot, error)) error {
	ttl, err := time.ParseDuration(r.query.Get("ttl"))
	if err != nil {
		r.query.refuse("ttl", "a duration with its unit, such as 10m")
		return r.query.err
	}
	snapshot, err := keep(ttl)
	if err != nil {
		return err
	}
	setRevision(w, snapshot.Revision)
	send(w, http.StatusOK, "application/json", append(kv.JSON(snapshot), '\n'))
	return nil
}
