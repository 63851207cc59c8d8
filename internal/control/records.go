package control

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// The system range's keys. Each value is JSON.
const (
	clusterKey     = "cluster"   // clusterRecord
	settingsKey    = "settings"  // kv.Settings
	ceilingKey     = "ceiling"   // kv.Revision
	nodePrefix     = "node/"     // + ID: kv.Node
	keyspacePrefix = "keyspace/" // + ID: kv.Keyspace
	rangePrefix    = "range/"    // + start: kv.Descriptor
	pinPrefix      = "pin/"      // + ID: kv.Pin
	tokenPrefix    = "token/"    // + name: kv.Token
	eventPrefix    = "event/"    // + number: kv.Event
)

// clusterRecord holds the cluster's name and counters.
type clusterRecord struct {
	Cluster        string      `json:"cluster"`
	CatalogVersion uint64      `json:"catalog_version"`
	LastNode       kv.NodeID   `json:"last_node"`
	LastKeyspace   uint32      `json:"last_keyspace"`
	LastRange      kv.RangeID  `json:"last_range"`
	LastEvent      uint64      `json:"last_event"`
	Protocol       kv.Protocol `json:"protocol"`
}

// numbered pads the ID, so that records sort by it.
func numbered[T ~uint32 | ~uint64](prefix string, id T) string {
	return fmt.Sprintf("%s%020s", prefix, strconv.FormatUint(uint64(id), 10))
}

// Records are the system range's keys, decoded.
type Records struct {
	cluster clusterRecord
	catalog kv.Catalog
	ceiling kv.Revision
	ranges  []kv.Descriptor
	pins    []kv.Pin
	events  []kv.Event
}

// Catalog returns the one that the records make. Its version is zero until a leader has stored it.
func (r *Records) Catalog() *kv.Catalog { return &r.catalog }

// Ceiling returns a revision at or above every one that had been issued.
func (r *Records) Ceiling() kv.Revision { return r.ceiling }

// Load reads the system range. It runs off the loop.
func Load(view *rangestore.View) Records {
	var r Records
	for stored, version := range view.Scan(kv.SystemKeyspace.Span("", ""), 0, false) {
		key, value := kv.UserKey(string(stored)), bytes.Clone(version.Value)
		switch {
		case !version.Live():
		case key == clusterKey:
			r.cluster = decode[clusterRecord](key, value)
		case key == settingsKey:
			r.catalog.Settings = decode[kv.Settings](key, value)
		case key == ceilingKey:
			r.ceiling = decode[kv.Revision](key, value)
		case strings.HasPrefix(key, nodePrefix):
			r.catalog.Nodes = append(r.catalog.Nodes, decode[kv.Node](key, value))
		case strings.HasPrefix(key, keyspacePrefix):
			r.catalog.Keyspaces = append(r.catalog.Keyspaces, decode[kv.Keyspace](key, value))
		case strings.HasPrefix(key, rangePrefix):
			r.ranges = append(r.ranges, decode[kv.Descriptor](key, value))
		case strings.HasPrefix(key, eventPrefix):
			r.events = append(r.events, decode[kv.Event](key, value))
		case strings.HasPrefix(key, tokenPrefix):
			r.catalog.Tokens = append(r.catalog.Tokens, decode[kv.Token](key, value))
		case strings.HasPrefix(key, pinPrefix):
			r.pins = append(r.pins, decode[kv.Pin](key, value))
		}
	}
	r.catalog.Cluster, r.catalog.Version, r.catalog.Protocol = r.cluster.Cluster, r.cluster.CatalogVersion, r.cluster.Protocol
	return r
}

func decode[T any](key string, value []byte) T {
	v, err := kv.ParseJSON[T](value)
	if err != nil {
		panic(fmt.Sprintf("system record %q: %v", key, err))
	}
	return v
}

func (c *Control) put(key string, value any) {
	c.batch.Writes = append(c.batch.Writes, &kv.Request{Op: kv.OpPut, Key: kv.SystemKeyspace.Key(key), Value: kv.JSON(value)})
}

func (c *Control) remove(key string) {
	c.batch.Writes = append(c.batch.Writes, &kv.Request{Op: kv.OpDelete, Key: kv.SystemKeyspace.Key(key)})
}
