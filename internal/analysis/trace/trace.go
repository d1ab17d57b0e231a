// Package trace puts the model's decision on one request into words. It also holds the
// only ways in which a request reaches the model: from a log record, or from a person's
// description. And it grades the model against the decisions that XC recorded.
package trace

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A Trace is what a site's configuration does with one request. It holds no value of a
// header, cookie or parameter, whether the request's or a rule's.
type Trace struct {
	LoadBalancer string `json:"load_balancer"`
	// Request is the method, host and path.
	Request string       `json:"request"`
	Verdict waap.Verdict `json:"verdict"`
	// DecidedBy is the first step that denies.
	DecidedBy *Step        `json:"decided_by,omitempty"`
	WAF       waap.WAFMode `json:"waf"`
	// Needs is what it takes to settle the verdict or the WAF, if either is unknown.
	Needs []string `json:"needs,omitempty"`
	Steps []Step   `json:"steps"`
}

// A Step is what one control does with the request.
type Step struct {
	Control waap.Stage  `json:"control"`
	Result  waap.Result `json:"result"`
	Why     string      `json:"why"`
	At      waap.Place  `json:"at,omitzero"`
	Needs   []string    `json:"needs,omitempty"`
}

// The steps that come before any stage.
const (
	loadBalancerStep waap.Stage = "load_balancer"
	routeStep        waap.Stage = "route"
)

// trialStep is a match of a policy's rule that only logs. It comes after every stage.
const trialStep waap.Stage = "trial_rule"

func describeTrial(trial waap.Trial) Step {
	matches := " matches"
	if trial.Needs != 0 {
		matches = " may match"
	}
	why := name(trial.At) + matches + ", and only logs the request"
	return Step{Control: trialStep, Result: waap.Passes, Why: why, At: trial.At, Needs: trial.Needs.Names()}
}

// Of traces a request through a site at a given time.
func Of(site *waap.Site, r waap.Request, at time.Time) Trace {
	d := site.Decide(r, at)
	t := Trace{
		LoadBalancer: site.ID(), Verdict: d.Verdict, WAF: d.WAF.Mode,
		Request: sanitize.Text(r.Method+" "+waap.Hostname(r.Domain)+sanitize.Path(r.Path), maxRequest),
	}
	if site.Disabled {
		t.Verdict = waap.Blocked
		t.Steps = append(t.Steps, Step{Control: loadBalancerStep, Result: waap.Denies, Why: "the load balancer is disabled, and serves nothing"})
	} else if site.Spec.NotAdvertised != nil {
		t.Steps = append(t.Steps, Step{Control: loadBalancerStep, Result: waap.Passes, Why: "the load balancer is not advertised, so no client reaches it directly"})
	}
	t.Steps = append(t.Steps, describeRoute(d.Route))
	for _, step := range d.Steps {
		t.Steps = append(t.Steps, describe(step, d, r))
	}
	if d.Step(waap.ServicePolicies).Result != waap.Skipped {
		for _, trial := range site.Trials(r, at) {
			t.Steps = append(t.Steps, describeTrial(trial))
		}
	}
	i := slices.IndexFunc(t.Steps, func(s Step) bool { return s.Result == waap.Denies })
	if i >= 0 {
		t.DecidedBy = new(t.Steps[i])
	}
	var missing waap.Facts
	if t.Verdict == waap.Unknown {
		missing = d.Needs()
	}
	if t.WAF == waap.WAFUnknown {
		missing |= d.WAF.Needs
	}
	t.Needs = (missing &^ waap.FactObject).Names()
	if missing&waap.FactObject != 0 {
		t.Needs = append(t.Needs, unavailableObjects(site)...)
	}
	return t
}

// Conclusion gives the verdict and its reason.
func (t Trace) Conclusion() string {
	switch {
	case t.DecidedBy != nil:
		return fmt.Sprintf("%s is blocked on %s: %s.", t.Request, t.LoadBalancer, t.DecidedBy.Why)
	case t.Verdict == waap.Unknown:
		return fmt.Sprintf("Whether %s is blocked on %s depends on %s.", t.Request, t.LoadBalancer, prose.Few(t.Needs))
	}
	return fmt.Sprintf("No rule of %s denies %s. The WAF's mode for it is %s.", t.LoadBalancer, t.Request, t.WAF)
}

const (
	maxRequest = 400
	maxObjects = 10
)

// unavailableObjects names the objects without which a decision may be unknown, and says why.
func unavailableObjects(site *waap.Site) []string {
	var names []string
	for _, link := range append(site.Links(), waap.Link{To: site.Ref, Err: site.Err}) {
		name := whyUnavailable(link)
		if name != "" && !slices.Contains(names, name) && len(names) < maxObjects {
			names = append(names, name)
		}
	}
	return names
}

// whyUnavailable names the object of a link that is in doubt and says why, or returns "".
func whyUnavailable(link waap.Link) string {
	what := link.To.String()
	if link.To.Kind == waap.ActivePolicies {
		what = "the active service policies of " + link.To.Namespace
	}
	switch {
	case !link.InDoubt():
		return ""
	case waap.Gone(link.Err), errors.Is(link.Err, waap.ErrNotRead):
		return fmt.Sprintf("%s, which %v", what, link.Err)
	}
	return fmt.Sprintf("%s, which could not be read (%s)", what, fault.From(link.Err).Code)
}

var routeKinds = map[waap.RouteKind]string{
	waap.DefaultRoute:   "no route matches, so it goes to the default origin pools",
	waap.ToOrigin:       "this route sends it to its origin",
	waap.Redirect:       "this route answers with a redirect, so it reaches no origin",
	waap.DirectResponse: "this route answers it directly, so it reaches no origin",
}

func describeRoute(route waap.RouteTaken) Step {
	if route.Needs != 0 {
		return Step{Control: routeStep, Result: waap.Undecided, Why: "this route or a later one takes it", At: route.At, Needs: route.Needs.Names()}
	}
	return Step{Control: routeStep, Result: waap.Passes, Why: routeKinds[route.Kind], At: route.At}
}

func describe(s waap.Step, d waap.Decision, r waap.Request) Step {
	step := Step{Control: s.Stage, Result: s.Result, At: s.At}
	if s.Result == waap.Undecided || s.Result == waap.MayBlock {
		step.Needs = s.Needs.Names()
	}
	switch {
	case s.Stage == waap.AppFirewall:
		step.Why = describeWAF(s, d.WAF, r.Inspection)
	case s.Result == waap.Skipped:
		step.Why = name(s.At) + " turns it off for this request"
	case s.Stage == waap.RateLimits:
		step.Why = describeLimits(s, d.Limits)
	case s.Stage == waap.Challenges && s.Result == waap.MayBlock && s.Needs != 0:
		step.Why = "it is not known whether " + name(s.At) + " challenges it"
	case s.Stage == waap.Challenges && s.Result == waap.MayBlock:
		step.Why = name(s.At) + " challenges it: a browser can pass, and a program cannot"
	case s.Result == waap.MayBlock && s.Needs != 0:
		step.Why = "it passes unless F5 lists the client, in which case " + name(s.At) + " may apply"
	case s.Result == waap.MayBlock:
		step.Why = "it is enabled, and the outcome depends on data that only XC has"
	case s.Result == waap.Undecided:
		step.Why = "it is not known whether " + name(s.At) + " applies"
	default:
		step.Why = describeRule(s)
	}
	return step
}

func describeRule(s waap.Step) string {
	verb := "allows"
	if s.Result == waap.Denies {
		verb = "denies"
	}
	var why string
	switch {
	case s.At == waap.Place{}:
		return "no rule matches"
	case s.IsDefault() && s.Result == waap.Passes:
		return "no service policy is in force"
	case s.IsDefault():
		why = "no policy allows it, so XC denies it by default"
	default:
		why = name(s.At) + " " + verb + " it"
	}
	if s.Needs != 0 {
		why += ", unless an earlier rule does the same"
	}
	return why
}

// name calls a rule by its name, and anything else by where it is.
func name(at waap.Place) string {
	var what string
	switch {
	case at.Rule != "":
		what = fmt.Sprintf("rule %.100q", at.Rule)
	case at.Path != "":
		what = at.Path
	default:
		return at.String()
	}
	if waap.IsLoadBalancer(at.Kind) {
		return what
	}
	return what + " of " + at.String()
}

func describeLimits(s waap.Step, limits []*waap.Limit) string {
	switch {
	case s.Result == waap.Passes:
		return "no limit counts it"
	case len(limits) == 0:
		return "a limit may count it"
	}
	return "it counts towards " + prose.List(prose.Each(limits, func(l *waap.Limit) string {
		return fmt.Sprintf("%s in %s", prose.Count(l.Requests, "request"), prose.Count(int(l.Per.Seconds()), "second"))
	})) + " for each user"
}

func describeWAF(s waap.Step, w waap.WAF, found *waap.Inspection) string {
	firewall := "the firewall"
	if w.Firewall.Name != "" {
		firewall = w.Firewall.String()
	}
	var why string
	switch {
	case w.Mode == waap.WAFNone && w.Firewall.Name != "":
		return firewall + " is disabled"
	case w.Mode == waap.WAFNone && w.ChosenAt.Path == "app_firewall":
		return "no firewall is attached"
	case w.Mode == waap.WAFNone:
		return "the route turns the WAF off"
	case w.Mode == waap.WAFSkipped && s.Result == waap.Skipped:
		return name(w.SkippedBy) + " takes it past " + firewall
	case w.Mode == waap.WAFSkipped:
		why = name(w.SkippedBy) + " excludes every signature of " + firewall + ", which leaves only violations, bots and campaigns"
	case w.Mode == waap.WAFUnknown && w.SkippedBy != waap.Place{}:
		why = name(w.SkippedBy) + " may take it past " + firewall
	case w.Mode == waap.WAFUnknown:
		why = "it is not known which firewall it meets, or in which mode"
	default:
		why = fmt.Sprintf("%s inspects it in %s mode", firewall, w.Mode)
	}
	if w.Exclusion != (waap.Place{}) && w.Exclusion != w.SkippedBy {
		applies := " applies"
		if w.Needs != 0 {
			applies = " may apply"
		}
		why += "; exclusion " + name(w.Exclusion) + applies
	}
	if found != nil {
		why += effectOfFindings[w.WouldBlock]
	}
	return why
}

// effectOfFindings says what a blocking firewall does with what was found in a request.
var effectOfFindings = map[waap.Result]string{
	waap.Denies:    "; what was found in it is blocked in blocking mode",
	waap.Passes:    "; nothing that was found in it counts towards blocking",
	waap.Undecided: "; it is not known whether what was found in it counts",
}
