package sim

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"
)

// Copy is how one copy of a record differs from it. An empty field keeps the record's value.
type Copy struct {
	Time           time.Time
	ClientIP, Path string
}

// A variation is the values in which a copy differs from its template.
type variation struct{ id, clientIP, path string }

// AddCopies adds n copies of a request's record to a log, at about 180 bytes
// each where AddRecords and Send take thousands. Each has its own req_id, made
// from the template's and i, so that copies of one visit in two logs match up.
func (t *Tenant) AddCopies(source Source, namespace string, template Doc, n int, vary func(i int) Copy) {
	template = clone(template)
	original := newRecord(namespace, timeOf(template), func() Doc { return template })
	id := uuid(template["req_id"])
	records := make([]*record, n)
	for i := range records {
		c := vary(i)
		records[i] = original.copy(id, i, Copy{
			Time:     cmp.Or(c.Time, original.time),
			ClientIP: cmp.Or(c.ClientIP, at[string](template, "src_ip")),
			Path:     cmp.Or(c.Path, at[string](template, "req_path")),
		})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.appendRecords(source, namespace, records)
}

// copy returns the record's i-th copy. Every field of c must be set. Its req_id is
// the given UUID, with i as the last group.
func (r *record) copy(id string, i int, c Copy) *record {
	return &record{
		time: c.Time.Truncate(time.Millisecond),
		body: r.body,
		own:  &variation{id: fmt.Sprintf("%.24s%012x", id, i), clientIP: c.ClientIP, path: c.Path},
	}
}

// varying gives, for each key in which copies differ, a copy's value.
var varying = map[string]func(*record) string{
	"time":            func(r *record) string { return timestamp(r.time) },
	"@timestamp":      func(r *record) string { return timestamp(r.time) },
	"req_id":          func(r *record) string { return r.own.id },
	"src_ip":          func(r *record) string { return r.own.clientIP },
	"x_forwarded_for": func(r *record) string { return r.own.clientIP },
	"req_path":        func(r *record) string { return r.own.path },
	"user":            func(r *record) string { return r.replaced("user", "src_ip", r.own.clientIP) },
	"req_headers":     func(r *record) string { return r.replaced("req_headers", "src_ip", r.own.clientIP) },
	"original_path":   func(r *record) string { return r.replaced("original_path", "req_path", r.own.path) },
}

// replaced returns the template's value of key, with own in place of the template's value of
// part. For example, the user "IP-192.0.2.1" contains src_ip, and gets the copy's address.
func (r *record) replaced(key, part, own string) string {
	template := r.body.doc()
	return strings.Replace(at[string](template, key), at[string](template, part), own, 1)
}

// varied returns a copy's whole record: the template, with the copy's own values.
func (r *record) varied() Doc {
	doc := maps.Clone(r.body.doc())
	for key, value := range varying {
		doc[key] = value(r)
	}
	return doc
}
