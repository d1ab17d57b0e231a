package plan

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// StateVersion is the version of the stored form of a [State].
const StateVersion = 1

// A Phase is where a plan stands in its life.
type Phase string

// A plan is open in the first two phases, and has ended in all that follow [PhaseApplying].
const (
	PhaseWaiting       Phase = "waiting"
	PhaseApproved      Phase = "approved"
	PhaseApplying      Phase = "applying"
	PhaseApplied       Phase = "applied"
	PhasePartlyApplied Phase = "partly_applied"
	PhaseRefused       Phase = "refused"
	PhaseExpired       Phase = "expired"
	PhaseReplaced      Phase = "replaced"
	PhaseStale         Phase = "stale"
	PhaseFailed        Phase = "failed"
	PhaseReverted      Phase = "reverted"
)

// Open reports whether the plan can still be approved, refused, added to or applied.
func (p Phase) Open() bool { return p == PhaseWaiting || p == PhaseApproved }

// Ended reports whether the plan will send no more requests.
func (p Phase) Ended() bool { return !p.Open() && p != PhaseApplying }

// A Result is what became of the request for one object.
type Result string

// The results.
const (
	ResultNotSent Result = "not_sent"
	// ResultSending lasts from just before the request leaves until the object is read back.
	ResultSending Result = "sending"
	ResultApplied Result = "applied"
	// ResultRejected means that XC refused the request.
	ResultRejected Result = "rejected"
	// ResultNotApplied means that XC stored something other than the change, such as a part of it.
	ResultNotApplied Result = "not_applied"
	// ResultUnknown means that XC may have made the change, or may still make it.
	ResultUnknown Result = "unknown"
	// ResultReverted means that a later plan undid the change.
	ResultReverted Result = "reverted"
)

// A State says what has become of a plan. It is stored when the plan is made, and outlasts
// it. It holds no diff.
type State struct {
	Version int `json:"format_version"`
	// Revision grows by one with each change: see [Store.SwapState].
	Revision int    `json:"revision"`
	PlanID   string `json:"plan_id"`
	Phase    Phase  `json:"phase"`
	// Since is when the phase began.
	Since time.Time `json:"since"`

	// These are copied from the plan.
	Created     time.Time `json:"created"`
	Expires     time.Time `json:"expires,omitzero"`
	StaleAt     time.Time `json:"stale_at,omitzero"`
	Requester   Person    `json:"requester"`
	Summary     []string  `json:"summary,omitempty"`
	HighRisk    bool      `json:"high_risk,omitempty"`
	NeedsSecond bool      `json:"needs_second,omitempty"`

	// Submission is set once the plan is on the approval page.
	Submission *Submission `json:"submission,omitempty"`
	// OwnerVote and SecondVote are as they were cast. [Approvals.Status] says whether they still count.
	OwnerVote  *Vote    `json:"owner_vote,omitempty"`
	SecondVote *Vote    `json:"second_vote,omitempty"`
	Refusal    *Refusal `json:"refusal,omitempty"`
	ReplacedBy string   `json:"replaced_by,omitempty"`
	// RevertedBy lists the plans that undid any of its objects.
	RevertedBy []string `json:"reverted_by,omitempty"`

	// Attempts counts the times that it entered [PhaseApplying].
	Attempts int `json:"attempts,omitempty"`
	// Problem is what made the plan stale, or stopped its last attempt.
	Problem *Problem `json:"problem,omitempty"`
	// Objects are in the order of sending. There are Planned of them, except in a state that
	// was made from a revert record, which lacks those that were never sent.
	Objects []ObjectState `json:"objects"`
	Planned int           `json:"planned"`
}

// An ObjectState is the part of a [State] that is about one object.
type ObjectState struct {
	Target  object.Ref `json:"target"`
	Creates bool       `json:"creates,omitempty"`
	Result  Result     `json:"result"`
	// Partial is set with [ResultNotApplied] if XC kept a part of the change.
	Partial bool `json:"partial,omitempty"`
	// Reverts lists the plans whose change to this object the request undoes.
	Reverts []string `json:"reverts,omitempty"`
}

// A Submission is an owner's request that a plan be approved on the page.
type Submission struct {
	At time.Time `json:"at"`
	// Reason and Client are as the assistant gave them. Nothing checks them.
	Reason string `json:"reason,omitempty"`
	Client string `json:"client,omitempty"`
}

// A Refusal is one person's no, which ends a plan.
type Refusal struct {
	By Person    `json:"by"`
	At time.Time `json:"at"`
	// Outcome is [Refused] for a no on the page. Otherwise it says how the form was answered.
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
}

// A Problem is an error, as a [State] keeps it.
type Problem struct {
	Code fault.Code `json:"code"`
	Text string     `json:"text"`
	// Object is zero if the problem is with no object in particular.
	Object object.Ref `json:"object,omitzero"`
}

// DecodeState opens a stored state. One of a later version is refused, since this build
// could take a plan that has ended for an open one.
func DecodeState(data []byte) (*State, error) {
	var state State
	err := object.Decode(data, &state)
	if state.Version > StateVersion {
		return nil, fault.New(fault.StateUnavailable, "the plan's state has format version %d, and this server reads up to version %d", state.Version, StateVersion).
			Then("use the newer server that made the plan, or plan again")
	}
	if err != nil || state.Version != StateVersion {
		return nil, fault.New(fault.StateUnavailable, "the plan's stored state is damaged").
			Then("read its objects with get_object, and plan again if the change is not there").Because(err)
	}
	return &state, nil
}

// newState returns the state of a plan that was just made.
func newState(p *Plan, requester Person, needsSecond bool) *State {
	now := time.Now().UTC()
	state := &State{
		Version: StateVersion, Revision: 1, PlanID: p.ID, Phase: PhaseWaiting, Since: now,
		Created: now, Expires: p.Expires, StaleAt: p.StaleAt, Requester: requester,
		Summary: p.Review("").Summary, HighRisk: p.HighRisk(), NeedsSecond: needsSecond, Planned: len(p.Steps),
	}
	for _, step := range p.Steps {
		state.Objects = append(state.Objects, ObjectState{Target: step.Target, Creates: step.Creates, Result: ResultNotSent, Reverts: step.Reverts})
	}
	return state
}

// clone returns a copy whose own fields, objects and list of reverts can be changed.
func (s *State) clone() *State {
	clone := *s
	clone.Objects = slices.Clone(s.Objects)
	clone.RevertedBy = slices.Clone(s.RevertedBy)
	return &clone
}

// ObjectsWith returns the objects that have one of the given results.
func (s *State) ObjectsWith(results ...Result) []object.Ref {
	var targets []object.Ref
	for _, o := range s.Objects {
		if slices.Contains(results, o.Result) {
			targets = append(targets, o.Target)
		}
	}
	return targets
}

// Count returns how many objects have one of the given results.
func (s *State) Count(results ...Result) int { return len(s.ObjectsWith(results...)) }

// Deadline is when the plan expires or goes stale, whichever comes first.
func (s *State) Deadline() time.Time { return deadline(s.Expires, s.StaleAt) }

// CanRevert reports whether the plan has ended, and a revert may find something to undo.
func (s *State) CanRevert() bool {
	return s.Phase.Ended() && slices.ContainsFunc(s.Objects, func(o ObjectState) bool { return o.mayHaveChanged() && !o.Creates })
}

func (o ObjectState) mayHaveChanged() bool {
	return o.Result == ResultApplied || o.Result == ResultUnknown || o.Partial
}

func (s *State) enter(phase Phase) {
	if s.Phase != phase {
		s.Phase = phase
		s.Since = time.Now().UTC()
	}
}

// countVotes sets the phase of an open plan, by whether it has all its approvals.
func (s *State) countVotes(status ApprovalStatus) {
	if status.Complete() {
		s.enter(PhaseApproved)
	} else {
		s.enter(PhaseWaiting)
	}
}

// endIfLate ends an open plan whose deadline has passed, and reports whether it did.
func (s *State) endIfLate() bool {
	end := s.Deadline()
	if !s.Phase.Open() || !time.Now().After(end) {
		return false
	}
	s.Phase = PhaseExpired
	s.Since = end.UTC()
	s.Problem = nil
	if end.Equal(s.StaleAt) {
		s.Phase = PhaseStale
		s.Problem = problemOf(errHalfTTL)
	}
	return true
}

// endAttempt leaves [PhaseApplying], for the phase that the objects' results call for.
// failure is what stopped the attempt, if anything did.
func (s *State) endAttempt(failure error) {
	for i, o := range s.Objects {
		if o.Result == ResultSending {
			s.Objects[i].Result = ResultUnknown
		}
	}
	stoppedAt := slices.IndexFunc(s.Objects, func(o ObjectState) bool { return o.Result != ResultApplied && o.Result != ResultReverted })
	if stoppedAt < 0 {
		s.enter(PhaseApplied)
		return
	}
	s.Problem = problemOf(failure)
	sentAny := s.Count(ResultNotSent) < len(s.Objects)
	if sentAny {
		s.Problem.Object = s.Objects[stoppedAt].Target
	}
	switch {
	case slices.ContainsFunc(s.Objects, ObjectState.mayHaveChanged):
		s.enter(PhasePartlyApplied)
	case s.Problem.Code == fault.PlanStale:
		s.enter(PhaseStale)
	case s.Problem.Code == fault.UpstreamQuotaFull:
		// XC did nothing with the request, and will take it once someone has made room.
		s.Objects[stoppedAt].Result = ResultNotSent
		s.enter(PhaseApproved)
	//guard:sent-is-spent !sentAny && fault.Temporary(failure) => fault.Temporary(failure)
	case !sentAny && fault.Temporary(failure):
		s.enter(PhaseApproved)
	default:
		s.enter(PhaseFailed)
	}
}
