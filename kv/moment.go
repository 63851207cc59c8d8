package kv

import (
	"strconv"
	"strings"
	"time"
)

// ParseMoment reads a revision, a time in RFC 3339, or an age such as "30s ago", which counts from now.
func ParseMoment(text string, now time.Time) (Revision, error) {
	if n, err := strconv.ParseUint(text, 10, 64); err == nil && n != 0 {
		return Revision(n), nil
	}
	at, err := time.Parse(time.RFC3339Nano, text)
	if before, relative := strings.CutSuffix(text, " ago"); relative {
		var age time.Duration
		age, err = time.ParseDuration(before)
		at = now.Add(-age)
	}
	if err != nil {
		return 0, Errorf(Invalid, `it must be a revision, a time such as 2027-01-02T15:04:05Z, or an age such as "30s ago"`)
	}
	return RevisionAt(at), nil
}

// RevisionAt returns the revision that is nearest to a time.
func RevisionAt(at time.Time) Revision {
	// Sub saturates, where UnixNano would wrap.
	return Revision(max(at.Sub(time.Unix(0, 0)), 1))
}

// Until returns the Delta of a put whose key expires at a cluster time, or with zero never.
func Until(deadline Revision) int64 { return -int64(deadline) }

// ParseTTL reads a time to live, such as "30s".
func ParseTTL(text string) (time.Duration, error) {
	ttl, err := time.ParseDuration(text)
	if err != nil {
		return 0, Errorf(Invalid, "the TTL is %.80q: give a duration with its unit, such as 30s", text)
	}
	return ttl, CheckTTL(ttl)
}
