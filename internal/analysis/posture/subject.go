package posture

import (
	"errors"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A subject is a site at one time: all that a check sees.
type subject struct {
	*waap.Site
	now time.Time

	// lanes has one entry for each combination of a domain and a route.
	lanes    []waap.Lane
	firewall attachment
	// routes are those that do not inherit the firewall.
	routes       []attachment
	exclusions   exclusionFlaws
	policies     []waap.PolicyInForce
	certificates []certificate

	// broken are the references to objects that are missing or disabled.
	broken []flaw
	// wafUnread are the unreadable objects that could change the WAF's mode.
	wafUnread []flaw
	// unread is all else that could not be checked.
	unread []flaw
}

func newSubject(site *waap.Site, now time.Time) *subject {
	s := &subject{Site: site, now: now, lanes: site.Survey(now)}
	if site.Err != nil {
		s.wafUnread = []flaw{unreadable(s.at("spec"), site.Ref, site.Err)}
		return s
	}
	s.policies, _ = site.Policies(now) // checkLinks reports any that cannot be read
	s.checkLinks()
	s.findAttachments()
	s.reviewExclusions()
	s.findCertificates()
	return s
}

// A flaw is a place where a check fails. Most are only counted, so its sentence is not
// put together until it is reported.
type flaw struct {
	at     Evidence
	format string
	args   []any
	// fix, if set, is more exact than the check's.
	fix string
	// obstacle is what keeps the check's repair from putting it right.
	obstacle obstacle
}

func flawAt(at Evidence, format string, args ...any) flaw {
	return flaw{at: at, format: format, args: args}
}

// flawIf returns one flaw in the load balancer's own spec if a check fails, and otherwise none.
func (s *subject) flawIf(fails bool, path, what string) []flaw {
	if !fails {
		return nil
	}
	return s.oneFlaw(path, what)
}

// oneFlaw returns a flaw in the load balancer's own spec.
func (s *subject) oneFlaw(path, what string) []flaw { return []flaw{flawAt(s.at(path), "%s", what)} }

// at names a member of the load balancer's own spec.
func (s *subject) at(path string) Evidence { return Evidence{s.Ref, path} }

func evidence(at waap.Place) Evidence { return Evidence{at.Ref, at.Path} }

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func brokenReferences(s *subject) []flaw { return s.broken }

func unreadableWAF(s *subject) []flaw { return s.wafUnread }

// checkLinks sorts the references that lead nowhere into broken, wafUnread and unread.
func (s *subject) checkLinks() {
	for _, link := range s.Links() {
		if link.Err == nil {
			continue
		}
		from := evidence(link.From)
		switch {
		case waap.Gone(link.Err):
			s.broken = append(s.broken, flawAt(from, "%s %v", link.To, link.Err))
		case waap.MayRelaxWAF(link):
			s.wafUnread = append(s.wafUnread, unreadable(from, link.To, link.Err))
		default:
			s.unread = append(s.unread, unreadable(from, link.To, link.Err))
		}
	}
}

func unreadable(from Evidence, to object.Ref, err error) flaw {
	what := to.String()
	if to.Kind == waap.ActivePolicies {
		what = "the namespace's active service policies"
	}
	if errors.Is(err, waap.ErrNotRead) {
		return flawAt(from, "%s %v", what, err)
	}
	cause := fault.From(err)
	found := flawAt(from, "%s could not be read (%s)", what, cause.Brief())
	if cause.Code == fault.NamespaceForbidden {
		found.fix = fmt.Sprintf("Add %s to F5XC_ALLOWED_NAMESPACES.", to.Namespace)
	}
	return found
}
