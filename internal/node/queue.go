package node

import "sync"

// queue passes work between goroutines. Putting never blocks: each kind of
// work is bounded where it is made.
type queue[T any] struct {
	mu     sync.Mutex
	filled sync.Cond
	items  []T
	closed bool
}

func newQueue[T any]() *queue[T] {
	q := new(queue[T])
	q.filled.L = &q.mu
	return q
}

func (q *queue[T]) put(item T) {
	q.mu.Lock()
	q.items = append(q.items, item)
	q.mu.Unlock()
	q.filled.Signal()
}

// close makes the takers return false, and abandons what is queued.
func (q *queue[T]) close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.filled.Broadcast()
}

// takeOne waits for the oldest item.
func (q *queue[T]) takeOne() (item T, open bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.await(); q.closed {
		return item, false
	}
	item, q.items[0] = q.items[0], item
	q.items = q.items[1:]
	return item, true
}

// takeAll returns everything queued, waiting for something if asked to. The
// queue goes on in the memory of spare.
func (q *queue[T]) takeAll(spare []T, wait bool) (items []T, open bool) {
	clear(spare)
	q.mu.Lock()
	defer q.mu.Unlock()
	if wait {
		q.await()
	}
	items, q.items = q.items, spare[:0]
	return items, !q.closed
}

func (q *queue[T]) await() {
	for len(q.items) == 0 && !q.closed {
		q.filled.Wait()
	}
}
