package kv

// Usage counts live keys, and the bytes of those keys and their values.
type Usage struct {
	Keys  int64 `json:"keys"`
	Bytes int64 `json:"bytes"`
	// Expiring counts the keys that have a TTL.
	Expiring int64 `json:"expiring,omitempty"`
	// Striped counts the counters that have stripes.
	Striped int64 `json:"striped,omitempty"`
}

// UsageOf returns the usage of one user's key and its value.
func UsageOf(keyBytes, valueBytes int) Usage {
	return Usage{Keys: 1, Bytes: int64(keyBytes + valueBytes)}
}

// Plus returns the sum.
func (u Usage) Plus(o Usage) Usage {
	return Usage{Keys: u.Keys + o.Keys, Bytes: u.Bytes + o.Bytes, Expiring: u.Expiring + o.Expiring, Striped: u.Striped + o.Striped}
}

// Minus returns the difference.
func (u Usage) Minus(o Usage) Usage {
	return Usage{Keys: u.Keys - o.Keys, Bytes: u.Bytes - o.Bytes, Expiring: u.Expiring - o.Expiring, Striped: u.Striped - o.Striped}
}

// Append encodes the usage.
func (u Usage) Append(b []byte) []byte {
	return AppendInt(AppendInt(AppendInt(AppendInt(b, u.Keys), u.Bytes), u.Expiring), u.Striped)
}

// Usage reads a usage.
func (d *Decoder) Usage() Usage {
	return Usage{Keys: d.Int(), Bytes: d.Int(), Expiring: d.Int(), Striped: d.Int()}
}
