package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const (
	pollEvery    = 20 * time.Millisecond
	logTailBytes = 2 << 10
)

// Process is a server that has been started. It is safe for concurrent use.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	// exited is closed once exitErr is set.
	exited  chan struct{}
	exitErr error
}

// StartProcess runs a program, and appends its output to a log file.
func StartProcess(logPath, program string, args ...string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{cmd: exec.Command(program, args...), logPath: logPath, exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	// In its own group it misses the terminal's Ctrl-C, and the parent ends it.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(p.cmd.SysProcAttr)
	started := make(chan error)
	go func() {
		// The parent that it dies with is the thread, which must outlive it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		started <- err
		if err == nil {
			p.exitErr = p.cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the system's ID of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Running reports whether the process has yet to exit. A paused one is running.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Err returns nil while the process is running, and then says how it ended.
func (p *Process) Err() error {
	if p.Running() {
		return nil
	}
	return p.explain("it has ended", errors.New(p.cmd.ProcessState.String()))
}

// Kill sends SIGKILL, unless the process has exited, and returns once it has.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it fails only if the process is gone
	<-p.exited
}

// Terminate sends SIGTERM, and returns nil once the process has exited with
// status 0. If ctx ends first, it kills the process.
func (p *Process) Terminate(ctx context.Context) error {
	if err := p.signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.Wait(ctx)
}

// Wait returns nil once the process has exited with status 0. If ctx ends
// first, it kills the process.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.exited:
		return p.explain("on exit", p.exitErr)
	case <-ctx.Done():
		p.Kill()
		return p.explain("waiting for it to exit", ctx.Err())
	}
}

// Pause freezes the process with SIGSTOP. Its connections stay open. It must not be frozen already.
func (p *Process) Pause() error {
	if err := p.signal(syscall.SIGSTOP); err != nil {
		return err
	}
	// Its other threads run on until one of them has taken the signal.
	for {
		if _, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil); !errors.Is(err, syscall.EINTR) {
			return p.explain("waiting for it to freeze", err)
		}
	}
}

// Resume undoes Pause.
func (p *Process) Resume() error { return p.signal(syscall.SIGCONT) }

func (p *Process) signal(signal syscall.Signal) error {
	return p.explain("signalling it", p.cmd.Process.Signal(signal))
}

// Await polls until check returns nil. It fails if the process exits or ctx ends.
func (p *Process) Await(ctx context.Context, check func(context.Context) error) error {
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pollEvery):
		case <-p.exited:
			return p.Err()
		case <-ctx.Done():
			return p.explain("waiting for it", fmt.Errorf("%w: %w", ctx.Err(), err))
		}
	}
}

// Log returns what every process with this log file has written.
func (p *Process) Log() (string, error) {
	log, err := os.ReadFile(p.logPath)
	return string(log), err
}

// explain adds the end of the log to err, since the file may soon be removed.
func (p *Process) explain(when string, err error) error {
	if err == nil {
		return nil
	}
	log, _ := p.Log() // err matters more than a failure to read it
	return fmt.Errorf("process %d: %s: %w; %s ends:\n%s", p.PID(), when, err, p.logPath, log[max(0, len(log)-logTailBytes):])
}
