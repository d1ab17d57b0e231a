// Package waap is the one model of how XC decides a request. It is pure: it reads
// nothing, and its answers are right or unknown, never a guess.
//
// [Compile] turns each object into a [Part], once. [NewSite] links a load balancer's
// part to those that it refers to. [Site.Decide] then says what every control does with
// a [Request], and [Site.Survey] what the same rules do with all requests.
//
// The typed views of specs are for reading: a change is made to the raw object, which
// knows more.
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

// Expired rules stay in their list, and keep a slot and a name.
func (r Rule) Expired(now time.Time) bool { return !r.Expires.IsZero() && !r.Expires.After(now) }

// Live reports whether the rule applies to requests.
func (r Rule) Live(now time.Time) bool { return !r.Metadata.Disable && !r.Expired(now) }
