package tools

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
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

type certificateArgs struct {
	Namespace string `json:"namespace,omitempty" case:"lower"`
	Within    int    `json:"within_days,omitempty"`
	tool.Paging
}

type listedCertificate struct {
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

func (c *listedCertificate) key() string { return c.String() + " " + c.Path }

// certificateIndex collects certificates by key, each with all its users.
type certificateIndex struct {
	call  *tool.Call
	byKey map[string]*listedCertificate
}

func listCertificates(ctx context.Context, call *tool.Call, in certificateArgs) (tool.Page[*listedCertificate], error) {
	if in.Within < 0 {
		return tool.Page[*listedCertificate]{}, fault.Invalid("within_days cannot be negative").Then("expired certificates are always listed")
	}
	index := certificateIndex{call, map[string]*listedCertificate{}}
	if err := index.read(ctx, in.Namespace); err != nil {
		return tool.Page[*listedCertificate]{}, err
	}
	var items []*listedCertificate
	for _, c := range index.byKey {
		c.finish(call.Now)
		// One whose expiry is not known may be the soonest of all.
		if in.Within == 0 || c.DaysLeft == nil || *c.DaysLeft <= in.Within {
			items = append(items, c)
		}
	}
	slices.SortFunc(items, func(a, b *listedCertificate) int {
		return cmp.Or(a.Expires.Compare(b.Expires), cmp.Compare(a.key(), b.key()))
	})
	return tool.Paginate(call, items, in.Paging, (*listedCertificate).key)
}

func (c *listedCertificate) finish(now time.Time) {
	c.Status = cmp.Or(c.Status, c.Condition(now))
	if !c.Expires.IsZero() {
		c.DaysLeft = new(int(math.Floor(c.Expires.Sub(now).Hours() / 24)))
	}
	slices.Sort(c.UsedBy)
	c.UsedBy = slices.Compact(c.UsedBy)
}

// read fails only if no kind could be read in any namespace.
func (x certificateIndex) read(ctx context.Context, namespace string) error {
	kinds := []catalog.Kind{catalog.Certificate, catalog.HTTPLoadBalancer, catalog.TCPLoadBalancer, catalog.CDNLoadBalancer}
	results := fanout.Map(kinds, func(kind catalog.Kind) ([]xc.Object, error) { return x.call.ListSpecs(ctx, kind, namespace) })
	if !slices.ContainsFunc(results, func(r fanout.Result[catalog.Kind, []xc.Object]) bool { return r.Err == nil }) {
		return results[0].Err
	}
	for _, o := range results[0].Value {
		x.addUploaded(o)
	}
	unlisted := map[object.Ref]bool{}
	for _, r := range results[1:] {
		for _, lb := range r.Value {
			x.addServed(lb, unlisted)
		}
	}
	for _, r := range fanout.Map(slices.Collect(maps.Keys(unlisted)), func(ref object.Ref) (xc.Object, error) { return x.call.Get(ctx, ref) }) {
		switch {
		case fault.Is(r.Err, fault.NotFound):
			x.entry(waap.Uploaded, r.Item, "").Status = waap.Condition(fault.NotFound)
		case r.Err != nil:
			x.call.Missed(r.Item.Namespace, "certificate "+r.Item.Name, r.Err)
		default:
			x.addUploaded(r.Value)
		}
	}
	return nil
}

func (x certificateIndex) entry(source string, ref object.Ref, path string) *listedCertificate {
	c := &listedCertificate{Source: source, Ref: ref, Path: path, UsedBy: []string{}}
	if x.byKey[c.key()] == nil {
		x.byKey[c.key()] = c
	}
	return x.byKey[c.key()]
}

func (x certificateIndex) addUploaded(o xc.Object) {
	c := x.entry(waap.Uploaded, o.Ref, "")
	var spec waap.Certificate
	if err := o.Decode(&spec); err != nil {
		x.call.Missed(o.Namespace, "certificate "+o.Name, err)
	}
	c.Validity = spec.Validity()
	for _, user := range slices.Concat(
		waap.ResolveAll(spec.HTTPUsers, catalog.HTTPLoadBalancer, o.Namespace), waap.ResolveAll(spec.TCPUsers, catalog.TCPLoadBalancer, o.Namespace),
	) {
		if x.call.XC.Allows(user.Namespace) {
			c.UsedBy = append(c.UsedBy, user.String())
		} else {
			c.Hidden++
		}
	}
}

// addServed adds to unlisted the uploaded certificates that no list has given.
func (x certificateIndex) addServed(lb xc.Object, unlisted map[object.Ref]bool) {
	var spec served
	if err := lb.Decode(&spec); err != nil {
		x.call.Missed(lb.Namespace, "the certificates of "+lb.Name, err)
	}
	for _, cert := range spec.Certificates() {
		var c *listedCertificate
		if cert.Source == waap.Uploaded {
			ref, known := cert.Ref.Resolve(catalog.Certificate, lb.Namespace), len(x.byKey)
			if c = x.entry(cert.Source, ref, ""); len(x.byKey) > known {
				unlisted[ref] = true
			}
		} else {
			c = x.entry(cert.Source, lb.Ref, cert.Path)
			c.Validity = cert.Validity
		}
		c.UsedBy = append(c.UsedBy, lb.String())
	}
}
