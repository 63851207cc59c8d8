package binding

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/magiconair/properties"
	"github.com/pingcap/go-ycsb/pkg/ycsb"

	"github.com/rangekv/rangekv/internal/devcluster"
)

func TestRecordsGoThroughACluster(t *testing.T) {
	must := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := devcluster.Start(t.Context(), devcluster.Config{Dir: t.TempDir(), Nodes: 3})
	must(err)
	defer func() { must(cluster.Stop()) }()
	db, err := ycsb.GetDBCreator("rangekv").Create(properties.LoadMap(map[string]string{
		"rangekv.addrs": strings.Join(cluster.Addrs(), ","), "fieldcount": "2",
	}))
	must(err)
	defer db.Close()
	ctx := db.InitThread(t.Context(), 0, 1)
	defer db.CleanupThread(ctx)

	record := map[string][]byte{"field0": []byte("x"), "field1": []byte("y")}
	must(db.Insert(ctx, "t", "a", record), db.Insert(ctx, "t", "b", record), db.Insert(ctx, "t", "c", record),
		db.Insert(ctx, "u", "a", record), db.Update(ctx, "t", "a", map[string][]byte{"field1": []byte("z")}), db.Delete(ctx, "t", "b"))
	records, err := db.Scan(ctx, "t", "a", 10, nil)
	const want = "[map[field0:x field1:z] map[field0:x field1:y]]"
	if got := fmt.Sprintf("%s", records); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
