package plan

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A Review is all that a person is shown of a plan, in the order of showing. Its sentences
// hold no secrets, but may quote an attacker's text, so the code that shows them must escape them.
type Review struct {
	HighRisk bool
	// Summary is the server's own account of the changes. No reason or description is in it.
	Summary []string
	// Sites are the load balancers that the plan reaches, as namespace/name, sorted.
	Sites    []string
	Risks    []string
	Warnings []string
	Impact   *Impact

	// Host is that of the tenant's API, to which the requests go.
	Host string
	// Requests are in the order of sending.
	Requests []Request
	Reverts  []string
	// Groups hold every change.
	Groups []Group
	// Notes explain values in the changes.
	Notes []string

	// ObjectName is what the person types.
	ObjectName string
	SHA256     string
	Deadline   time.Time
}

// A Request says where one step goes.
type Request struct {
	Target       object.Ref
	Method, Path string
}

// Review returns what the person judges the plan by.
func (p *Plan) Review(host string) Review {
	r := Review{
		HighRisk: p.HighRisk(), Summary: prose.Each(p.Summary, masked), Risks: prose.Each(p.Reasons(), masked), Warnings: prose.Each(p.Warnings, masked),
		Host: host, Reverts: p.Reverts(), Groups: p.Groups(), Notes: p.Notes(), ObjectName: p.ObjectName(), SHA256: p.SHA256(), Deadline: p.Deadline(),
	}
	if p.Impact != nil {
		r.Impact = new(*p.Impact)
		r.Impact.Summary = masked(p.Impact.Summary)
	}
	for _, effect := range p.Effects {
		r.Sites = append(r.Sites, effect.LoadBalancers...)
	}
	slices.Sort(r.Sites)
	r.Sites = slices.Compact(r.Sites)
	for _, step := range p.Steps {
		r.Requests = append(r.Requests, Request{Target: step.Target, Method: step.Op().Method(), Path: step.Path()})
	}
	return r
}

// masked hides the secrets in a sentence. It cuts the sentence after each quoted value, and masks
// each piece by itself. Otherwise a quoted path that looks like the start of a key or a cookie
// would cause the rest of the sentence to be masked too.
func masked(text string) string {
	var out strings.Builder
	for text != "" {
		end := endOfQuoted(text)
		out.WriteString(sanitize.Secrets(text[:end]))
		text = text[end:]
	}
	return out.String()
}

// endOfQuoted returns where the first value that was written with %q ends, or else where text does.
func endOfQuoted(text string) int {
	start := strings.IndexByte(text, '"')
	if start < 0 {
		return len(text)
	}
	quoted, err := strconv.QuotedPrefix(text[start:])
	if err != nil {
		return len(text)
	}
	end := start + len(quoted)
	// After a stray quote, what looks like the closing one may open a secret.
	endsWord := strings.IndexAny(text[end:], " ,.;)") == 0
	if !endsWord {
		return len(text)
	}
	return end
}
