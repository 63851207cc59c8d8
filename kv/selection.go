package kv

// Selection is the keys that a user asked for: those within all its bounds. An
// empty bound is open.
type Selection struct {
	Prefix, Start, End string
}

// Within returns the stored span, which is empty if the prefix lies outside the
// other bounds. Whether it refuses the bounds does not depend on the keyspace.
func (s Selection) Within(keyspace KeyspaceID) (Span, error) {
	bounded, prefixed := keyspace.Span(s.Start, s.End), keyspace.Span(s.Prefix, PrefixEnd(s.Prefix))
	// Each is checked alone, since narrowing could hide a mistake in the other.
	for _, span := range []Span{bounded, prefixed} {
		scan := Request{Key: span.Start, End: span.End}
		if err := scan.checkScan(); err != nil {
			return Span{}, err
		}
	}
	span := bounded.Intersect(prefixed)
	span.End = max(span.Start, span.End)
	return span, nil
}

// CheckBounded refuses to delete a selection that is open at either end. The
// remedy says how a user asks for that.
func (s Selection) CheckBounded(remedy string) error {
	if s.Prefix == "" && (s.Start == "" || s.End == "") {
		return Errorf(Invalid, "the span to delete is unbounded: give a prefix or both ends, or %s", remedy)
	}
	return nil
}
