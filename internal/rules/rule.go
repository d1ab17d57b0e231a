package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Rule is one entry of any of XC's lists: which requests it is for, what it does with
// them, and until when.
type Rule struct {
	// Rule has the name and the expiry. A rate limit has no name, and gets one such as "POST /login".
	waap.Rule
	Kind *Kind

	// In is the object that holds the rule, as entry Index of List. List is nil for a rule
	// that is an object of its own, and Index is [NoIndex] for one that is a single setting.
	In    object.Ref
	List  Path
	Index int

	Match  Match
	Action Action
}

// NoIndex is the index of a rule that is not in a list.
const NoIndex = -1

// at returns the rule as an entry of an object's list.
func (r Rule) at(in object.Ref, list Path, index int) Rule {
	r.In = in
	r.List = list
	r.Index = index
	return r
}

// ofKind returns the rule as one of a kind.
func (r Rule) ofKind(kind *Kind) Rule {
	r.Kind = kind
	return r
}

// Place says where the rule is, in the form that package waap and tool results use.
func (r Rule) Place() waap.Place {
	path := r.List.String()
	if r.Index != NoIndex {
		path = fmt.Sprintf("%s[%d]", path, r.Index)
	}
	return waap.Place{Ref: r.In, Path: path, Rule: r.Name()}
}

// Same reports whether both are one entry of one object.
func (r Rule) Same(other Rule) bool {
	return r.In == other.In && r.Index == other.Index && slices.Equal(r.List, other.List)
}

// Does says in a phrase what the rule does, and to which requests.
func (r Rule) Does() string { return r.Action.does(r.Match) }

// Replaces reports whether r certainly does all that other does, to all its requests and for as long.
func (r Rule) Replaces(other Rule) bool {
	if r.Kind != other.Kind || r.Metadata.Disable || !r.Outlasts(other.Rule) {
		return false
	}
	covers := r.Match.coversClientsOf(other.Match) || r.Match.coversDomainsOf(other.Match)
	return covers && r.Action.includes(other.Action)
}

// An Action is what a rule does with the requests that it matches.
type Action interface {
	// direction says whether adding such a rule makes a site stricter or looser.
	direction() Direction
	// does says in a phrase what the rule does.
	does(Match) string
	// includes reports whether it does all that another action does.
	includes(Action) bool
	// added and removed write into a change the sentences and risks of adding or removing such a rule.
	added(*Change, Rule)
	removed(*Change, Rule)
}

// A Direction says which way a change moves a site's protection.
type Direction int

// The directions.
const (
	// Neutral changes the outcome of no request.
	Neutral Direction = 0
	// Stricter may stop requests that pass today.
	Stricter Direction = 1
	// Looser may let through requests that are stopped today.
	Looser Direction = 2
	// EitherWay may do both.
	EitherWay = Stricter | Looser
)

// Has reports whether a change may go the given way.
func (d Direction) Has(way Direction) bool { return d&way != 0 }

func (d Direction) opposite() Direction {
	switch d {
	case Stricter:
		return Looser
	case Looser:
		return Stricter
	default:
		return d
	}
}

// liveOnly returns the rules that apply at a time.
func liveOnly(all []Rule, now time.Time) []Rule {
	return slices.DeleteFunc(slices.Clone(all), func(r Rule) bool { return !r.Live(now) })
}
