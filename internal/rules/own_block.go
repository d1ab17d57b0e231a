package rules

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// isOwnBlock reports whether a rule blocks one address, was added by a plan of this user's,
// and has an expiry that one of their plans set.
func (t Tenant) isOwnBlock(rule Rule) bool {
	client, sole := rule.Match.SoleClient()
	//guard:own-block !client.Prefix.IsSingleIP() => false && !client.Prefix.IsSingleIP()
	if !sole || !client.Prefix.IsSingleIP() || rule.Kind != Blocked || t.OwnRecords == nil {
		return false
	}
	var addedIt, setItsExpiry bool
	for record := range t.OwnRecords(plan.RecordQuery{Rule: rule.Name(), Objects: []object.Ref{rule.In}}) {
		for _, change := range diff.Itemize(record.Step(rule.In).Changes) {
			added, expires := blockWritten(change, rule)
			addedAsPermanent := added && expires.IsZero() && rule.Expires.IsZero()
			sameExpiry := !expires.IsZero() && expires.Equal(rule.Expires.Time)
			addedIt = addedIt || added
			setItsExpiry = setItsExpiry || addedAsPermanent || sameExpiry
		}
		if addedIt && setItsExpiry {
			return true
		}
	}
	return false
}

// blockWritten reports whether a recorded change added a block, and which expiry it gave it, if any.
func blockWritten(change diff.Change, rule Rule) (added bool, expires time.Time) {
	if !change.Path.Under("spec", Blocked.List()[0]) {
		return false, time.Time{}
	}
	if change.Op == diff.Add && change.IsItem() {
		written, err := Blocked.lists[0].read(change.New)
		if err != nil || written.Name() != rule.Name() || written.Does() != rule.Does() {
			return false, time.Time{}
		}
		return true, written.Expires.Time
	}
	keys := change.Path.Keys()
	if slices.Equal(keys, []string{"spec", Blocked.List()[0], rule.Name(), ExpiryMember}) {
		expires, _ = time.Parse(time.RFC3339, object.At[string](change.New)) // zero is no expiry
	}
	return false, expires
}

// OnlyLiftsOwnBlocks reports whether some drafts do nothing but take back blocks of the user's
// own. That returns the sites to how they were, so it is no risk even if it frees an attacker.
func OnlyLiftsOwnBlocks(t Tenant, drafts []plan.Draft) bool {
	for _, draft := range drafts {
		for _, change := range Diff(draft, t.Before.Now) {
			if change.Old == nil || change.Direction.Has(Stricter) || !t.isOwnBlock(*change.Old) {
				return false
			}
		}
	}
	return true
}
