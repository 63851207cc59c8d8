package admin

import (
	"context"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// WhatIf is a change of nodes to plan for.
type WhatIf struct {
	// Add has the locality of each node that joins.
	Add []kv.Locality
	// Lose has tiers, such as zone=a or node=3, whose nodes die.
	Lose []string
}

// Outlook is a forecast, with the view that it starts from.
type Outlook struct {
	// Start has the supposed changes of nodes made, and added nodes last.
	Start rebalance.View
	rebalance.Forecast
}

func (a Admin) view(ctx context.Context) (rebalance.View, error) {
	return session.Ask[rebalance.View](ctx, a.Session, kv.Request{Op: kv.OpView})
}

// ViewOf returns what the rebalancer knows, and the keyspace in it that has a name.
func (a Admin) ViewOf(ctx context.Context, name string) (rebalance.View, *kv.Keyspace, error) {
	view, err := a.view(ctx)
	if err != nil {
		return view, nil, err
	}
	keyspace, err := (&kv.Catalog{Keyspaces: view.Keyspaces}).KeyspaceNamed(name)
	return view, keyspace, err
}

// Plan returns what the rebalancer would do, from now until it rests. It changes nothing.
func (a Admin) Plan(ctx context.Context, what WhatIf) (Outlook, error) {
	view, err := a.view(ctx)
	if err == nil {
		err = view.Suppose(what.Add, what.Lose)
	}
	if err != nil {
		return Outlook{}, err
	}
	return Outlook{Start: view, Forecast: rebalance.Foresee(view)}, nil
}
