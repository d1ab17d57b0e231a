package doctor

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Need is something that XC must let the user read.
type Need struct {
	What string
	// Topics are those whose tools read it.
	Topics []catalog.Topic
	// Ops are the requests that a role must allow.
	Ops []catalog.Op
	// Optional says that a tenant may lack the feature.
	Optional bool

	// ofTraffic is a need that matters little in a namespace with no load balancer, and
	// ofSite one that cannot be tried there.
	ofTraffic, ofSite bool
	ofKind            bool
	// try returns the request that failed, if it was not the first.
	try func(context.Context, place) (catalog.Op, error)
}

// A place is where needs are tried.
type place struct {
	*xc.Reader
	namespace string
	// site is one of its load balancers, if it has any.
	site   object.Ref
	window logs.Window
}

var (
	// siteTopics resolve load balancers, with all that they refer to.
	siteTopics = []catalog.Topic{catalog.LoadBalancing, catalog.WAF, catalog.Policies, catalog.DDoS, catalog.EventsLogs, catalog.Posture}
	// evidenceTopics judge from security events.
	evidenceTopics = siteTopics[1:]
)

// SiteTopics returns the topics that read [SiteKinds].
func SiteTopics() []catalog.Topic { return slices.Clone(siteTopics) }

func in(topics ...catalog.Topic) []catalog.Topic { return topics }

// Needs returns all but those of the kinds of object.
func Needs() []Need {
	return []Need{
		{
			What: "active service policies", Topics: siteTopics, Ops: []catalog.Op{catalog.ActiveServicePolicies},
			try: func(ctx context.Context, p place) (catalog.Op, error) {
				return "", failure(p.ActivePolicies(ctx, p.namespace))
			},
		},
		log(logs.Events.Source, evidenceTopics),
		log(logs.AccessLogs.Source, siteTopics),
		log(logs.AuditLogs.Source, in(catalog.LoadBalancing, catalog.WAF, catalog.EventsLogs, catalog.Posture)),
		optional(log(logs.Incidents.Source, in(catalog.EventsLogs))),
		optional(log(logs.SuspiciousUsers.Source, in(catalog.EventsLogs))),
		{
			What: "current alerts", Topics: in(catalog.Observability, catalog.Posture), Ops: []catalog.Op{catalog.Alerts}, ofTraffic: true,
			try: func(ctx context.Context, p place) (catalog.Op, error) {
				return "", failure(logs.Alerts(ctx, p.Reader, p.namespace, nil))
			},
		},
		named("past alerts", log(logs.AlertHistory.Source, in(catalog.Observability))),
		ofSite("metrics", catalog.ServiceGraph, in(catalog.LoadBalancing), func(ctx context.Context, p place) error {
			_, _, err := p.Metrics(ctx, p.site, p.window.Start, p.window.End, time.Minute)
			return err
		}),
		ofSite("DNS targets", catalog.DNSInfo, in(catalog.LoadBalancing), func(ctx context.Context, p place) error {
			return failure(p.DNSTarget(ctx, p.site))
		}),
		optional(ofSite("signature releases", catalog.ReleasedSignatures, in(catalog.WAF), func(ctx context.Context, p place) error {
			return failure(p.ReleasedSignatures(ctx, p.site))
		})),
		optional(ofSite("staged signatures", catalog.ActiveStagedSignatures, in(catalog.WAF), func(ctx context.Context, p place) error {
			return failure(p.StagedSignatures(ctx, p.site))
		})),
		optional(ofSite("DoS mitigations", catalog.DoSMitigationRules, in(catalog.DDoS), func(ctx context.Context, p place) error {
			return failure(p.DoSRules(ctx, p.site))
		})),
		optional(ofSite("policy hits", catalog.PolicyHits, in(catalog.Posture), func(ctx context.Context, p place) error {
			return failure(p.PolicyHits(ctx, p.namespace, p.window.Start, p.window.End))
		})),
		optional(ofSite("discovered APIs", catalog.APIEndpoints, in(catalog.APISecurity), func(ctx context.Context, p place) error {
			_, _, err := p.APIEndpoints(ctx, p.site, p.window.Start, p.window.End)
			return err
		})),
	}
}

func failure[T any](_ T, err error) error { return err }

func named(what string, n Need) Need {
	n.What = what
	return n
}

func optional(n Need) Need {
	n.Optional = true
	return n
}

func ofSite(what string, op catalog.Op, topics []catalog.Topic, read func(context.Context, place) error) Need {
	return Need{
		What: what, Topics: topics, Ops: []catalog.Op{op}, ofSite: true,
		try: func(ctx context.Context, p place) (catalog.Op, error) { return "", read(ctx, p) },
	}
}

func log(source *logs.Source, topics []catalog.Topic) Need {
	search, scroll, aggregate := source.Ops()
	n := Need{What: source.Name, Topics: topics, Ops: []catalog.Op{search, scroll}, ofTraffic: true}
	if aggregate != "" {
		n.Ops = append(n.Ops, aggregate)
	}
	n.try = func(ctx context.Context, p place) (catalog.Op, error) {
		const smallestScroll = 2
		t := logs.Trial{Source: source, Reader: p.Reader, Namespace: p.namespace, Window: p.window}
		page, err := t.Search(ctx, smallestScroll)
		if err != nil {
			return search, err
		}
		if page.ScrollID != "" {
			if _, err := t.Next(ctx, page); err != nil {
				return scroll, err
			}
		}
		if aggregate == "" {
			return "", nil
		}
		return aggregate, failure(t.Aggregate(ctx, logs.Key{Name: "vh_name"}))
	}
	return n
}

// SiteKinds returns the kinds that every judgement of a load balancer reads, whatever their own topic.
func SiteKinds() []catalog.Kind {
	return slices.DeleteFunc(catalog.Kinds(), func(k catalog.Kind) bool {
		return k != catalog.HTTPLoadBalancer && k != catalog.OriginPool && !waap.NeedsSpec(k)
	})
}

func objects(kind catalog.Kind) Need {
	n := Need{What: string(kind) + " objects", Topics: in(kind.Topic()), Ops: []catalog.Op{kind.List(), kind.Get()}, Optional: true, ofKind: true}
	if slices.Contains(SiteKinds(), kind) {
		n.Topics = siteTopics
		n.Optional = kind == catalog.CDNLoadBalancer // many tenants have no CDN
	}
	n.try = func(ctx context.Context, p place) (catalog.Op, error) {
		first, err := p.First(ctx, xc.Selection{Kind: kind, Namespace: p.namespace})
		if err != nil || first.Name == "" {
			return kind.List(), err
		}
		if _, err := p.Get(ctx, first.Ref); !fault.Is(err, fault.NotFound) { // or else it has just been deleted
			return kind.Get(), err
		}
		return "", nil
	}
	return n
}

// Writes returns the requests that the plans of these topics may send.
func Writes(topics []catalog.Topic) (replaces, creates []catalog.Op) {
	for _, kind := range catalog.Kinds() {
		on := slices.Contains(topics, kind.Topic())
		if on && kind.Creatable() {
			creates = append(creates, kind.Create())
		}
		if kind == catalog.HTTPLoadBalancer {
			on = slices.Contains(topics, catalog.WAF) || slices.Contains(topics, catalog.Policies)
		}
		if on && kind.Replace().Method() != "" {
			replaces = append(replaces, kind.Replace())
		}
	}
	if slices.Contains(topics, catalog.Policies) {
		replaces = append(replaces, catalog.ActivePolicies.Replace())
	}
	return replaces, creates
}
