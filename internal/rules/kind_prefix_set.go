package rules

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// prefixMembers hold the entries of a set. IPv4 and IPv6 each have a list of objects, and an older list of strings.
var prefixMembers = []string{"ipv4_prefixes", "prefix", "ipv6_prefixes", "ipv6_prefix"}

// prefixSet is the entries of an IP prefix set. What one means depends on what uses the set.
var prefixSet = &Kind{
	holders: []catalog.Kind{catalog.IPPrefixSet},
	members: prefixMembers,
	compare: comparePrefixSet,
}

// prefixEntries returns the prefixes of a set, each once.
func prefixEntries(spec object.Doc) []string {
	var all []string
	seen := map[string]bool{}
	for _, member := range prefixMembers {
		for _, entry := range object.At[[]any](spec, member) {
			text := cmp.Or(object.At[string](entry), object.At[string](entry, "ipv4_prefix"), object.At[string](entry, "ipv6_prefix"))
			if !seen[text] {
				seen[text] = true
				all = append(all, text)
			}
		}
	}
	return all
}

func comparePrefixSet(c *comparison) {
	if c.creates {
		return
	}
	c.markExplained(prefixMembers...)
	before := prefixEntries(c.wholeBefore)
	after := prefixEntries(c.wholeAfter)
	added := without(after, before)
	removed := without(before, after)

	change := c.addChange(EitherWay)
	describe := func(verb, entry, link, term string) {
		what := diff.Quote(entry)
		prefix, err := ParsePrefix(entry)
		if err == nil {
			client := Client{Prefix: prefix}
			what = client.String()
			change.Examples = append(change.Examples, Example{Client: client})
		}
		change.say(clause{verb: verb, what: what, link: link, term: term})
	}
	for _, entry := range added {
		describe("Adds", entry, "to", permanently)
	}
	for _, entry := range removed {
		describe("Removes", entry, "from", "")
	}
	if len(change.clauses) == 0 {
		change.say(clause{verb: "Rewrites", rest: " with the same addresses"})
	}

	change.addRisk(ChangesPrefixSet, "A prefix set can be an allow-list as well as a deny-list.")
	change.addCheck(checkUsesOfSet)
	change.extendReach = func(ctx context.Context, t Tenant, reach *Reach) {
		reach.anyStage = true
		changed := slices.Concat(removed, added)
		reach.Requests.addEntries(changed)
		limitsBySet := func(site *waap.Site) bool { return site.LimitsBy(change.Object) }
		if slices.ContainsFunc(t.Before.SitesUsing(ctx, change.Object).Sites, limitsBySet) {
			reach.RateCounted.addEntries(changed)
		}
	}
}

// checkUsesOfSet says what uses a set, and how.
func checkUsesOfSet(ctx context.Context, t Tenant, c *Change) {
	referrers, err := t.Before.Referrers(ctx, c.Object)
	if err != nil {
		c.addRisk(Unreadable, "What uses the set cannot be read (%s).", codeOf(err))
	}
	if referrers.Hidden > 0 {
		c.addRisk(ChangesPrefixSet, "Objects outside the allowed namespaces use the set: %d.", referrers.Hidden)
	}
	readable := slices.DeleteFunc(slices.Clone(referrers.Refs), func(ref object.Ref) bool { return ref.Kind.Topic() == "" })
	for _, result := range t.Before.GetEach(ctx, readable) {
		uses, err := usesOf(c.Object, result.Value)
		err = cmp.Or(result.Err, err)
		if err != nil {
			uses = []string{fmt.Sprintf("in a way that cannot be read (%s)", codeOf(err))}
		}
		for _, how := range uses {
			c.addRisk(ChangesPrefixSet, "%s uses it %s.", result.Item, how)
		}
	}
}
