package edit

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A family names the members in which a prefix set keeps IPv4 or IPv6 prefixes. current is a
// list of objects, each with its prefix in field. older is a list of bare strings. XC can show
// one entry in both.
type family struct{ current, field, older string }

var (
	ipv4 = family{current: "ipv4_prefixes", field: "ipv4_prefix", older: "prefix"}
	ipv6 = family{current: "ipv6_prefixes", field: "ipv6_prefix", older: "ipv6_prefix"}
)

func familyOf(prefix netip.Prefix) family {
	if prefix.Addr().Is6() {
		return ipv6
	}
	return ipv4
}

// parse returns the prefix of an entry of either list.
func (f family) parse(entry any) netip.Prefix {
	prefix, _ := rules.ParsePrefix(object.At[string](entry) + object.At[string](entry, f.field)) // the zero Prefix matches nothing
	return prefix
}

func prefixesIn(spec object.Doc) []netip.Prefix {
	var all []netip.Prefix
	for _, f := range []family{ipv4, ipv6} {
		for _, entry := range slices.Concat(object.At[[]any](spec, f.current), object.At[[]any](spec, f.older)) {
			all = append(all, f.parse(entry))
		}
	}
	return all
}

// UpdatePrefixSet adds and removes entries. Others, and their descriptions, stay.
func (d *Draft) UpdatePrefixSet(add, remove []string, comment string, widest PrefixLimit) error {
	held := prefixesIn(d.spec())
	isHeld := func(prefix netip.Prefix) bool { return slices.Contains(held, prefix) }
	adding, bad := parseAll(add, widest.Parse)
	removing, badRemovals := parseAll(remove, func(text string) (netip.Prefix, error) {
		// What is already there may be removed, however wide or odd.
		prefix, err := rules.ParsePrefix(text)
		if err == nil && isHeld(prefix) {
			return prefix, nil
		}
		return widest.Parse(text)
	})
	for _, prefix := range adding {
		if slices.Contains(removing, prefix) {
			bad = append(bad, prefix.String()+" is in both add and remove")
		}
	}
	bad = append(bad, badRemovals...)
	if len(bad) > 0 {
		return fault.Invalid("%s", prose.List(bad)).Then("correct each of them; nothing was planned")
	}
	if len(adding)+len(removing) == 0 {
		return fault.Invalid("add and remove are both empty").Then("give the addresses or prefixes to change")
	}

	changed := slices.ContainsFunc(removing, isHeld)
	for _, prefix := range adding {
		if isHeld(prefix) {
			d.Warn("%s is already in the set.", prefix)
			continue
		}
		d.addPrefix(prefix, comment)
		changed = true
	}
	for _, prefix := range removing {
		d.removePrefix(prefix)
	}
	d.warnOfRemovals(removing, isHeld)
	if !changed {
		return fault.New(fault.NoChange, "%s", strings.TrimSuffix(strings.Join(d.Warnings, " "), ".")).Then("there is nothing to apply")
	}
	return nil
}

// listed matches one address or prefix of several that were pasted together.
var listed = regexp.MustCompile(`[^\s,;/]*\s*/\s*[^\s,;]*|[^\s,;]+`)

// parseAll returns the distinct prefixes in items, and a complaint for each bad one.
func parseAll(items []string, parse func(string) (netip.Prefix, error)) (prefixes []netip.Prefix, bad []string) {
	for _, text := range listed.FindAllString(strings.Join(items, ","), -1) {
		prefix, err := parse(text)
		if err != nil {
			bad = append(bad, err.Error())
		} else if !slices.Contains(prefixes, prefix) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes, bad
}

// addPrefix writes to each member that is in use, since nobody knows which one XC obeys.
func (d *Draft) addPrefix(prefix netip.Prefix, comment string) {
	f := familyOf(prefix)
	spec := d.spec()
	current := object.At[[]any](spec, f.current)
	older := object.At[[]any](spec, f.older)
	if len(older) > 0 {
		spec[f.older] = append(older, prefix.String())
	}
	if len(current) == 0 && len(older) > 0 {
		if comment != "" {
			d.Warn("%s goes into the older list %q, which cannot keep the comment.", prefix, f.older)
		}
		return
	}
	entry := object.Doc{f.field: prefix.String()}
	if comment != "" {
		entry["description"] = comment
	}
	spec[f.current] = append(current, entry)
}

func (d *Draft) removePrefix(prefix netip.Prefix) {
	f := familyOf(prefix)
	spec := d.spec()
	for _, member := range []string{f.current, f.older} {
		if list, ok := spec[member].([]any); ok {
			spec[member] = slices.DeleteFunc(list, func(entry any) bool { return f.parse(entry) == prefix })
		}
	}
}

func (d *Draft) warnOfRemovals(removed []netip.Prefix, wasPresent func(netip.Prefix) bool) {
	left := prefixesIn(d.spec())
	for _, prefix := range removed {
		if !wasPresent(prefix) {
			d.Warn("%s is not an entry of the set.", prefix)
		}
		around := slices.IndexFunc(left, func(entry netip.Prefix) bool { return entry.Overlaps(prefix) && entry.Bits() <= prefix.Bits() })
		inside := slices.IndexFunc(left, prefix.Overlaps)
		if around >= 0 {
			d.Warn("%s is still inside the entry %s.", prefix, left[around])
		} else if inside >= 0 {
			d.Warn("Part of %s stays in the set, as the entry %s.", prefix, left[inside])
		}
	}
}
