package backup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// The kinds of backup.
const (
	Full        = "full"
	Incremental = "incremental"
)

const (
	lockName  = "LOCK"
	draftName = "unfinished"
)

// name is what a file is called, which says enough to find a backup's chain.
type name struct {
	number int
	kind   string
}

func (n name) String() string { return fmt.Sprintf("%06d-%s.backup", n.number, n.kind) }

var namePattern = regexp.MustCompile(`^([0-9]+)-(full|incremental)\.backup$`)

func parseName(text string) (n name, ok bool) {
	match := namePattern.FindStringSubmatch(text)
	if match == nil {
		return n, false
	}
	n.number, _ = strconv.Atoi(match[1]) // one that is too large does not survive the comparison
	n.kind = match[2]
	return n, n.number > 0 && n.String() == text
}

// directory is a listing of one.
type directory struct {
	path string
	// backups are the finished ones, oldest first.
	backups []name
	// unfinished is set if one is being written, or was when its writer died.
	unfinished bool
	// stranger is any file that is not ours, and that an empty volume would not have.
	stranger string
}

func list(path string) (*directory, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, badPath(err)
	}
	d := &directory{path: path}
	for _, entry := range entries {
		switch n, ok := parseName(entry.Name()); {
		case ok:
			d.backups = append(d.backups, n)
		case entry.Name() == draftName:
			d.unfinished = true
		case entry.Name() != lockName && entry.Name() != "lost+found" && !strings.HasPrefix(entry.Name(), "."):
			d.stranger = entry.Name()
		}
	}
	slices.SortStableFunc(d.backups, func(a, b name) int { return cmp.Compare(a.number, b.number) })
	for i := 1; i < len(d.backups); i++ {
		if a, b := d.backups[i-1], d.backups[i]; a.number == b.number {
			return nil, kv.Errorf(kv.Invalid, "%s has both %s and %s: take away the one that is from elsewhere", path, a, b)
		}
	}
	return d, nil
}

// badPath blames the input for an error that comes of the path that was given.
func badPath(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return kv.Errorf(kv.Invalid, "%v", err)
	}
	return err
}

// listFinished is list, for a directory that must have a backup.
func listFinished(path string) (*directory, error) {
	d, err := list(path)
	switch {
	case err != nil || len(d.backups) > 0:
		return d, err
	case d.unfinished:
		return nil, kv.Errorf(kv.Invalid, "the only backup in %s is unfinished", path)
	}
	return nil, kv.Errorf(kv.Invalid, "%s holds no backup", path)
}

// notes returns what a reader should be told of the directory.
func (d *directory) notes() []string {
	if !d.unfinished {
		return nil
	}
	return []string{"the newest backup in " + d.path + " is unfinished, and is passed over"}
}

// newest returns the number of the last backup, or zero.
func (d *directory) newest() int {
	if len(d.backups) == 0 {
		return 0
	}
	return d.backups[len(d.backups)-1].number
}

// claim makes the directory if there is none, and keeps other writers from it until the lock is closed.
func claim(path string) (d *directory, lock io.Closer, err error) {
	if err := makeDirectory(filepath.Clean(path)); err != nil {
		return nil, nil, badPath(err)
	}
	if d, err = list(path); err != nil {
		return nil, nil, err
	} else if d.stranger != "" && len(d.backups) == 0 {
		return nil, nil, kv.Errorf(kv.Invalid, "%s holds no backup, and is not empty (it has %q): use an empty or a new directory", path, d.stranger)
	}
	file, err := os.OpenFile(filepath.Join(path, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, badPath(err)
	}
	switch err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		err = kv.Errorf(kv.Refused, "another backup is being written to %s", path)
	case err != nil:
		err = fmt.Errorf("locking %s: %w", file.Name(), err)
	default:
		d, err = list(path) // another may have finished meanwhile
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return d, file, nil
}

// add gives a claimed directory a file, which has its name only once it is whole and synced.
func (d *directory) add(n name, write func(io.Writer) error) error {
	draft := filepath.Join(d.path, draftName)
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		err = os.Rename(draft, filepath.Join(d.path, n.String()))
	}
	if err != nil {
		_ = os.Remove(draft) // or the next backup will
		return err
	}
	if err := rangestore.SyncDirectory(d.path); err != nil {
		return kv.Errorf(kv.UnknownOutcome, "%s is written, but may not outlast a crash: %v", n, err)
	}
	return nil
}

// makeDirectory is os.MkdirAll, but syncs what it makes.
func makeDirectory(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDirectory(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return rangestore.SyncDirectory(parent)
}
