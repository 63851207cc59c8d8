package rangestore

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/rangekv/rangekv/kv"
)

// The cluster's protocol has a file of its own, so that a release which does
// not speak it can tell without opening the engine, which would write.
const (
	protocolFile = "PROTOCOL"
	protocolText = "rangekv protocol %d\n"
)

// SetProtocol durably keeps out the releases that do not speak a protocol.
func (s *Store) SetProtocol(p kv.Protocol) {
	s.check(writeLabel(s.files, s.dir, protocolFile, fmt.Sprintf(protocolText, p)))
}

// checkProtocol refuses a directory whose cluster, if it has one, runs another protocol.
func checkProtocol(files vfs.FS, dir string, speaks kv.Protocols) error {
	p, err := readLabel(files, dir, protocolFile, protocolText)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := speaks.Check(kv.Protocol(p)); err != nil {
		return fmt.Errorf("%s is left as it was, since %w", dir, err)
	}
	return nil
}
