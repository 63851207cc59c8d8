package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const (
	root   = "../.."
	module = "github.com/rangekv/rangekv/"
)

// order lists every package after all that it may import. Those with a star
// decide: events and the time go in, and effects come out.
var order = strings.Fields(`
	kv* split* change* rebalance* rebalance/trial* internal/auth rpc rpc/rangekvv1 internal/route* internal/txn* internal/watch* internal/access* internal/session client
	rangestore replica/eval* internal/liveness* internal/oracle* internal/transfer* replica*
	internal/upkeep* internal/control* internal/host*
	internal/record internal/admin internal/console internal/gateway internal/node internal/history internal/sim*
	internal/loader internal/salvage internal/backup internal/devcluster internal/bench internal/cli cmd/rangekv
	integration/cluster integration/compare/binding integration/compare integration/browser integration internal/layout`)

func rank(dir string) int {
	return slices.IndexFunc(order, func(entry string) bool { return strings.TrimSuffix(entry, "*") == dir })
}

// source is a Go file that is not a test.
type source struct {
	name, dir string
	syntax    *ast.File
	// imports maps each imported path to its name in the file.
	imports map[string]string
}

func sources(t *testing.T) (all []source) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		s := source{name: name, dir: path.Dir(name), imports: map[string]string{}}
		if s.syntax, err = parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ParseComments); err != nil {
			return err
		}
		for _, spec := range s.syntax.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			local := path.Base(strings.TrimSuffix(imported, "/v2"))
			if spec.Name != nil {
				local = spec.Name.Name
			}
			s.imports[imported] = local
		}
		all = append(all, s)
		return nil
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("found %d files: %v", len(all), err)
	}
	return all
}

func TestAPackageImportsOnlyThoseBeforeIt(t *testing.T) {
	for _, s := range sources(t) {
		if rank(s.dir) < 0 {
			t.Errorf("%s is in a package that has no place in the order", s.name)
			continue
		}
		for imported := range s.imports {
			if dir, ours := strings.CutPrefix(imported, module); ours && rank(dir) > rank(s.dir) {
				t.Errorf("%s imports %s, which comes after it", s.name, dir)
			}
		}
	}
}

func TestEveryPackageSaysWhatItOwns(t *testing.T) {
	documented := map[string]bool{}
	for _, s := range sources(t) {
		documented[s.dir] = documented[s.dir] || path.Base(s.name) == "doc.go" && s.syntax.Doc != nil
	}
	for dir, ok := range documented {
		if !ok {
			t.Errorf("%s has no doc.go with a package comment", dir)
		}
	}
}

func TestOnlyTheStoreImportsPebble(t *testing.T) {
	for _, s := range sources(t) {
		for imported := range s.imports {
			// The comparison times a bare read of the engine, as one of the machine's limits.
			if strings.Contains(imported, "cockroachdb/pebble") && s.dir != "rangestore" && s.dir != "integration/compare" {
				t.Errorf("%s imports %s", s.name, imported)
			}
		}
	}
}

func TestTheClientLinksNoServerLibrary(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"client").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, linked)
	}
	for _, library := range []string{"cockroachdb/pebble", "go.etcd.io/raft", "google.golang.org/grpc"} {
		if strings.Contains(string(linked), library) {
			t.Errorf("the client links %s", library)
		}
	}
}

// worldly reports whether a name reaches a clock, a socket, a file or unseeded chance.
func worldly(imported, name string) bool {
	switch imported {
	case "time":
		return slices.Contains(strings.Fields("Now Since Until Sleep After AfterFunc Tick NewTimer NewTicker"), name)
	case "math/rand", "math/rand/v2":
		return !slices.Contains(strings.Fields("Rand New NewPCG"), name)
	case module + "rpc":
		return !strings.HasSuffix(name, "Channel")
	}
	top, _, _ := strings.Cut(imported, "/")
	return slices.Contains([]string{"net", "os", "syscall", "context"}, top) || imported == "crypto/rand"
}

func TestPackagesThatDecideLeaveTheWorldAlone(t *testing.T) {
	for _, s := range sources(t) {
		if !slices.Contains(order, s.dir+"*") {
			continue
		}
		for node := range ast.Preorder(s.syntax) {
			switch node := node.(type) {
			case *ast.GoStmt:
				t.Errorf("%s starts a goroutine", s.name)
			case *ast.SelectorExpr:
				for imported, local := range s.imports {
					if x, ok := node.X.(*ast.Ident); ok && x.Name == local && worldly(imported, node.Sel.Name) {
						t.Errorf("%s uses %s.%s", s.name, imported, node.Sel.Name)
					}
				}
			}
		}
	}
}
