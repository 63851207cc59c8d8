package kv

// Disk is the room on a node's volume. It is zero if unknown.
type Disk struct {
	Free     int64 `json:"free"`
	Capacity int64 `json:"capacity"`
}

// reserve is the room that a node keeps for its logs and compactions.
func (d Disk) reserve() int64 { return min(max(d.Capacity/20, 512<<20), d.Capacity/4, 4<<30) }

// Filling reports whether the node should give replicas up.
func (d Disk) Filling() bool { return d.Free < d.reserve() }

// Full reports whether the node's ranges must refuse all writes but deletes.
func (d Disk) Full() bool { return d.Free < d.reserve()/2 }

// Exhausted reports whether they must refuse deletes too, which write history.
func (d Disk) Exhausted() bool { return d.Free < d.reserve()/8 }

// Room returns the bytes that the node can take and stay well clear of Filling. It may be negative.
func (d Disk) Room() int64 {
	if d.Capacity == 0 {
		return 1 << 50
	}
	return d.Free - 2*d.reserve()
}

// Fits reports whether the node has Room for more bytes.
func (d Disk) Fits(bytes int64) bool { return d.Room() >= bytes }
