package rules

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Change is one difference between two versions of an object.
type Change struct {
	// Kind is nil for a difference that no kind claims.
	Kind   *Kind
	Object object.Ref
	// Old and New are the rule before and after. Either is nil if there is no such rule.
	Old, New  *Rule
	Direction Direction
	// Examples are requests on which the change is likely to show.
	Examples []Example

	now     time.Time
	clauses []clause
	phase   phase
	// creates says that the object is new.
	creates bool
	// entries is the whole list that the rule is in, before and after.
	entries versions
	// minor says that the change only follows from others, and is mentioned last.
	minor bool
	// tunes says that the change excludes detections that it names, as is done before a firewall blocks.
	tunes bool
	// risks follow from the two versions alone.
	risks []plan.Risk
	// checks find the risks that depend on other objects.
	checks []func(context.Context, Tenant, *Change)
	// extendReach adds the requests that the change could affect. It is nil if there are none.
	extendReach func(context.Context, Tenant, *Reach)
}

// versions are the entries of a list before and after, as XC writes them.
type versions struct{ before, after []any }

// A Tenant is all the other objects, as they are and as a whole plan leaves them.
type Tenant struct {
	Before, After *tenant.View
	// OwnRecords finds the records of the plans that the same user has applied. It may be nil.
	OwnRecords plan.OwnRecords
}

// say adds a sentence about the change.
func (c *Change) say(sentence clause) { c.clauses = append(c.clauses, sentence) }

// addRisk adds a reason why the change is high risk. The text names the object only if it
// must, so that the same risk on many objects is one sentence. When the plan is checked
// again, the risk is recognised by args, so they must hold nothing that changes, such as a count.
func (c *Change) addRisk(code, format string, args ...any) {
	risk := plan.Risk{Code: code, Text: fmt.Sprintf(format, args...), About: fmt.Sprint(c.Object, args)}
	if !slices.Contains(c.risks, risk) {
		c.risks = append(c.risks, risk)
	}
}

// addCheck adds a search for risks that has to read other objects.
func (c *Change) addCheck(find func(context.Context, Tenant, *Change)) {
	c.checks = append(c.checks, find)
}

// affects sets which requests the change could affect, for a change where no other object
// has to be read to know that.
func (c *Change) affects(extend func(*Reach)) {
	c.extendReach = func(_ context.Context, _ Tenant, reach *Reach) { extend(reach) }
}

// rules returns those of Old and New that exist, New first.
func (c *Change) rules() []Rule {
	var present []Rule
	for _, rule := range []*Rule{c.New, c.Old} {
		if rule != nil {
			present = append(present, *rule)
		}
	}
	return present
}

// codeOf gives an error's code alone, since its text can differ from one try to the next.
func codeOf(err error) fault.Code { return fault.From(err).Code }
