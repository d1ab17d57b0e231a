package sim

import (
	"maps"
	"slices"
)

// Fork returns a tenant that starts with this one's options, users, objects and logs, and
// then goes its own way. The two share their records, so a fork of a large log is cheap.
func (t *Tenant) Fork() *Tenant {
	t.mu.RLock()
	defer t.mu.RUnlock()
	fork := New()
	fork.options = t.options
	fork.users = maps.Clone(t.users)
	fork.serial = t.serial
	fork.recordsAdded = t.recordsAdded
	for name, from := range t.namespaces {
		to := fork.ensure(name)
		to.activePolicies = slices.Clone(from.activePolicies)
		to.alerts = slices.Clone(from.alerts)
		for site, endpoints := range from.endpoints {
			to.endpoints[site] = slices.Clone(endpoints)
		}
		for site, rules := range from.dosRules {
			to.dosRules[site] = slices.Clone(rules)
		}
		for kind, objects := range from.objects {
			to.objects[kind] = maps.Clone(objects)
		}
		for source, records := range from.records {
			to.records[source] = slices.Clone(records)
		}
	}
	return fork
}
