package sim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// target returns the object that doc refers to, and false if doc is not a reference. path is
// where doc is in the spec of the object at a.
func (a address) target(path []string, doc Doc) (address, bool) {
	name := at[string](doc, "name")
	if name == "" || len(path) == 0 {
		return address{}, false
	}
	for member := range doc {
		if !slices.Contains([]string{"name", "namespace", "tenant", "kind", "uid"}, member) {
			return address{}, false
		}
	}
	kind := cmp.Or(catalog.Kind(at[string](doc, "kind")), a.kindAt(path))
	return address{kind, cmp.Or(at[string](doc, "namespace"), a.namespace), name}, slices.Contains(catalog.Kinds(), kind)
}

// kindAt infers a reference's kind from the member that holds it, which is
// mostly named after the kind.
func (a address) kindAt(path []string) catalog.Kind {
	switch member := path[len(path)-1]; member {
	case "pool", "fallback_pool":
		if a.kind == "dns_load_balancer" {
			return "dns_lb_pool"
		}
		return catalog.OriginPool
	case "policies":
		if path[0] == "rate_limit" {
			return catalog.RateLimiterPolicy
		}
		return catalog.ServicePolicy
	case "prefix_sets", "ip_prefix_sets", "ip_allowed_list", "rate_limiter_allowed_prefixes":
		return catalog.IPPrefixSet
	case "custom_rate_limiter", "ref_rate_limiter":
		return catalog.RateLimiter
	case "health_check":
		return "dns_lb_health_check"
	case "receivers":
		return "alert_receiver"
	case "ref":
		return catalog.Kind(path[max(len(path)-2, 0)])
	default:
		return catalog.Kind(strings.TrimSuffix(strings.TrimSuffix(member, "_ref"), "s"))
	}
}

// referencesIn lists, once each and in order, the objects that spec refers to.
func (a address) referencesIn(spec Doc) []address {
	var all []address
	walk(spec, func(path []string, doc Doc) {
		to, ok := a.target(path, doc)
		if ok && at[string](doc, "tenant") != "ves-io" {
			all = append(all, to)
		}
	})
	slices.SortFunc(all, address.compare)
	return slices.Compact(all)
}

func (a address) compare(b address) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
}

// reference is the long form of a reference. Its uid is empty if the object is gone.
func (t *Tenant) reference(a address) Doc {
	ref := Doc{"kind": string(a.kind), "tenant": TenantID, "namespace": a.namespace, "name": a.name, "uid": ""}
	if o := t.lookup(a); o != nil {
		ref["uid"] = o.uid
	}
	return ref
}

func (t *Tenant) referrers(to address) []Doc {
	var from []address
	for _, ns := range t.namespaces {
		for _, objects := range ns.objects {
			for _, o := range objects {
				if slices.Contains(o.references(), to) {
					from = append(from, o.address)
				}
			}
		}
	}
	slices.SortFunc(from, address.compare)
	refs := make([]Doc, len(from))
	for i, a := range from {
		refs[i] = t.reference(a)
	}
	return refs
}

func (t *Tenant) brokenReferences(o *object) (deleted, disabled []Doc) {
	for _, to := range o.references() {
		target := t.lookup(to)
		switch {
		case target == nil:
			deleted = append(deleted, t.reference(to))
		case at[bool](target.metadata, "disable"):
			disabled = append(disabled, t.reference(to))
		}
	}
	return orEmpty(deleted), orEmpty(disabled)
}
