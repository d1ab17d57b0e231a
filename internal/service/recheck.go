package service

import (
	"context"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/expiring"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

// While a plan waits on the page, someone may change its objects in XC's console. Only the
// requester's token can find that out, and a browser brings none. So the replica that took
// the requester's call keeps their token in memory until the plan's deadline at most,
// and reads with it when someone looks at the plan. Another replica asks it to,
// through an entry in the store that they share. Each such check is audited, and a token that XC refuses is dropped.

// How old the last comparison with XC may be.
const (
	// CheckNow is for a page that is being opened, and for an approval.
	CheckNow time.Duration = 0
	// CheckPeriodically is for a page that stays open. Each check spends some of XC's rate limit.
	CheckPeriodically = 20 * time.Second
)

// checkTimeout is how long a page waits for a check. The plan is checked again before it is sent.
const checkTimeout = 5 * time.Second

// watchedPlans has an entry for each plan that someone is looking at on another replica.
const watchedPlans expiring.Kind[bool] = "watched-plan"

// A requester is the caller whose plan waits on the page.
type requester struct {
	caller Caller
	// checking is held during a check, and guards lastCheck.
	checking  sync.Mutex
	lastCheck time.Time
}

// requesters holds each requester by the id of their plan.
type requesters struct{ byPlan sync.Map }

func (r *requesters) keep(p *plan.Plan, c Caller) {
	_, known := r.byPlan.Swap(p.ID, &requester{caller: c})
	if !known {
		id := p.ID
		time.AfterFunc(time.Until(p.Deadline()), func() { r.byPlan.Delete(id) })
	}
}

// forgetEnded is an observer of plans' states.
func (r *requesters) forgetEnded(_, after *plan.State) {
	if after.Phase.Ended() {
		r.byPlan.Delete(after.PlanID)
	}
}

// of returns nil if this replica does not have the plan's requester.
func (r *requesters) of(planID string) *requester {
	found, _ := r.byPlan.Load(planID)
	held, _ := found.(*requester)
	return held
}

// recheck compares an open plan with XC, unless that was done within maxAge, and reports
// whether that has ended the plan as stale.
func (s *Service) recheck(ctx context.Context, p *plan.Plan, maxAge time.Duration) (stale bool) {
	held := s.requesters.of(p.ID)
	if held == nil {
		const entryLifetime = 3 * replicaPoll
		_ = watchedPlans.Put(ctx, s.expiring, p.ID, true, time.Now().Add(entryLifetime)) // the page soon asks again
		return false
	}
	if !held.checking.TryLock() {
		return false // the page will show what that check finds
	}
	defer held.checking.Unlock()
	if time.Since(held.lastCheck) < maxAge {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	author := change.Caller{User: held.caller.user, XC: s.xc.Reader(held.caller.token)}
	err := s.changes.EndIfStale(ctx, author, p)
	held.lastCheck = time.Now()
	s.auditOrLog(checkLine(held.caller, p, err))
	if fault.Is(err, fault.Unauthenticated) {
		s.requesters.byPlan.CompareAndDelete(p.ID, held)
	}
	return fault.Is(err, fault.PlanStale)
}

// checkLine is the audit line of a check that read with the requester's token, and ended with err.
func checkLine(requester Caller, p *plan.Plan, err error) audit.Line {
	line := requester.addTo(audit.Line{Event: audit.PlanChecked, PlanID: p.ID, Status: "ok"})
	line.ClientAddress = "" // no request came from the requester
	if err != nil {
		line.Status = "error"
		line.ErrorCode = fault.From(err).Code
	}
	return line
}

// recheckForReplicas checks the plans that other replicas are showing, if it has their requesters.
func (s *Service) recheckForReplicas(ctx context.Context) {
	ids, _ := watchedPlans.IDs(ctx, s.expiring) // if Valkey is down, the next round tries again
	for _, id := range ids {
		if s.requesters.of(id) == nil {
			continue
		}
		p, _ := s.store.Plan(ctx, id)
		if p != nil {
			s.recheck(ctx, p, CheckPeriodically)
		}
	}
}
