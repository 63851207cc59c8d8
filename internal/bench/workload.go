package bench

import (
	"fmt"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// kind is a kind of operation.
type kind int

const (
	get kind = iota
	put
	insert
	scan
	readModifyWrite
	remove
	largeGet
	largePut
	kinds
)

func (k kind) String() string {
	return [kinds]string{"get", "put", "insert", "scan", "read-modify-write", "delete", "large get", "large put"}[k]
}

// mix is the percentage of each kind of operation.
type mix [kinds]int

// at returns the kind that a number from 0 to 99 selects.
func (m *mix) at(percentile int) kind {
	k := get
	for ; percentile >= m[k]; k++ {
		percentile -= m[k]
	}
	return k
}

type workload struct {
	name, summary string
	mix           mix
	// readsLatest ranks keys by how recently they were inserted.
	readsLatest bool
	// rising puts each inserted key after all others, instead of among them.
	rising bool
	// hot takes its mix, and one key's share of it, from Config.Hot.
	hot bool
	// A scan's length is uniform from minRows to maxRows.
	minRows, maxRows int
	// reverse makes scans descend.
	reverse bool
}

func (w *workload) hasLargeValues() bool { return w.mix[largeGet]+w.mix[largePut] > 0 }

var workloads = []workload{
	{name: "a", summary: "50% gets, 50% puts", mix: mix{get: 50, put: 50}},
	{name: "b", summary: "95% gets, 5% puts", mix: mix{get: 95, put: 5}},
	{name: "c", summary: "gets", mix: mix{get: 100}},
	{name: "d", summary: "95% gets of recent keys, 5% inserts", mix: mix{get: 95, insert: 5}, readsLatest: true},
	{name: "e", summary: "95% scans of 1 to 100 rows, 5% inserts", mix: mix{scan: 95, insert: 5}, minRows: 1, maxRows: 100},
	{name: "f", summary: "50% gets, 50% a get and then a put", mix: mix{get: 50, readModifyWrite: 50}},
	{name: "puts", summary: "puts", mix: mix{put: 100}},
	{name: "scans", summary: "scans of 50 rows", mix: mix{scan: 100}, minRows: 50, maxRows: 50},
	{name: "hot", summary: "gets (--hot-reads) and puts, many of them (--hot-share) on one key", hot: true},
	{name: "rising", summary: "inserts, each after the last key", mix: mix{insert: 100}, rising: true},
	{name: "reverse", summary: "scans of 50 rows, in descending order", mix: mix{scan: 100}, minRows: 50, maxRows: 50, reverse: true},
	{name: "deletes", summary: "50% inserts, 50% deletes of the inserted keys", mix: mix{insert: 50, remove: 50}},
	{name: "mixed", summary: "as a, but 2% are of large values (--large-size)", mix: mix{get: 49, put: 49, largeGet: 1, largePut: 1}},
}

func workloadNamed(name string) (workload, error) {
	var names []string
	for _, w := range workloads {
		if strings.EqualFold(w.name, name) {
			return w, nil
		}
		names = append(names, w.name)
	}
	return workload{}, kv.Errorf(kv.Invalid, "unknown workload %.80q: the choices are %s", name, strings.Join(names, ", "))
}

// WorkloadHelp lists the workloads for a command's help, one a line.
func WorkloadHelp() string {
	var lines []string
	for _, w := range workloads {
		lines = append(lines, fmt.Sprintf("  %-9s%s", w.name, w.summary))
	}
	return strings.Join(lines, "\n")
}
