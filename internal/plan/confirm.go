package plan

import (
	"crypto/subtle"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// HashPrefixLength is how much of the hash a high-risk confirmation requires.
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
	// AwaitingSecond is a yes in the form, after which the plan waits for a second person.
	AwaitingSecond Outcome = "awaiting_second"
	// Refused is a no on the page.
	Refused Outcome = "refused"
)

// Refusal explains an outcome other than [Approved].
func (o Outcome) Refusal() error {
	const (
		again   = "nothing was written and the plan has ended; if the person still wants the change, plan again"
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

// Asked reports whether answer replies to a question that this server asked.
func (p *Plan) Asked(answer Answer) bool {
	return subtle.ConstantTimeCompare([]byte(answer.Nonce), []byte(p.Challenge())) == 1
}

// NamedBy reports whether a person typed the plan's [Plan.ObjectName], with or
// without the object's namespace.
func (p *Plan) NamedBy(typed string) bool {
	typed = foldTyped(typed)
	return typed == p.ObjectName() || (len(p.Steps) == 1 && typed == p.Target().ID())
}

// foldTyped ignores letter case and extra spaces.
func foldTyped(typed string) string { return strings.ToLower(strings.Join(strings.Fields(typed), " ")) }

// judge returns the outcome of an answer to the form.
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
	case answer.Action != "accept":
		return WrongAnswer
	//guard:typed-name !p.NamedBy(answer.ObjectName) => false
	case !p.NamedBy(answer.ObjectName):
		return WrongAnswer
	//guard:typed-hash p.HighRisk() && => false &&
	case p.HighRisk() && foldTyped(answer.HashPrefix) != p.SHA256()[:HashPrefixLength]:
		return WrongAnswer
	}
	return Approved
}
