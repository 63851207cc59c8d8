package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/rangekv/rangekv/kv"
)

// standardInput returns standard input. On a terminal it first says what it
// waits for, so that a forgotten argument does not look like a hang.
func (in *invocation) standardInput(what string) io.Reader {
	if isTerminal(in.stdin) {
		fmt.Fprintf(in.stderr, "Reading %s from standard input; end with Ctrl-D.\n", what)
	}
	return in.stdin
}

// openInput opens a file or, for "-", standard input.
func (in *invocation) openInput(path, what string) (source io.Reader, done func(), err error) {
	if path == "-" {
		return in.standardInput(what), func() {}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, badInput(err)
	}
	return file, func() { _ = file.Close() }, nil // it was only read
}

// interruptible returns what read does, unless ctx ends first. Nothing can wake
// a read of standard input, so it is then left to end with the process.
func interruptible[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return result, badInput(err)
	case <-ctx.Done():
		return none, kv.ErrInterrupted
	}
}

// badInput marks an error as the input's fault, and keeps nil as it is.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return kv.Errorf(kv.Invalid, "%v", err)
}
