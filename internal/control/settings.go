package control

import (
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

func (c *Control) configure(setting kv.Setting) (kv.Reply, error) {
	next := *c.catalog
	if err := next.Settings.Set(setting.Name, setting.Value); err != nil {
		return kv.Reply{}, err
	}
	if next.Settings.Replaces == next.Cluster {
		return kv.Reply{}, kv.Errorf(kv.Invalid, "%s cannot be %s, which is this cluster", setting.Name, setting.Value)
	}
	if s := &next.Settings; s.Replicas != c.catalog.Settings.Replicas || s.Survive != c.catalog.Settings.Survive {
		if s.SurviveWidens {
			s.Survive = rebalance.WidestLevel(next)
		}
		if _, err := rebalance.Place(&next, next.Members()); err != nil {
			return kv.Reply{}, kv.Errorf(kv.Invalid, "%s cannot be %s: %v", setting.Name, setting.Value, err)
		}
	}
	if next.Settings != c.catalog.Settings {
		c.setSettings(next.Settings)
		c.event("setting", 0, byOperator, "%s is now %s", setting.Name, setting.Value)
		c.raiseProtocol()
	}
	return kv.Reply{}, nil
}

func (c *Control) setSettings(settings kv.Settings) {
	c.revise(func(next *kv.Catalog) { next.Settings = settings })
	c.put(settingsKey, settings)
}
