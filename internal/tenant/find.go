package tenant

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// FindAnyLoadBalancer returns the one HTTP or CDN load balancer that text names, by its name or
// by a hostname or URL that it serves. A namespace that could not be searched is a gap.
func (v *View) FindAnyLoadBalancer(ctx context.Context, namespace, text string) (xc.Object, error) {
	wanted, err := parseSiteName(namespace, text)
	if err != nil {
		return xc.Object{}, err
	}
	if wanted.name == "" {
		return v.findByHost(ctx, wanted)
	}
	lb, err := v.FindByName(ctx, wanted.kinds[0], wanted.namespace, wanted.name)
	if !fault.Is(err, fault.NotFound) || wanted.host == "" {
		return lb, err
	}
	// The text may still be a CDN load balancer's name, or a hostname without a dot. If it is
	// neither, it is most likely a misspelt name, so the first error is returned.
	lb, otherErr := v.FindByName(ctx, catalog.CDNLoadBalancer, wanted.namespace, wanted.name)
	if !foundSome(otherErr) {
		lb, otherErr = v.findByHost(ctx, wanted)
	}
	if !foundSome(otherErr) {
		return xc.Object{}, err
	}
	return lb, otherErr
}

// foundSome reports whether a search that ended with err found one object or several.
func foundSome(err error) bool { return err == nil || errors.Is(err, errAmbiguous) }

// FindLoadBalancer is [View.FindAnyLoadBalancer] for a job that reads logs, metrics or other
// data under the load balancer's name. It refuses a CDN one, for which XC would answer with
// nothing and no error.
func (v *View) FindLoadBalancer(ctx context.Context, namespace, text string) (xc.Object, error) {
	lb, err := v.FindAnyLoadBalancer(ctx, namespace, text)
	if err == nil && lb.Kind == catalog.CDNLoadBalancer {
		return xc.Object{}, fault.Invalid("%s is a CDN load balancer, of which this server reads only the configuration", lb.ID()).
			Then("see its traffic in the XC console, and its protection in get_lb_security_posture")
	}
	return lb, err
}

// findByHost prefers an exact domain to a wildcard, and a longer wildcard to a shorter. It asks
// XC every time, because a write must go to the load balancer that serves the host now.
func (v *View) findByHost(ctx context.Context, wanted siteName) (xc.Object, error) {
	wanted.name = ""
	l := &lookup{siteName: wanted}
	search := &fleetSearch{view: v, lookups: []*lookup{l}}
	search.readLists(ctx)
	if len(l.found) == 0 {
		return xc.Object{}, v.whyNotFound(ctx, l)
	}
	return v.exactlyOneListed(ctx, l.best())
}

// FindServing returns the one load balancer among the [waap.Receivers] of a request.
func (v *View) FindServing(ctx context.Context, namespace string, r waap.Request) (xc.Object, error) {
	host := Host{Namespace: namespace, Name: r.Domain}
	l := v.SearchHosts(ctx, host)[host]
	if len(l.found) == 0 {
		return xc.Object{}, v.whyNotFound(ctx, l)
	}
	return v.exactlyOneListed(ctx, waap.Receivers(l.all(), FrontOf, r))
}

// whyNotFound is the error for a lookup that found nothing.
func (v *View) whyNotFound(ctx context.Context, l *lookup) error {
	if err := l.firstFailure().err; err != nil {
		return err
	}
	return v.notFound(ctx, l.kinds[0], v.Namespaces(l.namespace), l.describe())
}

// FrontOf returns what decides the requests that arrive at a load balancer. If that does not
// decode, it has only the domains: the load balancer may be listening, and its Site says what
// is wrong with it.
func FrontOf(lb xc.Object) waap.Front {
	front := waap.Front{Disabled: lb.Disabled}
	if err := lb.Decode(&front); err != nil {
		return waap.Front{Domains: domainsOf(lb)}
	}
	return front
}

// DecodeLoadBalancer finds a load balancer and decodes its spec.
func (v *View) DecodeLoadBalancer(ctx context.Context, namespace, text string, spec any) (xc.Object, error) {
	lb, err := v.FindAnyLoadBalancer(ctx, namespace, text)
	if err != nil {
		return lb, err
	}
	return lb, lb.Decode(spec)
}

func domainsOf(lb xc.Object) []string {
	var spec struct {
		Domains []string `json:"domains"`
	}
	_ = lb.Decode(&spec) // without domains, it serves nothing
	return spec.Domains
}

// FindByName returns the one object of that name, in the namespace or in any
// that is allowed.
func (v *View) FindByName(ctx context.Context, kind catalog.Kind, namespace, name string) (xc.Object, error) {
	namespace, name = CutNamespace(namespace, name)
	name = strings.TrimSuffix(name, ".")
	if kind == catalog.CDNLoadBalancer {
		name = strings.TrimPrefix(name, object.CDNPrefix)
	}
	namespaces := v.Namespaces(namespace)
	results := fanout.Map(namespaces, func(namespace string) (xc.Object, error) {
		return v.Get(ctx, object.Ref{Kind: kind, Namespace: namespace, Name: name})
	})
	var found []xc.Object
	var failure error
	for _, r := range results {
		switch {
		case r.Err == nil:
			found = append(found, r.Value)
		case !fault.Is(r.Err, fault.NotFound):
			failure = r.Err
			v.missedSearch(kind, r.Item, r.Err)
		}
	}
	switch {
	case len(found) > 0:
		return v.exactlyOne(found)
	case failure != nil:
		return xc.Object{}, failure
	}
	return xc.Object{}, v.notFound(ctx, kind, namespaces, "named "+name)
}

func (v *View) missedSearch(kind catalog.Kind, namespace string, err error) {
	v.Missed(namespace, "the search for the "+string(kind), err)
}

// notFound is the error for a complete search that found nothing. which describes what it looked for.
func (v *View) notFound(ctx context.Context, kind catalog.Kind, namespaces []string, which string) error {
	if len(namespaces) == 1 {
		if err := v.XC.Verify(ctx, namespaces[0]); err != nil {
			return err
		}
	}
	return fault.New(fault.NotFound, "there is no %s %.100s in %s", kind, which, prose.List(namespaces)).
		Then("see list_objects for kind %s", kind)
}

// exactlyOne returns the one object that was found, and makes it the call's target.
func (v *View) exactlyOne(found []xc.Object) (xc.Object, error) {
	if len(found) > 1 {
		return xc.Object{}, errSeveral(found)
	}
	v.SetTarget(found[0].Ref)
	return found[0], nil
}

// exactlyOneListed is [View.exactlyOne] for objects that a list gave. If the call had read the object
// before, it returns that version.
func (v *View) exactlyOneListed(ctx context.Context, found []xc.Object) (xc.Object, error) {
	lb, err := v.exactlyOne(found)
	if err != nil {
		return lb, err
	}
	return v.Get(ctx, lb.Ref)
}

// errAmbiguous is the cause of each error from errSeveral.
var errAmbiguous = errors.New("several objects match")

func errSeveral(found []xc.Object) error {
	ids := prose.Each(found, func(o xc.Object) string { return o.ID() })
	slices.Sort(ids)
	what := "objects of kind " + string(found[0].Kind)
	if slices.ContainsFunc(found, func(o xc.Object) bool { return o.Kind != found[0].Kind }) {
		what = "load balancers"
	}
	return fault.Invalid("%d %s match (%s)", len(found), what, prose.List(ids)).
		Then("give the name and the namespace of the one that you mean").Because(errAmbiguous)
}

// Unambiguous refuses what an incomplete search found: the object that was meant may
// be in the part that could not be read.
func (v *View) Unambiguous(found xc.Object, err error) (xc.Object, error) {
	if err != nil {
		return found, err
	}
	return found, v.checkSearchComplete(found.Ref)
}

func (v *View) checkSearchComplete(found object.Ref) error {
	gaps := v.Gaps()
	//guard:doubtful-target len(gaps) > 0 => false
	if len(gaps) > 0 {
		return fault.Invalid("%s matches, but the search of namespace %s was incomplete (%s), so another may match too", found, gaps[0].Namespace, gaps[0].Reason).
			Then("give the name and the namespace of the one that you mean")
	}
	return nil
}
