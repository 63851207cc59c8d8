// Package watch owns the following of a span: taking revision after revision,
// and gathering each range's changes up to it.
//
// A watcher pulls. One that is slow costs no node any memory, and in the end
// finds that the history it needs is gone.
//
// It does no I/O and reads no clock.
package watch
