package eval

import (
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
)

// Kind says what a command does. Kinds are stored in logs, so values never change.
type Kind uint8

// The kinds of command.
const (
	// Write applies users' writes, each on its own. With none it is a barrier.
	Write Kind = 1 + iota
	// SystemWrite applies puts and deletes to the system range, all or none.
	// They are stamped by log index, and keep no history.
	SystemWrite
	// Change advances a split, a merge or a move.
	Change
	// Collect drops old versions and retry records.
	Collect
	// Checksum has each replica pin a view to digest.
	Checksum
	// Sweep deletes some of the keys that an erasure hides.
	Sweep
	// SetSchema gives the range a later schema.
	SetSchema
	// Reindex does some of the work that its local indexes need.
	Reindex
)

// Command is the content of one Raft entry.
type Command struct {
	Kind Kind
	// Protocol is the cluster's, as the leader knew it then. What is new in a
	// protocol applies by this, and never by what the applying node knows or speaks.
	Protocol kv.Protocol
	// Epoch is the one it was proposed in. In any other, a Change or a Collect
	// does nothing. Writes carry their own.
	Epoch kv.Epoch

	Writes []*kv.Request
	// Stamp is the revision of the first write. The others follow it.
	Stamp kv.Revision
	// Time is cluster time, as the leader had it then.
	Time kv.Revision

	Change change.Command
	Schema kv.Schema

	// Horizon and RetryFloor are the revisions to collect below.
	Horizon, RetryFloor kv.Revision
}

// Fences reports whether the command can take keys away from the range.
func (c *Command) Fences() bool { return c.Kind == Change && c.Change.Fences() }

// Reconfigures reports whether the command can change the Raft group. Its entry
// is then a ConfChangeV2, with the command as its context.
func (c *Command) Reconfigures() bool {
	kind := c.Change.Kind
	return c.Kind == Change && (kind == change.PlanMove || kind == change.AdvanceMove || kind == change.AbandonMove)
}

// IsWrite reports whether an entry holds a Write.
func IsWrite(entry *raftpb.Entry) bool {
	return entry.GetType() == raftpb.EntryNormal && len(entry.GetData()) > 0 && Kind(entry.GetData()[0]) == Write
}

// ProtocolOf returns that of an entry's command, if it has one. Every protocol
// puts it after the kind, so it can be read where the rest cannot.
func ProtocolOf(entry *raftpb.Entry) (kv.Protocol, bool) {
	d := kv.NewDecoder(encodedCommand(entry))
	d.Uint()
	return kv.Protocol(d.Uint()), !d.Failed()
}

// encodedCommand returns nothing for an entry that is empty or malformed.
func encodedCommand(entry *raftpb.Entry) []byte {
	if entry.GetType() == raftpb.EntryNormal {
		return entry.GetData()
	}
	var conf raftpb.ConfChangeV2
	if proto.Unmarshal(entry.GetData(), &conf) != nil {
		return nil
	}
	return conf.GetContext()
}

// Append encodes the command.
func (c *Command) Append(b []byte) []byte {
	b = kv.AppendUint(kv.AppendUint(kv.AppendUint(b, c.Kind), c.Protocol), c.Epoch)
	switch c.Kind {
	case Write, SystemWrite:
		b = kv.AppendCount(kv.AppendUint(kv.AppendUint(b, c.Stamp), c.Time), len(c.Writes))
		for _, write := range c.Writes {
			b = write.Append(b)
		}
	case Change:
		b = c.Change.Append(b)
	case Collect:
		b = kv.AppendUint(kv.AppendUint(b, c.Horizon), c.RetryFloor)
	case SetSchema:
		b = c.Schema.Append(b)
	case Checksum, Sweep, Reindex:
	}
	return b
}

// minWriteBytes is less than any encoded write takes.
const minWriteBytes = 8

// DecodeCommand reads a command, whose writes share the input's memory.
func DecodeCommand(b []byte) (Command, error) {
	d := kv.NewDecoder(b)
	c := Command{Kind: Kind(d.Uint()), Protocol: kv.Protocol(d.Uint()), Epoch: kv.Epoch(d.Uint())}
	switch c.Kind {
	case Write, SystemWrite:
		c.Stamp, c.Time = kv.Revision(d.Uint()), kv.Revision(d.Uint())
		n := d.Count()
		if n > len(b)/minWriteBytes {
			d.Fail()
			break
		}
		writes := make([]kv.Request, n)
		c.Writes = make([]*kv.Request, n)
		for i := range writes {
			d.Request(&writes[i])
			c.Writes[i] = &writes[i]
		}
	case Change:
		c.Change = change.DecodeCommand(&d)
	case Collect:
		c.Horizon, c.RetryFloor = kv.Revision(d.Uint()), kv.Revision(d.Uint())
	case SetSchema:
		c.Schema = d.Schema()
	case Checksum, Sweep, Reindex:
	default:
		d.Fail()
	}
	return c, d.Finish()
}
