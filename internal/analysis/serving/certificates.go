// Package serving describes how load balancers are reached: where their DNS should
// point, and every certificate that they serve. One that cannot be read stays listed.
package serving

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A listenerSpec is the part of any kind of load balancer that says what it serves, and how.
type listenerSpec struct {
	Domains []string `json:"domains"`
	waap.Listener
}

// A Certificate is an automatic, uploaded or inline one, with all that use it.
type Certificate struct {
	Status waap.Condition `json:"status"`
	Source string         `json:"source"`
	// Ref is the certificate, or the load balancer that holds it at Path.
	object.Ref
	Path string `json:"path,omitempty"`
	waap.Validity
	// Records are what DNS must hold before XC can issue or renew an automatic certificate that is due.
	Records  []waap.DNSRecord `json:"waits_for_dns_records,omitempty"`
	DaysLeft *int             `json:"days_left,omitempty"`
	UsedBy   logs.Few[string] `json:"used_by"`
	// Hidden counts the users that are not in UsedBy, because their namespace is not allowed.
	Hidden int `json:"used_outside_allowed_namespaces,omitempty"`
}

// Key tells a certificate from all others.
func (c *Certificate) Key() string { return c.String() + " " + c.Path }

// certificateIndex collects certificates by key, each with all its users.
type certificateIndex struct {
	view  *tenant.View
	mu    sync.Mutex
	byKey map[string]*Certificate
	// unlisted are the uploaded certificates that are used, and that no list has given.
	unlisted []object.Ref
}

// Certificates returns those of the namespace, or of all that are allowed, soonest expiry
// first. One whose expiry is not known may be the soonest of all. It fails only if no
// kind could be read in any namespace.
func Certificates(ctx context.Context, view *tenant.View, namespace string) (all []*Certificate, err error) {
	err = view.XC.Scan(ctx, func() error {
		all, err = certificates(ctx, view, namespace)
		return err
	})
	return all, err
}

func certificates(ctx context.Context, view *tenant.View, namespace string) ([]*Certificate, error) {
	x := &certificateIndex{view: view, byKey: map[string]*Certificate{}}
	errUploaded := x.addAll(ctx, catalog.Certificate, namespace, x.addUploaded)
	anyRead := errUploaded == nil
	loadBalancers := []catalog.Kind{catalog.HTTPLoadBalancer, catalog.TCPLoadBalancer, catalog.CDNLoadBalancer}
	results := fanout.Map(loadBalancers, func(kind catalog.Kind) (struct{}, error) {
		return struct{}{}, x.addAll(ctx, kind, namespace, x.addServed)
	})
	for _, r := range results {
		anyRead = anyRead || r.Err == nil
	}
	if !anyRead {
		return nil, errUploaded
	}
	x.addUnlisted(ctx)
	for _, c := range x.byKey {
		c.finish(view.Now)
	}
	return slices.SortedFunc(maps.Values(x.byKey), soonestFirst), nil
}

func soonestFirst(a, b *Certificate) int {
	return cmp.Or(a.Expires.Compare(b.Expires), cmp.Compare(a.Key(), b.Key()))
}

// addAll gives add each object of a kind, one at a time, and keeps none of them.
func (x *certificateIndex) addAll(ctx context.Context, kind catalog.Kind, namespace string, add func(xc.Object)) error {
	_, err := tenant.Collect(ctx, x.view, xc.Selection{Kind: kind, Namespace: namespace, Specs: true}, func(o xc.Object) (struct{}, bool) {
		x.mu.Lock()
		defer x.mu.Unlock()
		add(o)
		return struct{}{}, false
	})
	return err
}

func (x *certificateIndex) addUnlisted(ctx context.Context) {
	for _, r := range x.view.GetEach(ctx, x.unlisted) {
		switch {
		case fault.Is(r.Err, fault.NotFound):
			c, _ := x.uploadedEntry(r.Item)
			c.Status = waap.Condition(fault.NotFound)
		case r.Err != nil:
			x.view.Missed(r.Item.Namespace, "certificate "+r.Item.Name, r.Err)
		default:
			x.addUploaded(r.Value)
		}
	}
}

func (c *Certificate) finish(now time.Time) {
	c.Status = cmp.Or(c.Status, c.Condition(now))
	if !c.Expires.IsZero() {
		c.DaysLeft = new(int(math.Floor(c.Expires.Sub(now).Hours() / 24)))
	}
	slices.Sort(c.UsedBy)
	c.UsedBy = slices.Compact(c.UsedBy)
}

// entry returns a certificate of the index, and whether it had to be added.
func (x *certificateIndex) entry(source string, ref object.Ref, path string) (c *Certificate, added bool) {
	c = &Certificate{Source: source, Ref: ref, Path: path, UsedBy: []string{}}
	if known := x.byKey[c.Key()]; known != nil {
		return known, false
	}
	x.byKey[c.Key()] = c
	return c, true
}

// uploadedEntry is entry for an uploaded certificate, which is an object of its own and so has no path.
func (x *certificateIndex) uploadedEntry(ref object.Ref) (c *Certificate, added bool) {
	return x.entry(waap.Uploaded, ref, "")
}

// addUploaded adds a certificate object, with the users that XC lists in it.
func (x *certificateIndex) addUploaded(o xc.Object) {
	var spec waap.Certificate
	x.view.Tolerate(o.Namespace, "certificate "+o.Name, o.Decode(&spec))
	c, _ := x.uploadedEntry(o.Ref)
	c.Validity = spec.Validity()

	httpUsers := waap.ResolveAll(spec.HTTPUsers, catalog.HTTPLoadBalancer, o.Namespace)
	tcpUsers := waap.ResolveAll(spec.TCPUsers, catalog.TCPLoadBalancer, o.Namespace)
	for _, user := range slices.Concat(httpUsers, tcpUsers) {
		if x.view.XC.Allows(user.Namespace) {
			c.UsedBy = append(c.UsedBy, user.String())
		} else {
			c.Hidden++
		}
	}
}

// addServed adds the certificates that a load balancer presents.
func (x *certificateIndex) addServed(lb xc.Object) {
	var spec listenerSpec
	x.view.Tolerate(lb.Namespace, "the certificates of "+lb.Name, lb.Decode(&spec))
	for _, served := range spec.Certificates() {
		c := x.entryFor(lb.Ref, served)
		c.UsedBy = append(c.UsedBy, lb.String())
	}
}

func (x *certificateIndex) entryFor(lb object.Ref, served waap.ServedCertificate) *Certificate {
	if served.Source == waap.Uploaded {
		ref := served.Ref.Resolve(catalog.Certificate, lb.Namespace)
		c, added := x.uploadedEntry(ref)
		if added {
			x.unlisted = append(x.unlisted, ref)
		}
		return c
	}
	c, _ := x.entry(served.Source, lb, served.Path)
	c.Validity = served.Validity
	c.Records = served.AwaitedRecords(x.view.Now)
	return c
}

// Remedy says what a person must do about a certificate that is not valid, or returns "".
// This server handles no private key and no DNS zone.
func (c *Certificate) Remedy() string {
	switch {
	case c.Status == waap.Valid:
		return ""
	case len(c.Records) > 0:
		return "A person must create those records at the DNS provider, which this server cannot reach."
	case c.Status == waap.UnknownExpiry:
		return "XC's API does not say when it expires, so a person must look in the XC console."
	case c.Source == waap.Automatic:
		return "XC issues it itself, so a person must find out in the XC console why it has not."
	}
	return "A person must upload a new one in the XC console, because this server handles no private key."
}

// Conclude sums up some certificates. complete says that everything could be read.
func Conclude(all []*Certificate, complete bool) string {
	counts := map[waap.Condition]int{}
	for _, c := range all {
		counts[c.Status]++
	}
	text := prose.Count(len(all), "certificate")
	if !complete {
		text += ", as far as could be read"
	}
	if len(all) == 0 {
		return text + "."
	}
	worstFirst := []waap.Condition{waap.Expired, waap.Condition(fault.NotFound), waap.NotIssued, waap.Expiring, waap.UnknownExpiry, waap.Valid}
	return text + ": " + prose.Tallies(counts, worstFirst) + "."
}
