package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

const redrawEvery = 200 * time.Millisecond

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// showProgress keeps one line of standard error up to date, if that is a
// terminal, until stop erases it. It calls describe from another goroutine.
func (in *invocation) showProgress(describe func() string) (stop func()) {
	if !isTerminal(in.stderr) {
		return func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() { drawProgress(in.stderr, describe, time.Tick(redrawEvery), done) })
	return func() {
		close(done)
		drawing.Wait()
	}
}

// drawProgress draws nothing before the first tick, so quick commands stay quiet.
func drawProgress(w io.Writer, describe func() string, ticks <-chan time.Time, done <-chan struct{}) {
	width := 0
	for {
		select {
		case <-ticks:
			line := describe()
			width = max(width, len(line))
			fmt.Fprintf(w, "\r%-*s", width, line)
		case <-done:
			if width > 0 {
				fmt.Fprintf(w, "\r%*s\r", width, "")
			}
			return
		}
	}
}

// follower shows the progress of a change that may take hours: on a terminal as
// one line, and in a log as a line for each difference.
type follower struct {
	in     *invocation
	latest atomic.Value // a string
	stop   func()
}

func (in *invocation) followProgress() *follower {
	f := &follower{in: in}
	f.latest.Store("")
	f.start()
	return f
}

func (f *follower) start() {
	f.stop = f.in.showProgress(func() string { return fmt.Sprint(f.latest.Load()) })
}

func (f *follower) update(line string) {
	if f.latest.Swap(line) != line && !isTerminal(f.in.stderr) {
		fmt.Fprintln(f.in.stderr, line)
	}
}

// note writes a line that stays.
func (f *follower) note(line string) {
	f.stop()
	fmt.Fprintln(f.in.stderr, line)
	f.start()
}
