package kv

import (
	"cmp"
	"strings"
)

// Selection is the keys that a user asked for: those within all its bounds. An
// empty bound is open.
type Selection struct {
	Prefix, Start, End string
}

// OrKey returns the selection of one key, for a user who gave that and so must have given no bound.
func (s Selection) OrKey(key string) (Selection, error) {
	if s != (Selection{}) {
		return s, Errorf(Invalid, "give a key or a span, and not both")
	}
	return Selection{Prefix: key, End: key + "\x00"}, CheckKeySize(len(key))
}

// After narrows the selection to what follows the last row of a page. That may be
// folded, by a delimiter after a prefix, and then all its keys are passed over.
func (s Selection) After(key, prefix, delimiter string, reverse bool) Selection {
	next := key + "\x00"
	if rest := key[min(len(prefix), len(key)):]; delimiter != "" && strings.Contains(rest, delimiter) {
		key = key[:len(prefix)+strings.Index(rest, delimiter)+len(delimiter)]
		next = PrefixEnd(key)
	}
	switch {
	case key == "" || s.End != "" && s.Start > s.End:
	case reverse:
		s.End = max(min(cmp.Or(s.End, key), key), s.Start)
	case next == "":
		s.Start, s.End = key, key
	default:
		s.Start = min(max(s.Start, next), cmp.Or(s.End, max(s.Start, next)))
	}
	return s
}

// Bounds returns the bounds as one pair, in which an empty one is open. They are
// equal if the prefix lies outside the others.
func (s Selection) Bounds() (start, end string, err error) {
	// Each is checked alone, since narrowing could hide a mistake in the other.
	if err := cmp.Or(checkBounds(s.Start, s.End, MaxKeyBytes), checkBounds(s.Prefix, "", MaxKeyBytes)); err != nil {
		return "", "", err
	}
	start, end = max(s.Start, s.Prefix), PrefixEnd(s.Prefix)
	if end == "" || s.End != "" && s.End < end {
		end = s.End
	}
	if end != "" {
		end = max(start, end)
	}
	return start, end, nil
}

// Within returns where the keys are stored.
func (s Selection) Within(keyspace *Keyspace) (Region, error) {
	start, end, err := s.Bounds()
	return keyspace.Region(start, end), err
}

// CheckBounded refuses to delete a selection that is open at either end. The
// remedy says how a user asks for that.
func (s Selection) CheckBounded(remedy string) error {
	if s.Prefix == "" && (s.Start == "" || s.End == "") {
		return Errorf(Invalid, "the span to delete is unbounded: give a prefix or both ends, or %s", remedy)
	}
	return nil
}
