package backup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rangekv/rangekv/internal/salvage"
	"github.com/rangekv/rangekv/kv"
)

func TestABackupFillsOnlyWhatIsLostOfAKeyspaceThatWasMadeAgain(t *testing.T) {
	path, kept := t.TempDir(), Keyspace{KeyspaceSpec: plain("a"), ID: 2}
	header := Header{Number: 1, Revision: 100, Keyspaces: []Keyspace{kept}}
	must(t, os.WriteFile(filepath.Join(path, name{1, Full}.String()), encode(t, header, nil, nil), 0o600))
	dir, err := list(path)
	must(t, err)
	earlier, err := dir.openEarlier()
	must(t, err)
	defer earlier.close()
	remade := Keyspace{KeyspaceSpec: plain("a"), ID: 3}
	if same, other := earlier.revisionOf(&kept), earlier.revisionOf(&remade); same != header.Revision || other != 0 {
		t.Errorf("the backup has the keyspace at %d, and its namesake at %d", same, other)
	}
}

func TestSurvivorsThatAreOlderThanTheBackupAreNotFilledFromIt(t *testing.T) {
	path := t.TempDir()
	must(t, os.WriteFile(filepath.Join(path, name{1, Full}.String()), encode(t, Header{Number: 1, Revision: 100}, nil, nil), 0o600))
	_, err := TakeRemains(t.Context(), &salvage.Remains{Catalog: new(kv.Catalog), Revision: 99}, path, true, quietly)
	wantError(t, err, kv.Invalid, "backup 1 is newer than all")
}
