package replay

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	statusNotModified = 304
	statusNotFound    = 404
)

// A request is one logged request. It stands for several if XC samples its log, or if it is a
// sample of a flood.
type request struct {
	logs.Request
	// It has security events, or else a record of the access log.
	events []logs.Event
	access logs.Access
	// count is how many requests it stands for: its weight, and more if it is a flood's sample.
	count float64
	// flood is nil unless the request is one of a flood's samples.
	flood *evidence.Flood
}

func requestOfRecord(record logs.Access) request {
	return request{Request: record.Request, access: record, count: record.Weight()}
}

func requestOfSample(sample evidence.Sample[logs.Access]) request {
	return request{Request: sample.Record.Request, access: sample.Record, count: sample.Requests(), flood: sample.Flood}
}

// weight is how many requests the record would stand for outside a flood.
func (q request) weight() float64 { return q.access.Weight() }

// forModel returns all that the logs say about the request, in the model's terms.
func (q request) forModel() waap.Request {
	if len(q.events) > 0 {
		return trace.FromEvents(q.events...)
	}
	return trace.FromAccess(q.access)
}

// wasBlocked reports whether XC stopped the request at the time.
func (q request) wasBlocked() bool {
	_, denied := q.Denial()
	return denied || q.access.Blocked() || slices.ContainsFunc(q.events, func(e logs.Event) bool { return e.Outcome == logs.Blocked })
}

// wasRateLimited reports whether a rate limit refused the request at the time.
func (q request) wasRateLimited() bool {
	rule, _ := q.Denial()
	return rule.Decision() == logs.RateLimited
}

// wasServed reports whether the origin answered the request with success.
func (q request) wasServed() bool {
	return !q.wasBlocked() && (waap.IsSuccess(q.Status) || q.Status == statusNotModified)
}

// foundNoPage reports whether the origin had no such page. To stop such a request harms nobody.
func (q request) foundNoPage() bool { return q.Status == statusNotFound }

// hasWAFEvent reports whether the request got as far as the firewall, and raised an event there.
func (q request) hasWAFEvent() bool {
	return slices.ContainsFunc(q.events, func(e logs.Event) bool { return e.Type == logs.TypeWAF })
}

// hasDetection reports whether a firewall found something in the request. Such a request is
// judged by what was found, and any other by its client.
func (q request) hasDetection() bool { return slices.ContainsFunc(q.events, triage.IsDetection) }

// A requestKey tells requests apart. The ID alone would not, since a client can choose its own.
type requestKey struct {
	id, ip, loadBalancer string
	path                 logs.Text
}

func keyOf(q logs.Request) requestKey {
	return requestKey{id: q.ID, ip: q.IP, loadBalancer: q.LoadBalancer, path: q.Path}
}

// An addressOnSite is one address as one load balancer sees it.
type addressOnSite struct{ namespace, loadBalancer, ip string }

func senderOf(q logs.Request) addressOnSite {
	return addressOnSite{namespace: q.Namespace, loadBalancer: q.LoadBalancer, ip: q.IP}
}
