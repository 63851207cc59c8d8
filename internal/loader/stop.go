package loader

// Stop is the error of a load. Every row before its Line is in, unless it had expired.
type Stop struct {
	Line int
	Err  error
	// Through is zero if no row from Line on has been written. Otherwise it is the last line that may have been.
	Through int
	// InDoubt counts the rows whose write has an unknown outcome.
	InDoubt int64
}

func (s *Stop) Error() string { return s.Err.Error() }

func (s *Stop) Unwrap() error { return s.Err }

// earlier returns the one with the lower line. Either may be nil.
func earlier(a, b *Stop) *Stop {
	if a == nil || b != nil && b.Line < a.Line {
		return b
	}
	return a
}
