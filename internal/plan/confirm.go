package plan

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// HashPrefixLength is how much of the hash a high-risk confirmation takes.
const HashPrefixLength = 8

// An Outcome is how a confirmation ended.
type Outcome string

// The outcomes. Only the first leads to a write.
const (
	Approved          Outcome = "approved"
	Declined          Outcome = "declined"
	Cancelled         Outcome = "cancelled"
	WrongAnswer       Outcome = "wrong_answer"
	Unanswered        Outcome = "unanswered"
	Unsolicited       Outcome = "unsolicited"
	UnsupportedClient Outcome = "unsupported_client"
	// Seconding is a yes in the form, after which the plan waits for a second person.
	Seconding Outcome = "awaiting_second"
	// Refused is a no on the page.
	Refused Outcome = "refused"
)

// Refusal explains an outcome other than [Approved].
func (o Outcome) Refusal() error {
	const (
		again   = "nothing was written and the plan is spent; if the person still wants the change, plan again"
		clients = "Claude Code in a terminal, VS Code Copilot and Cursor can show the confirmation form; with any other client, the person can run `f5xc-waap-mcp passkey add` and approve in a browser"
	)
	refusal := func(what, next string) error {
		return fault.New(fault.ConfirmationRequired, "%s", what).Then("%s", next)
	}
	switch o {
	case Declined, Cancelled:
		return refusal("the confirmation was "+string(o)+", and if the person saw no form, the dialog may not have been shown", again+". "+clients)
	case WrongAnswer:
		return refusal("the answer was empty or did not match what the dialog asked for", again+". "+clients)
	case Unanswered:
		return refusal("the confirmation got no answer before the plan expired or the call ended", again+". "+clients)
	case Unsolicited:
		return refusal("an answer was sent to a question that the server had not asked", "nothing was written; call apply_plan with plan_id alone")
	default:
		return refusal("this MCP client does not support form elicitation, so nobody can confirm the change", "nothing was written. "+clients)
	}
}

// An Answer is what came back from the dialog.
type Answer struct {
	Nonce string
	// Action is the client's word: accept, decline or cancel. It is empty if no
	// answer came, and [UnsupportedClient] if the client said that it has no forms.
	Action     string
	ObjectName string
	HashPrefix string
}

// Challenge goes out with the question and must come back as the answer's Nonce. It
// covers every request, so a plan that is swapped in a shared store while its dialog
// is open gets no answer.
func (p *Plan) Challenge() string {
	covered := []any{p.Nonce}
	for _, step := range p.Steps {
		//guard:swapped-plan step.Target, step.Creates, step.BodySHA256 => step.Creates
		covered = append(covered, step.Target, step.Creates, step.BodySHA256)
	}
	return object.Digest(object.Encode(covered))
}

// Asked reports whether answer replies to a question that this server put.
func (p *Plan) Asked(answer Answer) bool {
	return subtle.ConstantTimeCompare([]byte(answer.Nonce), []byte(p.Challenge())) == 1
}

// NamedBy reports whether a person typed the plan's [Plan.ObjectName], with or
// without the object's namespace.
func (p *Plan) NamedBy(typed string) bool {
	typed = tidy(typed)
	return typed == p.ObjectName() || (len(p.Steps) == 1 && typed == p.Target().ID())
}

// tidy forgives letter case and spaces.
func tidy(typed string) string { return strings.ToLower(strings.Join(strings.Fields(typed), " ")) }

func (p *Plan) judge(answer Answer) Outcome {
	switch {
	//guard:expiry .After(p.Expires) => .IsZero()
	case answer.Action == "" || time.Now().After(p.Expires):
		return Unanswered
	case answer.Action == "decline":
		return Declined
	case answer.Action == "cancel":
		return Cancelled
	case answer.Action == string(UnsupportedClient):
		return UnsupportedClient
	case answer.Action != "accept",
		//guard:typed-name !p.NamedBy(answer.ObjectName) => false
		!p.NamedBy(answer.ObjectName),
		//guard:typed-hash p.HighRisk() && => false &&
		p.HighRisk() && tidy(answer.HashPrefix) != p.SHA256()[:HashPrefixLength]:
		return WrongAnswer
	}
	return Approved
}

var errUnknown = fault.New(fault.PlanUnknownOrExpired, "there is no open plan with this id: it expired, was already answered or added to, or never existed").
	Then("this call wrote nothing; plan again")

// Load returns the open plan with the given id, if it is user's.
func Load(ctx context.Context, store Reader, id string, user identity.User) (*Plan, error) {
	if !ValidID(id) {
		return nil, errUnknown
	}
	p, err := store.Plan(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case p == nil || len(p.Steps) == 0: // a shared store can hold anything, and no step would pass for success
		return nil, explainAbsence(ctx, store, id, user)
	//guard:owner p.Owner != user.Key() => false
	case p.Owner != user.Key():
		return nil, fault.New(fault.PlanUserMismatch, "the plan was made by another user").Then("nothing was written; make your own plan")
	}
	return p, nil
}

// explainAbsence keeps a client that lost its reply from being told that nothing
// was written.
func explainAbsence(ctx context.Context, store Reader, id string, user identity.User) error {
	record, _ := store.Record(ctx, id) // without it, there is nothing more to say
	if record == nil || record.Owner != user.Key() {
		return errUnknown
	}
	what := "applied"
	if len(record.Steps) < record.Planned {
		what = fmt.Sprintf("sent, for %d of its %d objects,", len(record.Steps), record.Planned)
	} else if slices.ContainsFunc(record.Steps, func(s SentStep) bool { return s.Pending }) {
		what = "sent, and not seen to take,"
	}
	return fault.New(fault.PlanUnknownOrExpired, "this plan was already %s at %s", what, record.Time.Format(time.RFC3339)).
		Then("it was not sent again; read the object with get_object")
}

// Retire ends an open plan, and with it whatever approvals it has gathered.
func Retire(ctx context.Context, store Store, p *Plan) error {
	spent, err := store.Spend(ctx, p)
	if err == nil && !spent {
		return errUnknown
	}
	return err
}

// Confirm spends a loaded plan on its owner's answer. It gives the outcome to
// record, and returns an Approval only if that is [Approved] and was recorded.
func Confirm(ctx context.Context, store Store, p *Plan, answer Answer, record func(Outcome) error) (Approval, error) {
	outcome := Unsolicited
	//guard:nonce if p.Asked(answer) => if true
	if p.Asked(answer) {
		spent, err := store.Spend(ctx, p)
		if err != nil {
			return Approval{}, err
		}
		//guard:single-answer !spent && => false && !spent &&
		if outcome = p.judge(answer); !spent && outcome != Unanswered {
			return Approval{}, errUnknown
		}
	}
	if err := record(outcome); err != nil {
		return Approval{}, err
	}
	if outcome != Approved {
		return Approval{}, outcome.Refusal()
	}
	return Approval{&grant{steps: slices.Clone(p.Steps)}}, nil
}

// An Approval releases each request of a plan once, in order. Only [Confirm] and
// [Approvals.Release] make one: the zero value is refused, and its copies are spent with it.
type Approval struct{ grant *grant }

type grant struct {
	mu    sync.Mutex
	steps []Step
}

// Redeem spends the approval of the next step, and returns that step with the confirmed
// bytes. If its object has moved, the later steps are spent too.
func (a Approval) Redeem(current object.Form) (Step, []byte, error) {
	g := cmp.Or(a.grant, new(grant))
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.steps) == 0 {
		return Step{}, nil, fault.New(fault.ConfirmationRequired, "nobody has confirmed this write").Then("nothing was written")
	}
	step := g.steps[0]
	_, body, err := step.Rebuild(current)
	//guard:single-request g.steps[1:] => g.steps[0:]
	if g.steps = g.steps[1:]; err != nil {
		g.steps = nil
	}
	return step, body, err
}
