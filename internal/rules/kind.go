// Package rules declares every kind of rule and setting that protects a site.
// It lists a site's rules, and says what any change to an object means: in a sentence, as
// risks, as the traffic to replay, and as a place in the order of sending.
//
// Its terms:
//
//   - A site is an HTTP or a CDN load balancer.
//   - A [Kind] is one sort of rule or setting, such as blocked clients or a firewall's mode.
//     Each is declared in a file named kind_*.go, and listed in [Kinds].
//   - A [Rule] is one entry of a list, in the same form whatever its kind. Its [Match] says
//     which requests it is for, and its [Action] what happens to them.
//   - A [Change] is one difference between two versions of an object, as [Diff] finds it.
//     It does not matter who drafted it. A difference that no kind explains is unclaimed, and high risk.
//   - A rule is live if it is neither disabled nor expired.
//   - A member is a field of a JSON object. A marker is a member whose value is {}, by which XC
//     makes one choice of a oneof group, as in "blocking": {}.
//   - The model is package waap, which decides requests as XC does.
//   - The own policy is the service policy in which this server keeps a namespace's custom rules.
//   - A [Reach] is the logged requests whose outcome some changes could alter.
//
// To add a kind that is a list of rules, say where the list is and how to read one entry.
// Everything else follows from the match and the action. To add a setting, write a compare
// function. Package edit writes rules, and package verify suggests a tool call that shows a plan's effect.
package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Kinds has every kind, in the order in which a plan's sentences speak of them.
var Kinds = []*Kind{
	firewallMode,
	firewallSettings,
	firewallAttachment,
	routes,
	Blocked,
	DDoS,
	Trusted,
	RateLimit,
	policyOrder,
	PolicyRule,
	Exclusion,
	Challenge,
	apiProtection,
	protections,
	servedDomains,
	listener,
	apiValidation,
	ddosSettings,
	advertisement,
	delivery,
	prefixSet,
}

// A Kind is one sort of rule or setting: where XC keeps it, and how to read it.
type Kind struct {
	// Name is what results call such a rule.
	Name string
	// Label is the word by which a person picks this kind, as in trusted:192.0.2.1.
	Label string
	// noun is what sentences call such a rule.
	noun string

	// holders are the kinds of object that have it.
	holders []catalog.Kind
	// stages are the controls whose decisions it can change.
	stages []waap.Stage

	// lists hold its rules, in the order in which XC tries them.
	lists []list
	// ordered says that the order of the rules matters, since only the first match applies.
	ordered bool
	// derived reports whether the named rule is generated from others, as a joint rule is. It may be nil.
	derived func(name string) bool
	// elsewhere returns the rules that a site gets from other objects. It may be nil.
	elsewhere func(*waap.Site, time.Time) []Rule

	// reviewed picks the rules that count as an [Exception]. It is nil if there are none.
	reviewed func(Rule) bool
	// inspect fills in what only this kind knows of its exceptions on a site. It may be nil.
	inspect func(site *waap.Site, exceptions []*Exception, now time.Time)

	// members are the settings of the spec that compare explains.
	members []string
	// compare adds the changes to those members. It is called after the lists are
	// compared, if any of the members differs or the object is new. It may be nil.
	compare func(*comparison)
	// directionDependsOnSites says that an object's two versions do not show whether a change is
	// stricter or looser. That is found from the other objects, when the change's [Reach] is worked out.
	directionDependsOnSites bool
}

// siteKinds are the kinds of object that receive requests.
var siteKinds = []catalog.Kind{catalog.HTTPLoadBalancer, catalog.CDNLoadBalancer}

func isSite(kind catalog.Kind) bool { return slices.Contains(siteKinds, kind) }

// A Path leads from an object's spec to one of its members.
type Path []string

// ParsePath reads a path that is written with dots.
func ParsePath(text string) Path { return strings.Split(text, ".") }

func (p Path) String() string { return strings.Join(p, ".") }

// Schema returns the schema of the member in objects of a kind, or nil if they lack it.
func (p Path) Schema(kind catalog.Kind) *catalog.Schema {
	schema := kind.Schema()
	for _, member := range p {
		schema = schema.Member(member)
	}
	return schema
}

// A list is one of a kind's lists of rules.
type list struct {
	path Path
	// read reads one entry as XC wrote it. It is nil where the path holds a single rule, and no list.
	read func(entry any) (Rule, error)
	// inSpec reads all the entries that a site's own spec has.
	inSpec func(*waap.Spec) []Rule
}

// listOf declares a list whose entries package waap reads as T. entries finds them in a site's spec.
func listOf[T any](path Path, entries func(*waap.Spec) []T, read func(T) Rule) list {
	return list{
		path: path,
		read: func(entry any) (Rule, error) {
			var typed T
			err := object.Convert(entry, &typed)
			return read(typed), err
		},
		inSpec: func(spec *waap.Spec) []Rule {
			var all []Rule
			for _, entry := range entries(spec) {
				all = append(all, read(entry))
			}
			return all
		},
	}
}

// sharedListOf declares a list that other objects can hold for a site. [Kind.elsewhere] finds its rules.
func sharedListOf[T any](path Path, read func(T) Rule) list {
	return listOf(path, func(*waap.Spec) []T { return nil }, read)
}

// InSpec returns the rules of some kinds that a load balancer holds itself, live or not.
func InSpec(site object.Ref, spec *waap.Spec, kinds ...*Kind) []Rule {
	var all []Rule
	for _, kind := range kinds {
		for _, l := range kind.lists {
			for i, rule := range l.inSpec(spec) {
				if l.read == nil {
					i = NoIndex
				}
				all = append(all, rule.ofKind(kind).at(site, l.path, i))
			}
		}
	}
	return all
}

// Of returns every rule of a site, live or not, whichever object holds it. Those of an
// object that could not be read are missing.
func Of(site *waap.Site, now time.Time) []Rule {
	var all []Rule
	for _, kind := range Kinds {
		all = append(all, kind.of(site, now)...)
	}
	return all
}

func (k *Kind) of(site *waap.Site, now time.Time) []Rule {
	all := InSpec(site.Ref, site.Spec, k)
	if k.elsewhere != nil {
		for _, rule := range k.elsewhere(site, now) {
			rule.Kind = k
			all = append(all, rule)
		}
	}
	return all
}

// List returns where the kind keeps its rules, or the first such place.
func (k *Kind) List() Path { return k.lists[0].path }
