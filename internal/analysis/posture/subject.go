package posture

import (
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A subject is a load balancer with its references followed: all that a check sees.
type subject struct {
	*Snapshot
	*loadBalancer

	firewall guard
	// routes are those that do not inherit the firewall.
	routes       []guard
	exclusions   []*review
	policies     []policy
	certificates []certificate

	broken []spot
	// wafUnread could change the WAF's mode, and unread could not.
	wafUnread, unread []spot
}

// A spot is a place where a check fails.
type spot struct {
	at   Evidence
	what string
	// fix, if set, is more exact than the check's.
	fix string
}

func spotf(at Evidence, format string, args ...any) spot {
	return spot{at: at, what: fmt.Sprintf(format, args...)}
}

func (s *subject) at(path string) Evidence { return Evidence{s.Ref, path} }

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func (s *Snapshot) resolve(lb *loadBalancer) *subject {
	sub := &subject{Snapshot: s, loadBalancer: lb}
	if lb.err != nil {
		sub.wafUnread = []spot{unreadable(sub.at("spec"), lb.Ref, lb.err)}
		sub.firewall.mode = Unknown
		return sub
	}
	sub.resolveWAF()
	sub.resolvePolicies()
	sub.resolveCertificates()
	sub.resolveOthers()
	return sub
}

// follow returns the spec of what a reference points to. If it cannot, it notes the
// reference as broken, or adds it to unread.
func follow[T any](s *subject, from Evidence, to object.Ref, unread *[]spot) (T, error) {
	spec, err := view[T](s.Snapshot, to)
	s.note(from, to, err, unread)
	return spec, err
}

// exists is follow for an object whose spec no check reads.
func (s *subject) exists(from Evidence, kind catalog.Kind, ref *waap.Reference) {
	if ref != nil && ref.Name != "" {
		to := ref.Resolve(kind, from.Namespace)
		_, err := s.find(to, false)
		s.note(from, to, err, &s.unread)
	}
}

func (s *subject) note(from Evidence, to object.Ref, err error, unread *[]spot) {
	switch {
	case isBroken(err):
		s.broken = append(s.broken, spotf(from, "%s %v", to, err))
	case err != nil:
		*unread = append(*unread, unreadable(from, to, err))
	}
}

func unreadable(from Evidence, to object.Ref, err error) spot {
	cause := fault.From(err)
	found := spotf(from, "%s could not be read (%s)", to, cause.Brief())
	if cause.Code == fault.NamespaceForbidden {
		found.fix = fmt.Sprintf("Add %s to F5XC_ALLOWED_NAMESPACES.", to.Namespace)
	}
	return found
}

// references are those of a load balancer that only have to resolve.
type references struct {
	Pools    []waap.WeightedPool `json:"default_route_pools"`
	PoolList struct {
		Pools []waap.WeightedPool `json:"pools"`
	} `json:"default_pool_list"`
	UserIdentification *waap.Reference `json:"user_identification"`
	SensitiveData      struct {
		Policy *waap.Reference `json:"sensitive_data_policy_ref"`
	} `json:"sensitive_data_policy"`
}

func (s *subject) resolveOthers() {
	spec := &s.spec
	s.resolvePools("default_route_pools", spec.Pools)
	s.resolvePools("default_pool_list.pools", spec.PoolList.Pools)
	s.exists(s.at("user_identification"), "user_identification", spec.UserIdentification)
	s.exists(s.at("sensitive_data_policy"), "sensitive_data_policy", spec.SensitiveData.Policy)
	for i := range spec.RateLimit.Own.Policies {
		s.exists(s.at(item("rate_limit.policies.policies", i)), catalog.RateLimiterPolicy, &spec.RateLimit.Own.Policies[i])
	}
	if spec.API != nil {
		s.exists(s.at("api_specification.api_definition"), "api_definition", spec.API.Definition)
	}
	if spec.Challenge != nil {
		s.exists(s.at("enable_challenge"), "malicious_user_mitigation", spec.Challenge.Mitigation)
	}
	if spec.PolicyChallenge != nil {
		s.exists(s.at("policy_based_challenge"), "malicious_user_mitigation", spec.PolicyChallenge.Mitigation)
	}
}

func (s *subject) resolvePools(path string, pools []waap.WeightedPool) {
	for i, p := range pools {
		s.exists(s.at(item(path, i)), catalog.OriginPool, p.Pool)
	}
}
