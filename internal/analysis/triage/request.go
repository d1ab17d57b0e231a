package triage

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// An answer is what the origin made of a request.
type answer int

const (
	// unanswered requests were blocked, or the origin failed or refused them.
	unanswered answer = iota
	// accepted requests reached a page or an endpoint that served them.
	accepted
	// frontPage requests asked for a front page, with no detection in a parameter or the body.
	frontPage
	// noPage requests got a 404, or were only redirected or rejected as malformed.
	noPage
)

// A request is a detection, with what is worked out from it alone. Its values are the
// visitor's own, and must reach no result.
type request struct {
	*logs.Event
	// count is how many requests it stands for.
	count  int
	client string
	hits   []hit
	// pattern is its path, with {id} for each ID.
	pattern string
	answer  answer
	// exploit says that it holds the text of an exploit, or asks for a file of secrets.
	exploit bool
	// scannedPath says that scanners try its path on every site.
	scannedPath bool
	// probe says that it has such a path, or tripped a signature for scanners' probes.
	probe bool
}

// newRequest remembers in exploits which values look like one, since floods repeat theirs.
func newRequest(e *logs.Event, count int, client string, exploits map[string]bool) *request {
	r := &request{Event: e, count: count, client: client, hits: hitsOf(*e), pattern: pathPattern(e.RawPath())}
	for _, h := range r.hits {
		if _, seen := exploits[h.value]; !seen {
			exploits[h.value] = isExploit(h.value)
		}
		r.exploit = r.exploit || exploits[h.value]
	}
	inURL := r.any(Cause.inURL)
	r.exploit = r.exploit || e.AsksForPrivateFile() || (inURL && isExploit(normalize(e.RawPath())))
	r.scannedPath = inURL && scannedPath.MatchString(e.RawPath())
	r.probe = r.scannedPath || hasProbeSignature(*e)
	r.answer = r.answerOfOrigin()
	return r
}

// any reports whether one of the request's causes passes a test.
func (r *request) any(passes func(Cause) bool) bool {
	return slices.ContainsFunc(r.hits, func(h hit) bool { return passes(h.Cause) })
}

func (r *request) answerOfOrigin() answer {
	hasForm := r.any(Cause.inForm)
	switch {
	case isFrontPage(r.RawPath()) && !hasForm && (r.Outcome == logs.Blocked || isSuccess(r.Status)):
		return frontPage
	case r.Outcome == logs.Blocked: // the status is the block page's
		return unanswered
	case isSuccess(r.Status):
		return accepted
	case r.Status == 404 || r.Status == 301 || r.Status == 308:
		return noPage
	case r.Status/100 == 3 && (hasForm || !r.onlyReads()): // as after a form or a sign-in
		return accepted
	case !hasForm && (r.Status/100 == 3 || slices.Contains([]int{400, 403, 405, 501}, r.Status)):
		return noPage
	}
	return unanswered
}

// isRefused reports whether the origin has the page, and failed on the request or turned it down.
// Asking a client to sign in is neither.
func (r *request) isRefused() bool {
	return r.answer == unanswered && r.Outcome != logs.Blocked && r.Status >= 400 && r.Status != 401
}

// locksOut reports whether the request was blocked on an ordinary page, for a cookie, a header or a bot's name.
func (r *request) locksOut() bool {
	harmless := !r.exploit && !r.probe && !r.Bot.Malicious() && !scannedPath.MatchString(r.RawPath())
	return r.Outcome == logs.Blocked && r.answer != frontPage && r.any(Cause.SentEverywhere) && harmless
}

// exploitText tells one exploit from another. It is "" if the request holds none.
func (r *request) exploitText() string {
	if !r.exploit {
		return ""
	}
	return r.pattern + " " + r.hits[0].value
}

func (r *request) onlyReads() bool { return r.Method == "GET" || r.Method == "HEAD" } //nolint:usestdlibvars // analyses may not import net/http

func (r *request) quotesValue() bool {
	return slices.ContainsFunc(r.hits, func(h hit) bool { return h.value != "" })
}

// rating is the firewall's own, from 0 to 5. XC's newer events give a risk instead.
func (r *request) rating() int {
	if strings.EqualFold(r.Risk, "high") {
		return highestRating
	}
	return r.Rating
}

// neighbourhoods are what like paths share: their first segment, or their last.
func (r *request) neighbourhoods() []string {
	segments := strings.Split(strings.Trim(r.pattern, "/"), "/")
	return []string{"/" + segments[0], segments[len(segments)-1] + "$"}
}

// frontPages are what anyone asks for, whether or not they use the site.
var frontPages = []string{"/", "/robots.txt", "/favicon.ico", "/sitemap.xml", "/.well-known/security.txt"}

func isFrontPage(path string) bool { return slices.Contains(frontPages, path) }

func isSuccess(status int) bool { return status/100 == 2 || status == 304 }

// isUse reports whether a request that was not blocked shows that its client uses the site.
func isUse(r logs.Request) bool {
	return isSuccess(r.Status) && !isFrontPage(r.RawPath()) && !r.AsksForPrivateFile()
}

func isBrowser(userAgent string) bool {
	return strings.HasPrefix(userAgent, "Mozilla/") && !strings.Contains(userAgent, "compatible;")
}

// networkOf returns the /24 or /48 of a client.
func networkOf(client string) string {
	address, _, _ := strings.Cut(client, "/")
	addr, _ := netip.ParseAddr(address)
	bits := 48
	if addr.Is4() {
		bits = 24
	}
	prefix, _ := addr.Prefix(bits) // the zero prefix, for a record with no address
	return prefix.String()
}

// senderOf returns the client that sent a request to a site with that logging.
func senderOf(r logs.Request, l Logging) string {
	if behind := r.ForwardedFor(); l.Proxied && behind.IsValid() {
		return evidence.ClientOf(behind.String())
	}
	return evidence.ClientOf(r.IP)
}
