package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A stage is a kind of change. Where a site gets its changes stage by stage, stopping
// midway denies and frees no request that the whole plan would not: a block holds
// whatever the WAF does, and exclusions change while the WAF is at its mildest.
type stage int

const (
	unknownFirst stage = iota
	blocking
	monitoring
	excluding
	enforcing
	unblocking
	unknownLast
)

// stages returns the first and last stage of a draft's changes. One whose effect is
// not known could belong anywhere.
func (d Draft) stages() (first, last stage) {
	first, last = unknownLast, unknownFirst
	for _, c := range diff.Itemize(d.Changes()) {
		if removesExpired(c) {
			continue
		}
		s, known := d.stageOf(c)
		if !known {
			return unknownFirst, unknownLast
		}
		first, last = min(first, s), max(last, s)
	}
	return first, last
}

// removesExpired reports whether a change takes out a rule that decides nothing any more.
func removesExpired(c diff.Change) bool {
	expires, err := time.Parse(time.RFC3339, object.At[string](c.Old, "expiration_timestamp"))
	return c.Op == diff.Remove && c.IsItem() && err == nil && expires.Before(time.Now())
}

func (d Draft) stageOf(c diff.Change) (_ stage, known bool) {
	under := func(members ...string) bool {
		return slices.ContainsFunc(members, func(member string) bool { return c.Path.Under("spec", member) })
	}
	block := under("blocked_clients", "ddos_mitigation_rules") && len(c.Path) == 2 && c.IsItem()
	mode := d.Base.Kind == catalog.AppFirewall && under("blocking", "monitoring")
	switch {
	case block && c.Op == diff.Add:
		return blocking, true
	case block && c.Op == diff.Remove:
		return unblocking, true
	case mode && object.At[any](d.After, "spec", "blocking") != nil:
		return enforcing, true
	case mode:
		return monitoring, true
	}
	policy := func(doc object.Doc) string {
		return string(object.Encode(object.At[any](doc, "spec", "waf_exclusion", "waf_exclusion_policy")))
	}
	return excluding, under("waf_exclusion", "waf_exclusion_rules") && policy(d.Base.Doc) == policy(d.After)
}

// DoubtfulPairs returns the indexes of each two drafts, in the order of sending, between
// which a site that both of them change should not be left.
func DoubtfulPairs(drafts []Draft) (pairs [][2]int) {
	if len(drafts) < 2 {
		return nil
	}
	var lasts []stage
	for j, next := range drafts {
		first, last := next.stages()
		for i, earlier := range drafts[:j] {
			twoSites := earlier.Base.Kind == catalog.HTTPLoadBalancer && next.Base.Kind == catalog.HTTPLoadBalancer
			// A new object does nothing yet, or else that is a risk of its own.
			if earlier.Base.Exists() && next.Base.Exists() && !twoSites && lasts[i] > first {
				pairs = append(pairs, [2]int{i, j})
			}
		}
		lasts = append(lasts, last)
	}
	return pairs
}

// arrange puts drafts in the order in which to send them. An object is made ready
// before another starts to use it, and changed after another has stopped using it.
// The rest go by stage.
func arrange(drafts []Draft) {
	gained, lost := map[string]bool{}, map[string]bool{}
	for _, d := range drafts {
		for _, c := range d.Changes() {
			noteReferences(gained, c.Path, c.New)
			noteReferences(lost, c.Path, c.Old)
		}
	}
	ranks := map[object.Ref][]int{}
	for _, d := range drafts {
		use := 0
		switch name := d.Base.Name; {
		case d.Base.Kind == catalog.HTTPLoadBalancer: // nothing uses one
		case gained[name] && !lost[name]:
			use = -1
		case lost[name] && !gained[name]:
			use = 1
		}
		if first, last := d.stages(); d.Base.Exists() {
			ranks[d.Base.Ref] = []int{1, use, int(first + last)}
		} else {
			ranks[d.Base.Ref] = []int{0, use}
		}
	}
	slices.SortStableFunc(drafts, func(a, b Draft) int { return slices.Compare(ranks[a.Base.Ref], ranks[b.Base.Ref]) })
}

// noteReferences adds to names those of the objects that a changed value refers to.
func noteReferences(names map[string]bool, path diff.Path, value any) {
	for _, leaf := range (diff.Change{Op: diff.Add, New: value}).Leaves() {
		whole := path.String() + leaf.Path
		if name, ok := leaf.Value.(string); ok && strings.HasSuffix(whole, ".name") && !strings.HasSuffix(whole, "metadata.name") {
			names[name] = true
		}
	}
}
