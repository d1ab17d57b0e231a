package coverage

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// MaxSignatures is the most that one check is about.
const MaxSignatures = 20

// A Signature is one that was asked about. XC has no list of them, so all but its id
// comes from events and releases, and is empty where those do not show it.
type Signature struct {
	ID         string `json:"id"`
	Name       string `json:"name,omitempty"`
	Accuracy   string `json:"accuracy,omitempty"`
	AttackType string `json:"attack_type,omitempty"`
	Released   string `json:"released,omitempty"`
	// Events counts those that were read, and NotBlocked those of them that got through.
	Events     int `json:"events_at_least"`
	NotBlocked int `json:"not_blocked,omitempty"`

	// fired says that an event describes it, if only one from before the window.
	fired bool
	// unidentified says that ID is a text that names no known signature.
	unidentified bool
	// added is when it was first released, if that was lately.
	added time.Time
}

func (s Signature) exists() bool { return s.fired || s.Released != "" }

func (s Signature) hit() waap.Hit {
	id, _ := strconv.ParseUint(s.ID, 10, 32) // 0 for a text
	return waap.Hit{Detection: waap.Detection{SignatureID: uint32(id), AttackType: s.AttackType}, Accuracy: s.Accuracy}
}

var (
	signatureID = regexp.MustCompile(`\b2\d{8}\b`)
	cve         = regexp.MustCompile(`\bcve ?(\d{4}) (\d{4,})\b`)
	separators  = regexp.MustCompile(`[^\pL\pN]+`)
)

// words returns a text in lower case with spaces for punctuation, so that "Log4j-RCE" matches "log4j rce".
func words(text string) string {
	return strings.TrimSpace(separators.ReplaceAllString(strings.ToLower(text), " "))
}

// A question is the ids that were asked about, and the text to look for in names.
type question struct{ ids, texts []string }

// parse takes the ids and CVEs out of each item, which may be a pasted line or link.
// An item with neither is text.
func parse(items []string) (q question, err error) {
	const (
		minLength = 3
		maxLength = 300
	)
	for _, item := range items {
		text := words(item)
		ids := signatureID.FindAllString(text, -1)
		cves := cve.FindAllStringSubmatch(text, -1)
		q.ids = append(q.ids, ids...)
		for _, m := range cves {
			q.texts = append(q.texts, "CVE-"+m[1]+"-"+m[2])
		}
		if len(ids)+len(cves) > 0 {
			continue
		}
		onlyDigits := strings.Trim(text, "0123456789") == ""
		if onlyDigits || len(text) < minLength || len(item) > maxLength {
			return q, fault.Invalid("%.40q is neither a signature id nor text of %d to %d characters", item, minLength, maxLength).
				Then("an id has nine digits and starts with 2")
		}
		q.texts = append(q.texts, item)
	}
	slices.Sort(q.ids)
	slices.Sort(q.texts)
	q = question{ids: slices.Compact(q.ids), texts: slices.Compact(q.texts)}
	if q.size() == 0 || q.size() > MaxSignatures {
		return q, fault.Invalid("signatures must hold from 1 to %d ids or texts", MaxSignatures).Then("put commas between them")
	}
	return q, nil
}

func (q question) size() int { return len(q.ids) + len(q.texts) }

// identify returns the signatures that a question is about, and the texts that name none.
// What did not fire in the window is looked for in all the earlier events that XC keeps.
func (q question) identify(ctx context.Context, view *tenant.View, window logs.Window) (found []Signature, unmatched []string, err error) {
	const what = "security events, which describe signatures"
	asked, rest, err := q.lookUp(ctx, view, window)
	if err != nil && len(q.ids) == 0 {
		return nil, nil, err
	}
	view.Tolerate("", what, err)
	earlier := logs.Window{Start: view.Recent(logs.Events.Retention).Start, End: window.Start}
	if err == nil && rest.size() > 0 && earlier.Length() > 0 {
		var older map[string]Signature
		older, rest, err = rest.lookUp(ctx, view, earlier)
		view.Tolerate("", "earlier "+what, err)
		for id, s := range older {
			// The counts are for the window that was asked about.
			s.Events = 0
			s.NotBlocked = 0
			asked[id] = cmp.Or(asked[id], s)
		}
	}
	for _, id := range rest.ids {
		asked[id] = Signature{ID: id}
	}
	if len(asked) > MaxSignatures {
		return nil, nil, fault.Invalid("that matches %d signatures, and at most %d can be checked", len(asked), MaxSignatures).Then("give more of the name, or ids")
	}
	return slices.SortedStableFunc(maps.Values(asked), func(a, b Signature) int { return cmp.Compare(a.ID, b.ID) }), rest.texts, nil
}

// lookUp returns the signatures that a window's events describe, by id, and the ids and texts that match none.
func (q question) lookUp(ctx context.Context, view *tenant.View, window logs.Window) (found map[string]Signature, rest question, err error) {
	var filters []logs.Filter
	if len(q.texts) == 0 {
		filters = append(filters, logs.AnyOf("signature_id", q.ids...))
	}
	// A signature is the same everywhere, so any namespace may tell of it.
	events, err := evidence.For(view).WAFEvents(ctx, evidence.In(window, view.Namespaces("")...), filters...)
	seen := describe(events.Records())
	found = map[string]Signature{}
	for _, id := range q.ids {
		if s, ok := seen[id]; ok {
			found[id] = s
		} else {
			rest.ids = append(rest.ids, id)
		}
	}
	for _, text := range q.texts {
		matched := false
		for id, s := range seen {
			if s.isNamedBy(text) {
				found[id] = s
				matched = true
			}
		}
		if !matched {
			rest.texts = append(rest.texts, text)
		}
	}
	return found, rest, err
}

// isNamedBy reports whether text is in the signature's name. Its last word may be the start of
// one there, unless it is a CVE: CVE-2021-4422 is not CVE-2021-44228.
func (s Signature) isNamedBy(text string) bool {
	wanted := " " + words(text)
	if cve.MatchString(wanted) {
		wanted += " "
	}
	return strings.Contains(" "+words(s.Name)+" ", wanted)
}

// describe returns the signatures of some events, by id, as the newest has them.
func describe(events []logs.Event) map[string]Signature {
	seen := map[string]Signature{}
	for _, e := range events {
		for i, f := range e.Signatures {
			repeated := slices.ContainsFunc(e.Signatures[:i], func(earlier logs.Finding) bool { return earlier.ID == f.ID })
			if f.ID == "" || repeated {
				continue
			}
			s := cmp.Or(seen[f.ID], Signature{ID: f.ID, Name: f.Name, Accuracy: f.Accuracy, AttackType: f.AttackType, fired: true})
			s.Events++
			if e.Outcome != logs.Blocked {
				s.NotBlocked++
			}
			seen[f.ID] = s
		}
	}
	return seen
}

// addReleaseDates notes the latest release of each signature. XC tells of those only through a load balancer.
func addReleaseDates(ctx context.Context, view *tenant.View, through object.Ref, signatures []Signature) {
	releases, err := view.XC.ReleasedSignatures(ctx, through)
	view.Tolerate(through.Namespace, "the signature releases", err)
	for _, r := range releases {
		for i, s := range signatures {
			if slices.Contains(r.Added, s.ID) || slices.Contains(r.Updated, s.ID) {
				signatures[i].Released = max(s.Released, r.Date)
			}
			if slices.Contains(r.Added, s.ID) {
				signatures[i].added, _ = time.Parse(time.RFC3339, r.Date)
			}
		}
	}
}
