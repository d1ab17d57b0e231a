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
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// served is the part of any kind of load balancer that says what it serves, and how.
type served struct {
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
	DaysLeft *int             `json:"days_left,omitempty"`
	UsedBy   logs.Few[string] `json:"used_by"`
	Hidden   int              `json:"used_outside_allowed_namespaces,omitempty"`
}

// Key tells a certificate from all others.
func (c *Certificate) Key() string { return c.String() + " " + c.Path }

// certificateIndex collects certificates by key, each with all its users.
type certificateIndex struct {
	view  *tenant.View
	mu    sync.Mutex
	byKey map[string]*Certificate
	// unlisted are the uploaded certificates that are used, and that no list has given.
	unlisted map[object.Ref]bool
}

// Certificates returns those of the namespace, or of all that are allowed, soonest expiry
// first. One whose expiry is not known may be the soonest of all. It fails only if no
// kind could be read in any namespace.
func Certificates(ctx context.Context, view *tenant.View, namespace string) (all []*Certificate, err error) {
	err = view.XC.Survey(ctx, func() error {
		all, err = certificates(ctx, view, namespace)
		return err
	})
	return all, err
}

func certificates(ctx context.Context, view *tenant.View, namespace string) ([]*Certificate, error) {
	x := &certificateIndex{view: view, byKey: map[string]*Certificate{}, unlisted: map[object.Ref]bool{}}
	errUploaded := x.addAll(ctx, catalog.Certificate, namespace, x.addUploaded)
	results := fanout.Map([]catalog.Kind{catalog.HTTPLoadBalancer, catalog.TCPLoadBalancer, catalog.CDNLoadBalancer}, func(kind catalog.Kind) (bool, error) {
		err := x.addAll(ctx, kind, namespace, x.addServed)
		return err == nil, err
	})
	if errUploaded != nil && !slices.ContainsFunc(results, func(r fanout.Result[catalog.Kind, bool]) bool { return r.Value }) {
		return nil, errUploaded
	}
	x.addUnlisted(ctx)
	for _, c := range x.byKey {
		c.finish(view.Now)
	}
	return slices.SortedStableFunc(maps.Values(x.byKey), func(a, b *Certificate) int {
		return cmp.Or(a.Expires.Compare(b.Expires), cmp.Compare(a.Key(), b.Key()))
	}), nil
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
	for _, r := range fanout.Map(slices.Collect(maps.Keys(x.unlisted)), func(ref object.Ref) (xc.Object, error) { return x.view.Get(ctx, ref) }) {
		switch {
		case fault.Is(r.Err, fault.NotFound):
			x.entry(waap.Uploaded, r.Item, "").Status = waap.Condition(fault.NotFound)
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

func (x *certificateIndex) entry(source string, ref object.Ref, path string) *Certificate {
	c := &Certificate{Source: source, Ref: ref, Path: path, UsedBy: []string{}}
	if x.byKey[c.Key()] == nil {
		x.byKey[c.Key()] = c
	}
	return x.byKey[c.Key()]
}

func (x *certificateIndex) addUploaded(o xc.Object) {
	c := x.entry(waap.Uploaded, o.Ref, "")
	var spec waap.Certificate
	if err := o.Decode(&spec); err != nil {
		x.view.Missed(o.Namespace, "certificate "+o.Name, err)
	}
	c.Validity = spec.Validity()
	for _, user := range slices.Concat(
		waap.ResolveAll(spec.HTTPUsers, catalog.HTTPLoadBalancer, o.Namespace), waap.ResolveAll(spec.TCPUsers, catalog.TCPLoadBalancer, o.Namespace),
	) {
		if x.view.XC.Allows(user.Namespace) {
			c.UsedBy = append(c.UsedBy, user.String())
		} else {
			c.Hidden++
		}
	}
}

func (x *certificateIndex) addServed(lb xc.Object) {
	var spec served
	if err := lb.Decode(&spec); err != nil {
		x.view.Missed(lb.Namespace, "the certificates of "+lb.Name, err)
	}
	for _, cert := range spec.Certificates() {
		var c *Certificate
		if cert.Source == waap.Uploaded {
			ref, known := cert.Ref.Resolve(catalog.Certificate, lb.Namespace), len(x.byKey)
			if c = x.entry(cert.Source, ref, ""); len(x.byKey) > known {
				x.unlisted[ref] = true
			}
		} else {
			c = x.entry(cert.Source, lb.Ref, cert.Path)
			c.Validity = cert.Validity
		}
		c.UsedBy = append(c.UsedBy, lb.String())
	}
}
