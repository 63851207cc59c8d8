package cli

import (
	"fmt"
	"testing"

	"github.com/rangekv/rangekv/internal/loader"
	"github.com/rangekv/rangekv/kv"
)

func wantFailure(t *testing.T, err error, status int, message string) {
	t.Helper()
	if exitStatus(err) != status || fmt.Sprint(err) != message {
		t.Errorf("got status %d and %q\nwant status %d and %q", exitStatus(err), err, status, message)
	}
}

func TestAnImportThatStopsSaysWhatIsIn(t *testing.T) {
	refused := kv.Errorf(kv.Unavailable, "refused")
	wantFailure(t, imported{Imported: 8}.stopped(&loader.Stop{Line: 3, Err: refused, Through: 11, InDoubt: 1}, "record"), exitUnknown,
		"import stopped at line 3: refused\n"+
			"8 records imported: all before that line, and any others from up to line 11; 1 more may or may not be in")
	wantFailure(t, imported{Imported: 3000, Expired: 1}.stopped(&loader.Stop{Line: 3003, Err: refused}, "row"), exitFailed,
		"import stopped at line 3003: refused\n"+
			"3,000 rows imported: all before that line, and none from it on\nskipped 1 row that had expired")
}
