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

	// aboutTraffic says that it matters little in a namespace with no load balancer.
	aboutTraffic bool
	// needsSite says that it cannot be tried without a load balancer.
	needsSite bool
	// readsKind says that it is the need to read one kind of object.
	readsKind bool
	// try makes the reads. With an error it returns the request that failed, where "" means Ops[0].
	try func(context.Context, checkTarget) (catalog.Op, error)
}

// A checkTarget is the namespace in which needs are tried.
type checkTarget struct {
	*xc.Reader
	namespace string
	// site is one of its load balancers, if it has any.
	site   object.Ref
	window logs.Window
}

var (
	// siteTopics are the topics whose tools read a load balancer with all that it refers to.
	siteTopics = []catalog.Topic{catalog.LoadBalancing, catalog.WAF, catalog.Policies, catalog.DDoS, catalog.EventsLogs, catalog.Posture}
	// evidenceTopics are those whose tools also read security events.
	evidenceTopics = []catalog.Topic{catalog.WAF, catalog.Policies, catalog.DDoS, catalog.EventsLogs, catalog.Posture}
)

// SiteTopics returns the topics that read [SiteKinds].
func SiteTopics() []catalog.Topic { return slices.Clone(siteTopics) }

func topicList(topics ...catalog.Topic) []catalog.Topic { return topics }

// Needs returns every need, except the needs to read each kind of object.
func Needs() []Need {
	return []Need{
		{
			What: "active service policies", Topics: siteTopics, Ops: []catalog.Op{catalog.ActiveServicePolicies},
			try: func(ctx context.Context, target checkTarget) (catalog.Op, error) {
				return "", errorOf(target.ActivePolicies(ctx, target.namespace))
			},
		},
		logNeed(logs.Events.Source, evidenceTopics),
		logNeed(logs.AccessLogs.Source, siteTopics),
		logNeed(logs.AuditLogs.Source, topicList(catalog.LoadBalancing, catalog.WAF, catalog.EventsLogs, catalog.Posture)),
		optional(logNeed(logs.Incidents.Source, topicList(catalog.EventsLogs))),
		optional(logNeed(logs.SuspiciousUsers.Source, topicList(catalog.EventsLogs))),
		{
			What: "current alerts", Topics: topicList(catalog.Observability, catalog.Posture), Ops: []catalog.Op{catalog.Alerts}, aboutTraffic: true,
			try: func(ctx context.Context, target checkTarget) (catalog.Op, error) {
				return "", errorOf(logs.Alerts(ctx, target.Reader, target.namespace, nil))
			},
		},
		named("past alerts", logNeed(logs.AlertHistory.Source, topicList(catalog.Observability))),
		siteNeed("metrics", catalog.ServiceGraph, topicList(catalog.LoadBalancing), func(ctx context.Context, target checkTarget) error {
			_, _, err := target.Metrics(ctx, target.site, target.window.Start, target.window.End, time.Minute)
			return err
		}),
		siteNeed("DNS targets", catalog.DNSInfo, topicList(catalog.LoadBalancing), func(ctx context.Context, target checkTarget) error {
			return errorOf(target.DNSTarget(ctx, target.site))
		}),
		optional(siteNeed("signature releases", catalog.ReleasedSignatures, topicList(catalog.WAF), func(ctx context.Context, target checkTarget) error {
			return errorOf(target.ReleasedSignatures(ctx, target.site))
		})),
		optional(siteNeed("staged signatures", catalog.ActiveStagedSignatures, topicList(catalog.WAF), func(ctx context.Context, target checkTarget) error {
			return errorOf(target.StagedSignatures(ctx, target.site))
		})),
		optional(siteNeed("DoS mitigations", catalog.DoSMitigationRules, topicList(catalog.DDoS), func(ctx context.Context, target checkTarget) error {
			return errorOf(target.DoSRules(ctx, target.site))
		})),
		optional(siteNeed("policy hits", catalog.PolicyHits, topicList(catalog.Posture), func(ctx context.Context, target checkTarget) error {
			return errorOf(target.PolicyHits(ctx, target.namespace, target.window.Start, target.window.End))
		})),
		optional(siteNeed("discovered APIs", catalog.APIEndpoints, topicList(catalog.APISecurity), func(ctx context.Context, target checkTarget) error {
			_, _, err := target.APIEndpoints(ctx, target.site, target.window.Start, target.window.End)
			return err
		})),
	}
}

func errorOf[T any](_ T, err error) error { return err }

func named(what string, n Need) Need {
	n.What = what
	return n
}

func optional(n Need) Need {
	n.Optional = true
	return n
}

func siteNeed(what string, op catalog.Op, topics []catalog.Topic, read func(context.Context, checkTarget) error) Need {
	return Need{
		What: what, Topics: topics, Ops: []catalog.Op{op}, needsSite: true,
		try: func(ctx context.Context, target checkTarget) (catalog.Op, error) { return "", read(ctx, target) },
	}
}

func logNeed(source *logs.Source, topics []catalog.Topic) Need {
	search, scroll, aggregate := source.Ops()
	n := Need{What: source.Name, Topics: topics, Ops: []catalog.Op{search, scroll}, aboutTraffic: true}
	if aggregate != "" {
		n.Ops = append(n.Ops, aggregate)
	}
	n.try = func(ctx context.Context, target checkTarget) (catalog.Op, error) {
		const smallestScroll = 2
		t := logs.Trial{Source: source, Reader: target.Reader, Namespace: target.namespace, Window: target.window}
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
		return aggregate, errorOf(t.Aggregate(ctx, logs.Key{Name: "vh_name"}))
	}
	return n
}

// SiteKinds returns the kinds that every judgement of a load balancer reads, whatever their own topic.
func SiteKinds() []catalog.Kind {
	return slices.DeleteFunc(catalog.Kinds(), func(k catalog.Kind) bool {
		return k != catalog.HTTPLoadBalancer && k != catalog.OriginPool && !waap.NeedsSpec(k)
	})
}

func kindNeed(kind catalog.Kind) Need {
	n := Need{What: string(kind) + " objects", Topics: topicList(kind.Topic()), Ops: []catalog.Op{kind.List(), kind.Get()}, Optional: true, readsKind: true}
	if slices.Contains(SiteKinds(), kind) {
		n.Topics = siteTopics
		n.Optional = kind == catalog.CDNLoadBalancer // many tenants have no CDN
	}
	n.try = func(ctx context.Context, target checkTarget) (catalog.Op, error) {
		first, err := target.First(ctx, xc.Selection{Kind: kind, Namespace: target.namespace})
		if err != nil || first.Name == "" {
			return kind.List(), err
		}
		if _, err := target.Get(ctx, first.Ref); !fault.Is(err, fault.NotFound) { // or else it has just been deleted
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
