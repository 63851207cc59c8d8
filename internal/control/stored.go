package control

import "github.com/rangekv/rangekv/kv"

// Catalog returns the one that the records make. Its version is zero until a leader has stored it.
func (r *Records) Catalog() *kv.Catalog { return &r.catalog }

// Ceiling returns a revision at or above every one that had been issued.
func (r *Records) Ceiling() kv.Revision { return r.ceiling }
