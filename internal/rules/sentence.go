package rules

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A clause is a sentence about one object, in parts, so that alike ones can be joined. No
// description or reason gets into one. The parts are put together in this order:
//
//	verb      what       link  OBJECT                   rest            SITES                 term
//	Blocks    192.0.2.1  on    load balancer prod/shop                                        , for 1 hour
//	Switches                   firewall prod/waf        " to blocking"  on 11 load balancers  , permanently
type clause struct{ verb, what, link, rest, term string }

const (
	// permanently is the term of a setting, which cannot expire.
	permanently = ", permanently"
	seeTheDiff  = "; only the list of changes below says how"
)

// text puts the sentence together. users are the sites that get the change through another object.
func (c clause) text(objects, users []object.Ref) string {
	parts := []string{c.verb, c.what, c.link, nameObjects(objects)}
	sentence := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ") + c.rest
	if len(users) > 0 {
		sentence += " on " + nameObjects(users)
	}
	return sentence + c.term + "."
}

// nameObjects names a few objects, and counts more: the diff lists them.
func nameObjects(refs []object.Ref) string {
	const maxNamed = 3
	singular, plural := nounsFor(refs[0].Kind)
	otherKind := func(ref object.Ref) bool { return ref.Kind != refs[0].Kind }
	notSite := func(ref object.Ref) bool { return !isSite(ref.Kind) }
	mixed := slices.ContainsFunc(refs, otherKind)
	switch {
	case len(refs) > maxNamed && !slices.ContainsFunc(refs, notSite):
		return prose.Count(len(refs), "load balancer")
	case len(refs) > maxNamed && mixed:
		return prose.Count(len(refs), "object")
	case len(refs) > maxNamed:
		return strconv.Itoa(len(refs)) + " " + plural
	case mixed:
		return prose.List(prose.Each(refs, func(ref object.Ref) string { return nameObjects([]object.Ref{ref}) }))
	case len(refs) > 1:
		return plural + " " + prose.List(prose.Each(refs, bareName))
	}
	return singular + " " + bareName(refs[0])
}

// bareName names an object whose kind has been said.
func bareName(ref object.Ref) string { return strings.Replace(ref.ID(), "/"+object.CDNPrefix, "/", 1) }

var plainNouns = strings.NewReplacer(
	"http_loadbalancer", "load balancer", "cdn_loadbalancer", "CDN load balancer", "active_service_policies", "namespace",
	"app_firewall", "firewall", "waf_", "", "ip_", "", "_", " ",
)

func nounsFor(kind catalog.Kind) (singular, plural string) {
	singular = plainNouns.Replace(string(kind))
	if stem, ok := strings.CutSuffix(singular, "policy"); ok {
		return singular, stem + "policies"
	}
	return singular, singular + "s"
}

// lifetime says for how long a rule will hold.
func lifetime(rule Rule, now time.Time) string {
	expires := rule.Expires.UTC()
	switch {
	case rule.Metadata.Disable:
		return ", in a rule that is disabled"
	case expires.IsZero():
		return permanently
	case !expires.After(now):
		return ", in a rule that has already expired"
	}
	layout := "2 Jan 2006 15:04 UTC"
	if expires.Format(time.DateOnly) == now.UTC().Format(time.DateOnly) {
		layout = "15:04 UTC"
	}
	return ", for " + prose.Roughly(expires.Sub(now)) + ", until " + expires.Format(layout)
}
