package console

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

const (
	// lookLife is how long one look at the cluster serves every tab.
	lookLife = 1500 * time.Millisecond
	// surveyLifePerRange keeps surveys a small part of a core, however many ranges there are.
	surveyLifePerRange = 2 * time.Millisecond
	// answerWithin outlasts an election.
	answerWithin = 2 * time.Second
)

// lookout looks at the cluster when it is asked to, and shares what it saw.
type lookout struct {
	admin   admin.Admin
	catalog func() *kv.Catalog

	mu   sync.Mutex
	last look
}

// look is what was known at one time. What it refers to is never modified.
type look struct {
	at time.Time
	// catalog is nil if the node has no cluster.
	catalog *kv.Catalog
	// fault is why the system range could not be asked. The survey and the events are then old, or empty.
	fault      error
	survey     admin.Survey
	surveyedAt time.Time
	events     []kv.Event
	history    history
	// activity is worked out when a tab first wants it.
	activity func() activityView
}

func (l *lookout) look() *look {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.last.at) >= lookLife {
		l.last = l.renew(l.last)
	}
	return new(l.last)
}

// renew has no caller's context, since other callers wait for it too.
func (l *lookout) renew(seen look) look {
	var answers map[kv.NodeID]kv.Activity
	if seen.catalog = l.catalog(); seen.catalog != nil {
		overview, err := briefly(l.admin.Session.Overview)
		if seen.fault = err; err == nil {
			seen.catalog = &overview.Catalog
			seen.fault = l.askSystem(&seen, overview)
		}
		answers = l.askNodes(&seen, overview.States)
	}
	seen.at, seen.activity = time.Now(), nil
	seen.history = seen.history.plus(answers, seen.at)
	drawn := seen
	seen.activity = sync.OnceValue(func() activityView { return viewActivity(&drawn) })
	return seen
}

func (l *lookout) askSystem(seen *look, overview kv.Overview) error {
	if seen.surveyDue(time.Now(), overview) {
		survey, err := l.admin.Survey(context.Background())
		if err != nil {
			return err
		}
		seen.survey, seen.surveyedAt = survey, time.Now()
	}
	events, err := briefly(l.admin.Events)
	if err == nil {
		seen.events = events
	}
	return err
}

// surveyDue reports whether the survey is old, or the nodes or the catalog have changed since.
func (seen *look) surveyDue(now time.Time, overview kv.Overview) bool {
	s := &seen.survey
	return now.Sub(seen.surveyedAt) >= time.Duration(len(s.Ranges))*surveyLifePerRange || s.Catalog.Version != overview.Catalog.Version ||
		slices.ContainsFunc(s.Nodes, func(n admin.Node) bool { return n.State != overview.States[n.ID] })
}

// askNodes returns the new activity of each node that answers. It skips those that are known to be down.
func (l *lookout) askNodes(seen *look, states map[kv.NodeID]kv.NodeState) map[kv.NodeID]kv.Activity {
	answers := map[kv.NodeID]kv.Activity{}
	var mu sync.Mutex
	var asked sync.WaitGroup
	for _, node := range seen.catalog.Nodes {
		if state := states[node.ID]; node.Standing == kv.Removed || state == kv.Suspect || state == kv.Dead {
			continue
		}
		asked.Go(func() {
			activity, err := briefly(func(ctx context.Context) (kv.Activity, error) {
				return session.Ask[kv.Activity](ctx, l.admin.Session, kv.Request{Op: kv.OpActivity, Node: node.ID, Revision: seen.history.newest(node.ID)})
			})
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[node.ID] = activity
			}
		})
	}
	asked.Wait()
	return answers
}

func briefly[T any](ask func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	return ask(ctx)
}
