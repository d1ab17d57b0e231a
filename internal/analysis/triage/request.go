package triage

import (
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// F5 rates each request from 0 to 5.
const (
	// highRating is probably an attack, says F5.
	highRating = 4
	// highestRating is most likely one.
	highestRating = 5
)

// An originResult is what the site's own server made of a request.
type originResult int

const (
	// inconclusive requests were blocked before the origin saw them, or it answered with an
	// error that does not say whether the page exists.
	inconclusive originResult = iota
	// served requests reached a page or an endpoint that accepted them.
	served
	// frontPageOnly requests asked for a front page, with no detection in a parameter or the body.
	frontPageOnly
	// noSuchPage requests got a 404, or were only redirected or rejected as malformed.
	noSuchPage
)

// A request is an event with a detection, and what can be worked out from it alone. Its path
// and values are the visitor's own, and must reach no result.
type request struct {
	*logs.Event
	// count is how many requests it stands for.
	count  int
	client string
	hits   []hit
	// endpoint is its path, with {id} for each ID.
	endpoint string
	result   originResult
	// holdsExploit says that it holds the text of an exploit, or asks for a file of secrets.
	holdsExploit bool
	// hasScannersPath says that scanners try its path on every site, and that the path is what tripped.
	hasScannersPath bool
	// looksLikeProbe says that it has such a path, or tripped a signature for scanners' probes.
	looksLikeProbe bool
}

func newRequest(e *logs.Event, count int, client string, exploits exploitCache) *request {
	r := &request{Event: e, count: count, client: client, hits: hitsOf(*e), endpoint: endpointOf(e.RawPath())}
	pathTrips := r.anyCause(Cause.inURL)
	exploitInValue := slices.ContainsFunc(r.hits, func(h hit) bool { return exploits.isExploit(h.value) })
	exploitInPath := pathTrips && exploits.isExploit(normalize(e.RawPath()))
	r.holdsExploit = exploitInValue || exploitInPath || e.AsksForPrivateFile()
	r.hasScannersPath = pathTrips && isScannersPath(e.RawPath())
	r.looksLikeProbe = r.hasScannersPath || hasProbeSignature(*e)
	r.result = r.resultAtOrigin()
	return r
}

// anyCause reports whether one of the request's causes passes a test.
func (r *request) anyCause(passes func(Cause) bool) bool {
	return slices.ContainsFunc(r.hits, func(h hit) bool { return passes(h.Cause) })
}

// everyCause reports whether all of the request's causes pass a test.
func (r *request) everyCause(passes func(Cause) bool) bool {
	return !r.anyCause(func(c Cause) bool { return !passes(c) })
}

func (r *request) resultAtOrigin() originResult {
	inForm := r.anyCause(Cause.inForm)
	wasBlocked := r.Outcome == logs.Blocked
	isRedirect := r.Status/100 == 3
	isRejected := slices.Contains([]int{400, 403, 405, 501}, r.Status)
	switch {
	case isFrontPage(r.RawPath()) && !inForm && (wasBlocked || isSuccess(r.Status)):
		return frontPageOnly
	case wasBlocked: // the status is the block page's
		return inconclusive
	case isSuccess(r.Status):
		return served
	case r.Status == 404 || r.Status == 301 || r.Status == 308:
		return noSuchPage
	case isRedirect && (inForm || r.sendsData()): // as after a form or a sign-in
		return served
	case !inForm && (isRedirect || isRejected):
		return noSuchPage
	}
	return inconclusive
}

// failedAtOrigin reports whether the origin has the page, and failed on the request or turned
// it down. Asking a client to sign in is neither.
func (r *request) failedAtOrigin() bool {
	isError := r.Status >= 400 && r.Status != 401
	return r.result == inconclusive && r.Outcome != logs.Blocked && isError
}

// gotNotFound reports whether the origin itself answered 404.
func (r *request) gotNotFound() bool { return r.Status == 404 && r.Outcome != logs.Blocked }

// asksForOrdinaryPage reports whether nothing about the path is a scanner's.
func (r *request) asksForOrdinaryPage() bool {
	return !r.looksLikeProbe && !isScannersPath(r.RawPath())
}

// locksClientOut reports whether the request was blocked on an ordinary page, for something
// that its client sends with every request.
func (r *request) locksClientOut() bool {
	isHarmless := r.asksForOrdinaryPage() && !r.holdsExploit && !r.Bot.Malicious()
	return r.Outcome == logs.Blocked && r.result != frontPageOnly && r.anyCause(Cause.SentEverywhere) && isHarmless
}

// sendsData reports whether the request does more than read.
func (r *request) sendsData() bool { return r.Method != "GET" && r.Method != "HEAD" } //nolint:usestdlibvars // analyses may not import net/http

// hasQuotedValue reports whether XC quotes what tripped the firewall.
func (r *request) hasQuotedValue() bool {
	return slices.ContainsFunc(r.hits, func(h hit) bool { return h.value != "" })
}

// rating is the firewall's own, from 0 to 5. XC's newer events give a risk instead.
func (r *request) rating() int {
	if strings.EqualFold(r.Risk, "high") {
		return highestRating
	}
	return max(0, min(r.Rating, highestRating))
}

func isSuccess(status int) bool { return status/100 == 2 || status == 304 }

func isBrowser(userAgent string) bool {
	return strings.HasPrefix(userAgent, "Mozilla/") && !strings.Contains(userAgent, "compatible;")
}

// valueOf returns what XC quotes for one of the request's causes. A cause with no detection
// stands for any in its input.
func (r *request) valueOf(cause Cause) string {
	for _, h := range r.hits {
		if h.Cause == cause || (cause.Detection == "" && h.Input == cause.Input) {
			return h.value
		}
	}
	return ""
}
