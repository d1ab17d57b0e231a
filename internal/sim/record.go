package sim

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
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

	ruleHits Source = "rule hits" // what the counters of service policies are made from; never sampled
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

// record is one entry of a log. Copies share their body, which is what makes a million affordable.
type record struct {
	time   time.Time
	serial int // orders the records of one time
	body   *body
	own    *variation // nil unless it is a copy
}

// A body is a record's content. It is built when it is first read, since most tests read few of a tenant's logs.
type body struct {
	doc  func() Doc
	text func() string // doc as JSON
	// cells has the values of each key that has been searched, by the key's [slotOf].
	cells atomic.Pointer[[]cell]
}

func newRecord(namespace string, when time.Time, build func() Doc) *record {
	b := &body{}
	b.doc = sync.OnceValue(func() Doc {
		doc := build()
		doc["namespace"] = cmp.Or(at[string](doc, "namespace"), namespace)
		doc["tenant"] = cmp.Or(at[string](doc, "tenant"), TenantID)
		return doc
	})
	b.text = sync.OnceValue(func() string { return string(encode(b.doc())) })
	return &record{time: when.Truncate(time.Millisecond), body: b}
}

func (r *record) text() string {
	if r.own != nil {
		return string(encode(r.varied()))
	}
	return r.body.text()
}

func oldestFirst(a, b *record) int { return cmp.Or(a.time.Compare(b.time), a.serial-b.serial) }

// AddRecords adds records to a log, and creates the namespace. A record is
// filed under its time, @timestamp or startsAt, or else a minute ago. It gets a
// namespace and a tenant if it has none.
func (t *Tenant) AddRecords(source Source, namespace string, records ...Doc) {
	records = clone(records)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.addRecords(source, namespace, records...)
}

// addRecords is [Tenant.AddRecords] without the lock and the deep copy, so the lists in docs
// must already be []any.
func (t *Tenant) addRecords(source Source, namespace string, docs ...Doc) {
	records := make([]*record, len(docs))
	for i, doc := range docs {
		records[i] = newRecord(namespace, timeOf(doc), func() Doc { return doc })
	}
	t.appendRecords(source, namespace, records)
}

func timeOf(doc Doc) time.Time {
	when, err := time.Parse(time.RFC3339, cmp.Or(at[string](doc, "time"), at[string](doc, "@timestamp"), at[string](doc, "startsAt")))
	if err != nil {
		return time.Now().Add(-time.Minute)
	}
	return when
}

func (t *Tenant) appendRecords(source Source, namespace string, records []*record) {
	for _, r := range records {
		t.recordsAdded++
		r.serial = t.recordsAdded
	}
	ns := t.ensure(namespace)
	ns.records[source] = append(ns.records[source], records...)
	slices.SortFunc(ns.records[source], oldestFirst)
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
	slices.SortFunc(all, oldestFirst)
	return all
}
