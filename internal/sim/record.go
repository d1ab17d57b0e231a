package sim

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Source is one of the logs that a namespace keeps.
type Source string

// The logs.
const (
	Events          Source = "security events"
	Incidents       Source = "incidents"
	SuspiciousUsers Source = "suspicious users"
	AccessLogs      Source = "access logs"
	AuditLogs       Source = "audit logs"
	AlertHistory    Source = "alert history"
)

// member names the list in which a response carries the source's records.
func (s Source) member() string {
	switch s {
	case Events:
		return "events"
	case Incidents:
		return "incidents"
	case AlertHistory:
		return "alerts"
	default:
		return "logs"
	}
}

type record struct {
	time time.Time
	doc  Doc
	text func() string
}

func oldestFirst(a, b *record) int { return a.time.Compare(b.time) }

// AddRecords adds records to a log, and creates the namespace. A record is
// filed under its time, @timestamp or startsAt, or else a minute ago. It gets a
// namespace and a tenant if it has none.
func (t *Tenant) AddRecords(source Source, namespace string, records ...Doc) {
	records = clone(records)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.addRecords(source, namespace, records...)
}

// addRecords keeps docs themselves, whose lists must be []any.
func (t *Tenant) addRecords(source Source, namespace string, docs ...Doc) {
	ns := t.ensure(namespace)
	log := ns.records[source]
	for _, doc := range docs {
		doc["namespace"] = cmp.Or(at[string](doc, "namespace"), namespace)
		doc["tenant"] = cmp.Or(at[string](doc, "tenant"), TenantID)
		when, err := time.Parse(time.RFC3339, cmp.Or(at[string](doc, "time"), at[string](doc, "@timestamp"), at[string](doc, "startsAt")))
		if err != nil {
			when = time.Now().Add(-time.Minute)
		}
		log = append(log, &record{when, doc, sync.OnceValue(func() string { return string(encode(doc)) })})
	}
	slices.SortStableFunc(log, oldestFirst)
	ns.records[source] = log
}

// records returns a log, oldest first. The audit log of system covers the tenant.
func (t *Tenant) records(source Source, namespace string) []*record {
	if source != AuditLogs || namespace != "system" {
		return t.in(namespace).records[source]
	}
	var all []*record
	for _, ns := range t.namespaces {
		all = append(all, ns.records[source]...)
	}
	slices.SortFunc(all, func(a, b *record) int { return cmp.Or(oldestFirst(a, b), cmp.Compare(a.text(), b.text())) })
	return all
}
