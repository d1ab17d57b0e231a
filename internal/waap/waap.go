// Package waap is the one model of how XC decides a request. It reads nothing, and its
// answers are right or unknown, never a guess.
//
// [Compile] turns each object into a [Part], once. [NewSite] links a load balancer's
// part to those that it refers to. [Site.Decide] then says what XC does with one
// [Request], and [Site.Survey] what the same rules do with all requests.
//
// Its terms:
//   - A site is a load balancer with all the parts that it refers to.
//   - A stage is one of the controls that can stop a request, such as the service policies
//     or the WAF. A step is what one stage does with one request.
//   - A rule is an entry of any of XC's lists: some conditions, and what it does if they all hold.
//   - A fact is something that a condition asks about, such as the path or the country. A
//     condition answers yes, no, or which facts it would need. That answer is a truth.
//   - A choice is the rules of a list that may be the one that applies, given what is known.
//     A result is still certain if they would all give the same.
//   - To relax a stage is to turn all or part of it off, as an exclusion or a trusted client does.
//   - A stand-in is a rule that takes the place of an object that could not be read.
//   - A survey asks the rules about all of a site's requests at once.
//   - A lane is the requests for one domain that one route may take.
//   - A place is a member of an object's spec, which results point to.
//
// To read the package, start with decide.go, truth.go and rule.go. Most other files hold the
// typed view of one part of a spec, and the code that compiles it to rules. The views are only
// for reading: a change is made to the raw object, which has members that they lack.
package waap

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Marker is a member with no content. As a *Marker, nil means "not chosen".
type Marker struct{}

// A Reference is one object's pointer to another.
type Reference struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// Resolve returns the object that r points to from the given namespace.
func (r Reference) Resolve(kind catalog.Kind, from string) object.Ref {
	return object.Ref{Kind: kind, Namespace: cmp.Or(r.Namespace, from), Name: r.Name}
}

// ResolveAll returns the objects that links point to from the given namespace.
func ResolveAll(links []Reference, kind catalog.Kind, from string) []object.Ref {
	refs := make([]object.Ref, len(links))
	for i, link := range links {
		refs[i] = link.Resolve(kind, from)
	}
	return refs
}

// A Time is a timestamp that is zero when XC prints null, or anything else that
// is not one.
type Time struct{ time.Time }

// UnmarshalJSON never fails.
func (t *Time) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &t.Time) != nil {
		t.Time = time.Time{}
	}
	return nil
}

// Rule is what all rules in a list share.
type Rule struct {
	Metadata struct {
		Name        string `json:"name"`
		Description string `json:"description,omitempty"`
		Disable     bool   `json:"disable,omitempty"`
	} `json:"metadata"`
	Expires Time `json:"expiration_timestamp,omitzero"`
}

// Name is unique in the rule's list.
func (r Rule) Name() string { return r.Metadata.Name }

// Expired reports whether the rule's time has passed. It then stays in its list, where it still
// takes up a name and counts towards the limit.
func (r Rule) Expired(now time.Time) bool { return !r.Expires.IsZero() && !r.Expires.After(now) }

// Live reports whether the rule applies to requests.
func (r Rule) Live(now time.Time) bool { return !r.Metadata.Disable && !r.Expired(now) }
