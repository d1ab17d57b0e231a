package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// merge returns what XC stores when sent is written at path. Only what differs
// from old is checked and completed: old may hold members that no schema lists,
// and it stands for what XC accepted earlier. Nothing that sent lacks survives.
func (a address) merge(s *catalog.Schema, path []string, sent, old any) (any, error) {
	if reflect.DeepEqual(sent, old) {
		return sent, nil
	}
	check := s.CheckOwn
	if old == nil {
		dropUnknown(s, sent)
		check = s.Check
	}
	if err := check(sent); err != nil {
		return nil, fmt.Errorf("field %s: %w", strings.Join(append([]string{"spec"}, path...), "."), err)
	}
	if old == nil {
		a.complete(s, path, sent)
		return sent, nil
	}
	switch sent := sent.(type) {
	case []any:
		return sent, a.mergeItems(s, path, sent, at[[]any](old))
	case Doc:
		if s.IsObject() {
			return sent, a.mergeMembers(s, path, sent, at[Doc](old))
		}
	}
	return sent, nil
}

// mergeMembers is merge for an object. It changes sent in place. A new member that the
// schema does not know is dropped, and a choice that is left out gets its default.
func (a address) mergeMembers(s *catalog.Schema, path []string, sent, old Doc) (err error) {
	for _, member := range slices.Sorted(maps.Keys(sent)) {
		_, stored := old[member]
		if !stored && s.Member(member) == nil {
			delete(sent, member)
			continue
		}
		sent[member], err = a.merge(s.Member(member), append(path, member), sent[member], old[member])
		if err != nil {
			return err
		}
	}
	for _, marker := range a.defaults(path) {
		if chooses(s, old, marker) && !chooses(s, sent, marker) {
			sent[marker] = Doc{}
		}
	}
	a.completeReference(s, path, sent)
	return nil
}

// mergeItems is merge for a list. It changes sent in place.
func (a address) mergeItems(s *catalog.Schema, path []string, sent, old []any) (err error) {
	for i, item := range sent {
		sent[i], err = a.merge(s.Item(), path, item, formerItem(sent, old, i))
		if err != nil {
			return err
		}
	}
	return nil
}

// formerItem returns the stored version of sent[i], or nil if it is new. An item is known
// by its contents or its name. One without a name is also known by its place, as long
// as the list keeps its length.
func formerItem(sent, old []any, i int) any {
	name := nameOf(sent[i])
	for _, former := range old {
		if reflect.DeepEqual(former, sent[i]) || (name != "" && nameOf(former) == name) {
			return former
		}
	}
	if name == "" && len(sent) == len(old) {
		return old[i]
	}
	return nil
}

// dropUnknown removes, at any depth, the members that the schema does not list.
func dropUnknown(s *catalog.Schema, v any) {
	for _, item := range at[[]any](v) {
		dropUnknown(s.Item(), item)
	}
	if s.IsObject() {
		doc := at[Doc](v)
		maps.DeleteFunc(doc, func(member string, _ any) bool { return s.Member(member) == nil })
		for member, child := range doc {
			dropUnknown(s.Member(member), child)
		}
	}
}

// complete adds to a new value what XC's responses would show in it.
func (a address) complete(s *catalog.Schema, path []string, v any) {
	for _, item := range at[[]any](v) {
		a.complete(s.Item(), path, item)
	}
	doc := at[Doc](v)
	if doc == nil || !s.IsObject() {
		return
	}
	for _, member := range s.Members() {
		if doc[member] != nil {
			a.complete(s.Member(member), append(path, member), doc[member])
		} else if len(s.Siblings(member)) == 0 {
			doc[member] = zero(s.Member(member))
		}
	}
	for _, marker := range a.defaults(path) {
		if s.Member(marker) != nil && !chooses(s, doc, marker) {
			doc[marker] = Doc{}
		}
	}
	a.completeReference(s, path, doc)
}

// completeReference fills in the tenant, namespace and kind, if doc is a reference.
func (a address) completeReference(s *catalog.Schema, path []string, doc Doc) {
	if s.Member("tenant") == nil || s.Member("namespace") == nil {
		return
	}
	doc["tenant"] = cmp.Or(at[string](doc, "tenant"), TenantID)
	doc["namespace"] = cmp.Or(at[string](doc, "namespace"), a.namespace)
	if s.Member("kind") != nil {
		doc["kind"] = cmp.Or(at[string](doc, "kind"), string(a.kindAt(path)))
	}
}

// zero is how a response prints an unset member; for messages and timestamps, null.
func zero(s *catalog.Schema) any {
	if s.IsList() {
		return []any{}
	}
	if enum := s.Enum(); enum != nil {
		return enum[0]
	}
	for _, scalar := range []any{"", false, json.Number("0")} {
		if s.CheckOwn(scalar) == nil {
			return scalar
		}
	}
	return nil
}

// chooses reports whether doc sets any member of the oneof group of marker.
func chooses(s *catalog.Schema, doc Doc, marker string) bool {
	return doc[marker] != nil || slices.ContainsFunc(s.Siblings(marker), func(member string) bool { return doc[member] != nil })
}

// defaults lists what XC chooses at path for a oneof group that is left out. Each is a
// marker: a member whose value is the empty object.
func (a address) defaults(path []string) []string {
	switch {
	case len(path) > 0:
		return []string{"any_domain", "any_path"}
	case a.kind == catalog.HTTPLoadBalancer:
		return []string{
			"disable_waf", "disable_api_discovery", "disable_api_definition", "disable_api_testing", "disable_rate_limit",
			"disable_malicious_user_detection", "no_challenge", "disable_threat_mesh", "disable_malware_protection",
			"service_policies_from_namespace", "disable_trust_client_ip_headers", "user_id_client_ip",
			"default_sensitive_data_policy", "advertise_on_public_default_vip", "round_robin",
		}
	case a.kind == catalog.AppFirewall:
		return []string{
			"monitoring", "default_detection_settings", "disable_ai_enhancements", "default_bot_setting",
			"allow_all_response_codes", "default_anonymization", "use_default_blocking_page",
		}
	}
	return []string{"any_server"}
}
