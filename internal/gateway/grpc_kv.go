package gateway

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

// kvService implements rangekv.v1.KV.
type kvService struct {
	rangekvv1.UnimplementedKVServer
	cluster cluster
}

// momentOf returns the revision that a field gives, or else the field of the same name with _time, or zero.
func momentOf(field string, revision uint64, text string) (kv.Revision, error) {
	switch {
	case text == "":
		return kv.Revision(revision), nil
	case revision != 0:
		return 0, kv.Errorf(kv.Invalid, "give one of %s and %[1]s_time, and not both", field)
	}
	moment, err := kv.ParseMoment(text, time.Now())
	if err != nil {
		return 0, kv.Errorf(kv.Invalid, "%s_time is %.80q: %v", field, text, err)
	}
	return moment, nil
}

// checkKnownFields refuses a message from a newer client, which would otherwise
// succeed without doing all that it asks.
func checkKnownFields(message proto.Message) error {
	reflected := message.ProtoReflect()
	unknown := reflected.GetUnknown()
	if len(unknown) == 0 {
		return nil
	}
	number, _, _ := protowire.ConsumeTag(unknown)
	return kv.Errorf(kv.Invalid, "this version of rangekv does not know field %d of %s", number, reflected.Descriptor().FullName())
}
