package terraform

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// computedMembers are the members of a spec that XC works out, and that no write changes.
var computedMembers = []string{
	"state", "cert_state", "auto_cert_state", "host_name", "dns_info", "auto_cert_info", "internet_vip_info", "service_domains",
	"downstream_tls_certificate_expiration_timestamps", "rules", "simple_rules",
}

// xcLabelPrefix starts the labels that XC sets by itself.
const xcLabelPrefix = "ves.io/"

// Stored returns the stored object: what XC would hold after the apply, given what it
// holds now. current is nil if the object does not exist. The result is nil for a Destroy.
//
// The result differs from current only where the apply changes the meaning. What the
// provider merely spells differently, or leaves to XC's defaults, stays as current has it.
// So does each value that cannot be judged, and a new rule that holds one is left out.
// The result shares parts with current and with the sent object.
func (c Change) Stored(current object.Doc) object.Doc {
	if c.Action == Destroy {
		return nil
	}
	return c.store(current, c.Sent)
}

// Expected is [Change.Stored] for the object as Terraform last left it, and nil if it never
// did. Where it differs from current, someone has changed the object outside Terraform.
func (c Change) Expected(current object.Doc) object.Doc {
	if c.LastApplied == nil {
		return nil
	}
	return c.store(current, c.LastApplied)
}

func (c Change) store(current, sent object.Doc) object.Doc {
	schema := c.Target.Kind.Schema()
	sentSpec := object.At[object.Doc](sent, "spec")
	currentSpec := object.At[object.Doc](current, "spec")

	m := merger{namespace: c.Target.Namespace}
	spec := m.object(schema, currentSpec, sentSpec)
	for _, name := range computedMembers {
		if value, has := currentSpec[name]; has {
			spec[name] = value
		}
	}
	if c.Target.Kind == catalog.IPPrefixSet {
		keepMirrored(spec, currentSpec, "prefix", "ipv4_prefixes", "ipv4_prefix")
		keepMirrored(spec, currentSpec, "ipv6_prefix", "ipv6_prefixes", "ipv6_prefix")
	}
	metadata := storedMetadata(object.At[object.Doc](current, "metadata"), object.At[object.Doc](sent, "metadata"))
	return object.Doc{"metadata": metadata, "spec": spec}
}

// keepMirrored deals with a prefix set's two lists: an older one of strings, and a newer
// one of objects that have the prefix under key. XC shows an entry in both, so where only
// one is sent, the other keeps the entries that the two still share.
func keepMirrored(stored, current object.Doc, older, newer, key string) {
	prefixOf := func(entry any) string {
		return cmp.Or(object.At[string](entry), object.At[string](entry, key))
	}
	sent := newer
	unsent := older
	if object.Unset(stored[newer]) {
		sent = older
		unsent = newer
	}
	if !object.Unset(stored[unsent]) {
		return
	}
	prefixes := prose.Each(object.At[[]any](stored, sent), prefixOf)
	shared := slices.DeleteFunc(slices.Clone(object.At[[]any](current, unsent)), func(entry any) bool {
		return !slices.Contains(prefixes, prefixOf(entry))
	})
	if len(shared) > 0 {
		stored[unsent] = shared
	}
}

func storedMetadata(current, sent object.Doc) object.Doc {
	stored := object.Doc{}
	maps.Copy(stored, current)
	for _, name := range metadataArguments {
		value := sent[name]
		if name == "labels" && !isUnknown(value) {
			value = withXCLabels(object.At[object.Doc](sent, name), object.At[object.Doc](current, name))
		}
		if entries, isMap := value.(object.Doc); isMap {
			value = withMasksOf(object.At[object.Doc](current, name), entries)
		}
		switch {
		case isUnknown(value), isZero(value) && isZero(current[name]): // it stays as it is
		case isZero(value):
			delete(stored, name)
		default:
			stored[name] = value
		}
	}
	return stored
}

// withXCLabels returns the sent labels, and those of the current ones that XC set by itself.
func withXCLabels(sent, current object.Doc) object.Doc {
	labels := object.Doc{}
	for key, value := range current {
		if strings.HasPrefix(key, xcLabelPrefix) {
			labels[key] = value
		}
	}
	maps.Copy(labels, sent)
	return labels
}

// withMasksOf masks the labels or annotations that were masked when the object was read,
// and so cannot be compared.
func withMasksOf(current, sent object.Doc) object.Doc {
	entries := maps.Clone(sent)
	for key := range entries {
		if current[key] == secret.Mask {
			entries[key] = secret.Mask
		}
	}
	return entries
}

// A merger edits a current value until it means the same as a sent one, and changes no more than it must.
// It compares normalized values, and takes each new one as it was sent.
type merger struct {
	namespace string
}

// object merges the members of an object. current is nil for a new one.
func (m merger) object(schema *catalog.Schema, current, sent object.Doc) object.Doc {
	merged := object.Doc{}
	maps.Copy(merged, current)
	if current == nil {
		for name, value := range sent {
			if !isUnknown(value) {
				merged[name] = m.value(schema.Member(name), nil, value)
			}
		}
		return merged
	}

	has := normalizeObject(schema, current, m.namespace)
	wanted := normalizeObject(schema, sent, m.namespace)
	for name := range has {
		choiceIsUnknown := slices.ContainsFunc(schema.Siblings(name), func(sibling string) bool { return isUnknown(wanted[sibling]) })
		if wanted[name] == nil && !choiceIsUnknown {
			delete(merged, name)
		}
	}
	for name, value := range wanted {
		switch {
		case isUnknown(value), object.Equal(has[name], value): // it stays as it is
		case sent[name] == nil:
			merged[name] = value // XC's default
		default:
			merged[name] = m.value(schema.Member(name), current[name], sent[name])
		}
	}
	return merged
}

func (m merger) value(schema *catalog.Schema, current, sent any) any {
	switch sent := sent.(type) {
	case object.Doc:
		if schema.IsObject() {
			members, _ := current.(object.Doc)
			return m.object(schema, members, sent)
		}
	case []any:
		items, _ := current.([]any)
		return m.list(schema.Item(), items, sent)
	}
	return sent
}

// list merges each sent item with the current one that it stands for: the one that
// means the same, or else has the same name.
func (m merger) list(schema *catalog.Schema, current, sent []any) []any {
	has := normalizeItems(schema, current, m.namespace)
	wanted := normalizeItems(schema, sent, m.namespace)
	merged := []any{}
	for position, item := range sent {
		name := object.RuleName(item)
		i := slices.IndexFunc(has, func(other any) bool { return object.Equal(other, wanted[position]) })
		if i < 0 && name != "" {
			i = slices.IndexFunc(current, func(other any) bool { return object.RuleName(other) == name })
		}
		// Routes and their like have no names. A changed one is taken to be the one in
		// its place, provided that none was added or removed.
		if i < 0 && name == "" && len(current) == len(sent) {
			i = position
		}
		switch {
		case i >= 0 && isUnknown(item):
			merged = append(merged, current[i])
		case i >= 0:
			merged = append(merged, m.value(schema, current[i], item))
		case !holdsUnknown(item):
			merged = append(merged, item)
		}
	}
	return merged
}
