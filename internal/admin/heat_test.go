package admin

import (
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func TestHeatNamesAPartitionOnlyIfOneHasItAll(t *testing.T) {
	id := kv.Hashed.ID(2)
	catalog := &kv.Catalog{Keyspaces: []kv.Keyspace{{ID: id}}}
	keys := []kv.Key{kv.Key(id.PartitionKey(7, "a/1")), kv.Key(id.PartitionKey(7, "a/1")), kv.Key(id.PartitionKey(9, "a/2"))}
	samples := []kv.Sampled{{Load: kv.Load{Work: 3}, Keys: keys}}
	if top := SumHeat(catalog, samples, "")[0]; top.Key != "a/1" || top.Partition == nil || *top.Partition != 7 {
		t.Errorf("the hottest key is %+v", top)
	}
	if top := SumHeat(catalog, samples, "/")[0]; top.Key != "a/" || top.Partition != nil {
		t.Errorf("the hottest prefix is %+v", top)
	}
}
