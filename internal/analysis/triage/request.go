package triage

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// F5 rates each request from 0 to 5.
const (
	// highRating is for a request that F5 takes for a probable attack.
	highRating = 4
	// highestRating is for one of which F5 is surest.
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
	// frontPageOnly requests asked for a front page, and sent it nothing.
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
	// content is the most severe of its values'. Asking for a well-known file of secrets is an exploit too.
	content content
	// hasScannersPath says that scanners try its path on every site, and that the path is what tripped.
	hasScannersPath bool
	// looksLikeProbe says that it has such a path, or tripped a signature for scanners' probes.
	looksLikeProbe bool
	// isFromService says that its sender is one program that keeps calling one endpoint from many
	// addresses, as a sender of webhooks does. [markServices] sets it.
	isFromService bool
}

func newRequest(e *logs.Event, count int, client string, contents contentCache) *request {
	path := e.RawPath()
	r := &request{Event: e, count: count, client: client, hits: hitsOf(*e), endpoint: endpointOf(path)}
	r.content = r.worstContent(contents)
	pathTrips := r.anyCause(func(c Cause) bool { return c.inURL() && !r.echoesQuery(c) })
	exploitInPath := pathTrips && contents.of(normalize(path)) == exploitContent
	if exploitInPath || (e.AsksForPrivateFile() && !isDeep(path)) {
		r.content = exploitContent
	}
	r.hasScannersPath = e.AsksForPrivateFile() || (pathTrips && isScannersPath(path))
	r.looksLikeProbe = r.hasScannersPath || slices.ContainsFunc(e.Signatures, isProbeSignature)
	r.result = r.resultAtOrigin()
	return r
}

// worstContent looks at all that XC quotes, and at the whole value of each parameter of the query that trips.
func (r *request) worstContent(contents contentCache) content {
	query, _ := url.ParseQuery(r.RawQuery()) // it has the parameters that could be parsed
	worst := unquotedContent
	for _, finding := range countedFindings(*r.Event) {
		found := contents.of(excerptOf(finding))
		if found < exploitContent && r.echoesQuery(causeOf(finding)) {
			continue
		}
		worst = max(worst, found)
		for _, value := range query[finding.RawContext().ContextName] {
			if contents.of(normalize(value)) == exploitContent {
				worst = exploitContent
			}
		}
	}
	return worst
}

// echoesQuery reports whether one of the request's causes only repeats a parameter's. The query is
// part of the pseudo-header that holds the path, so XC finds its text there a second time.
func (r *request) echoesQuery(c Cause) bool {
	return c.Input == pathHeader && r.anyCause(func(other Cause) bool { return other.inputKind() == "parameter" })
}

// isProbeSignature reports whether a signature says that a request looks for a well-known weak spot.
func isProbeSignature(f logs.Finding) bool {
	return f.AttackType == "ATTACK_TYPE_PREDICTABLE_RESOURCE_LOCATION" || f.AttackType == "ATTACK_TYPE_VULNERABILITY_SCAN"
}

func (r *request) holdsExploit() bool { return r.content == exploitContent }

// inputs returns those in which the request trips, each once.
func (r *request) inputs() []logs.Text {
	var inputs []logs.Text
	for _, h := range r.hits {
		if !slices.Contains(inputs, h.Input) {
			inputs = append(inputs, h.Input)
		}
	}
	return inputs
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
	isRejected := slices.Contains([]int{400, 405, 501}, r.Status) || (r.Status == 403 && !r.sendsData())
	switch {
	case isFrontPage(r.RawPath()) && !inForm && !r.postsData() && (wasBlocked || isSuccess(r.Status) || isRedirect):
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
// it down. A 401 does so only for a form: otherwise it just asks the client to sign in.
func (r *request) failedAtOrigin() bool {
	isError := r.Status >= 400 && (r.Status != 401 || r.anyCause(Cause.inForm))
	return r.result == inconclusive && r.Outcome != logs.Blocked && isError
}

func (r *request) wasServed() bool { return r.result == served }

// gotNotFound reports whether the origin itself answered 404.
func (r *request) gotNotFound() bool { return r.Status == 404 && r.Outcome != logs.Blocked }

// asksForOrdinaryPage reports whether nothing about the path is a scanner's.
func (r *request) asksForOrdinaryPage() bool {
	return !r.looksLikeProbe && !isScannersPath(r.RawPath())
}

// mayBeAGuess reports whether scanners try the path, or a signature says so and the page is not seen to be there.
func (r *request) mayBeAGuess() bool {
	return r.hasScannersPath || (r.looksLikeProbe && !r.wasServed())
}

// locksClientOut reports whether the request was blocked on an ordinary page, for something
// that its client sends with every request.
func (r *request) locksClientOut() bool {
	isHarmless := r.asksForOrdinaryPage() && !r.holdsExploit() && !r.Bot.Malicious()
	return r.Outcome == logs.Blocked && r.result != frontPageOnly && r.anyCause(Cause.SentEverywhere) && isHarmless
}

// fetchesContent reports whether the request does more than ask if a page is there, or where the pages are.
func (r *request) fetchesContent() bool {
	return r.looksLikeProbe || r.sendsData() || (r.Method != "HEAD" && !isFrontPage(r.RawPath())) //nolint:usestdlibvars // analyses may not import net/http
}

// sendsData reports whether the request does more than read.
func (r *request) sendsData() bool { return r.Method != "GET" && r.Method != "HEAD" } //nolint:usestdlibvars // analyses may not import net/http

// postsData reports whether the request has a body for the origin, as a call of an API at the root has.
func (r *request) postsData() bool { return r.Method == "POST" } //nolint:usestdlibvars // analyses may not import net/http

// rating is the firewall's own, from 0 to 5. XC's newer events give a risk instead.
func (r *request) rating() int {
	switch {
	case strings.EqualFold(r.Risk, "high"):
		return highestRating
	case strings.EqualFold(r.Risk, "medium") && r.Rating == 0:
		return highRating
	}
	return max(0, min(r.Rating, highestRating))
}

func isSuccess(status int) bool { return status/100 == 2 || status == 304 }

// browserEngine matches the user agents of browsers, and of whatever passes itself off as one.
var browserEngine = regexp.MustCompile(`^Mozilla/.*(AppleWebKit|Gecko|Trident|Firefox|Chrome|Safari)`)

func isBrowser(userAgent string) bool {
	return browserEngine.MatchString(userAgent) && !strings.Contains(userAgent, "compatible;")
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

// whatWasSent returns the value that XC quotes for a cause. If it quotes none, that is the path
// where the path is the input, and otherwise "".
func (r *request) whatWasSent(cause Cause) string {
	if cause.inURL() {
		return cmp.Or(r.valueOf(cause), r.RawPath())
	}
	return r.valueOf(cause)
}
