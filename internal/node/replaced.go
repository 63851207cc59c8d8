package node

import (
	"errors"
	"fmt"
	"sync"

	"github.com/rangekv/rangekv/rangestore"
)

var errReplaced = errors.New("this node's cluster was lost, and another has taken over from it")

// expeller returns what stops a node that can no longer be part of its cluster.
func (n *Node) expeller() func(why error) {
	retire := sync.OnceValue(n.retire)
	return func(why error) {
		if errors.Is(why, errReplaced) {
			why = retire()
		}
		n.report(why)
	}
}

// retire marks the directory of a node whose cluster has been replaced, and returns why it
// stops. Unmarked, it could make a majority with others that return while the new cluster is out of reach.
func (n *Node) retire() error {
	return errors.Join(fmt.Errorf("%w: move %s away, and start the node with an empty --dir", errReplaced, n.config.Dir), rangestore.Retire(n.config.Dir))
}
