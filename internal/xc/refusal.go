package xc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	maxRefusalBytes = 64 << 10
	maxMessageBytes = 400
	// longestRetryAfter keeps one absurd header from shutting a user out until a restart.
	longestRetryAfter = time.Hour
)

// A Refusal is a reply other than 200, or one that says a quota is full. It is the cause of the error that reports it.
type Refusal struct {
	Status int
	// Message is XC's reason, made readable and safe to show.
	Message string
	// Wait is the reply's Retry-After, or 0.
	Wait time.Duration
	// quotaFull says that the tenant may have no more of something. Waiting does not help.
	quotaFull bool
	// html says that the body was a web page, so it came from a proxy or the console and not from the API.
	html bool
}

func (r *Refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("XC answered %d %s", r.Status, r.Message))
}

// Final reports whether the refusal of a write shows that XC did not perform it.
func (r *Refusal) Final() bool {
	clientError := r.Status >= http.StatusBadRequest && r.Status < http.StatusInternalServerError
	return r.quotaFull || (clientError && r.Status != http.StatusRequestTimeout)
}

// VersionConflict reports whether a write was refused because its object had been
// changed, deleted or created since it was read.
func (r *Refusal) VersionConflict() bool {
	return !r.html && slices.Contains([]int{http.StatusConflict, http.StatusPreconditionFailed, http.StatusNotFound}, r.Status)
}

// RateLimited reports whether the request was over a limit on its rate. It had no effect, and can be sent again.
func (r *Refusal) RateLimited() bool {
	return r.Status == http.StatusTooManyRequests && !r.quotaFull
}

// transient reports whether waiting may help.
func (r *Refusal) transient() bool {
	busy := slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable}, r.Status)
	return busy && !r.quotaFull
}

// resourceExhausted is the gRPC code of a full quota of objects, and of a rate limit too.
const resourceExhausted = 8

var (
	// sentence finds the text in a body that is not JSON.
	sentence = regexp.MustCompile(`[A-Z][ -~]{15,}`)
	// printable finds the strings of a protobuf message that was sent as text.
	printable = regexp.MustCompile(`[^\pC\x{FFFD}]+`)
	// serverClock matches the timestamp at the end of such a message, and the length byte before it.
	serverClock = regexp.MustCompile(`.?\d{4}-\d\d-\d\d \d\d:[\d:.]+ \+0000 UTC.*`)
	aboutRate   = regexp.MustCompile(`(?i)\brate[ -]limit(s|ed|ing)?\b|too many requests`)
	aboutQuota  = regexp.MustCompile(`(?i)quota|exhausted limit`)
)

func newRefusal(resp *http.Response, body []byte, token secret.Token, op catalog.Op) *Refusal {
	var status struct {
		Code    int
		Message string
		Details []struct{ Details, Value string }
	}
	// An echoed token is masked before any cutting, which could leave half of it.
	hide := strings.NewReplacer(token.Reveal(), secret.Mask).Replace
	switch {
	case json.Unmarshal(body, &status) == nil || status.Message != "":
	case looksLikeHTML(body):
		status.Message = "an HTML page"
	default:
		status.Message = sentence.FindString(hide(string(body)))
	}
	//guard:echoed-token hide(status.Message) => status.Message
	parts := []string{hide(status.Message)}
	for _, d := range status.Details {
		if detail := cmp.Or(hide(d.Details), protobufText(d.Value, hide)); detail != "" {
			parts = append(parts, detail)
		}
	}
	message := strings.Join(parts, "; ")
	r := &Refusal{Status: resp.StatusCode, Wait: retryAfter(resp.Header), html: looksLikeHTML(body)}
	if op.Writes() && status.Code == resourceExhausted {
		r.quotaFull = r.meansFullQuota(message)
	}
	if message != "" {
		r.Message = "(" + sanitize.Prose(message, maxMessageBytes) + ")"
	}
	return r
}

// meansFullQuota tells a full quota from a rate limit, in a reply to a write that has the code
// [resourceExhausted]. In doubt a 429 is a rate limit, since waiting loses nothing.
func (r *Refusal) meansFullQuota(message string) bool {
	if r.Status >= http.StatusInternalServerError || r.Wait > 0 || aboutRate.MatchString(message) {
		return false
	}
	return r.Status != http.StatusTooManyRequests || aboutQuota.MatchString(message)
}

// retryAfter reads the header of that name, which has seconds or a date.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	seconds, _ := strconv.ParseUint(value, 10, 16) // too large a number gives the largest
	asked := time.Duration(seconds) * time.Second
	if at, err := http.ParseTime(value); err == nil {
		asked = time.Until(at)
	}
	return min(max(asked, 0), longestRetryAfter)
}

// protobufText returns the longest string in a protobuf message. The byte before a
// string is its length, which from 32 to 126 looks like a part of it.
func protobufText(message string, hide func(string) string) string {
	var longest string
	for _, run := range printable.FindAllString(message, -1) {
		hasLength := int(run[0]) == len(serverClock.ReplaceAllString(run[1:], ""))
		text := serverClock.ReplaceAllString(hide(run), "")
		if hasLength && strings.HasPrefix(text, run[:1]) {
			text = text[1:]
		} else {
			text = strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && r != '[' })
		}
		if len(text) > len(longest) {
			longest = text
		}
	}
	return longest
}

// explain returns the error that reports the refusal of req, with its code and advice.
func (r *Refusal) explain(req request) error {
	code := fault.UpstreamError
	next := "check the arguments"
	switch {
	case r.quotaFull:
		return fault.New(fault.UpstreamQuotaFull, "%s", strings.TrimSpace("the tenant's quota has no room for "+req.about+" "+r.Message)).
			Then("waiting does not help: delete what is unused in the XC console, or ask F5 to raise the quota").Because(r)
	case r.Status == http.StatusNotFound && (r.html || req.op == catalog.Whoami):
		// The API was not reached, so nothing is known about what exists.
		next = "check F5XC_TENANT, F5XC_API_URL and any proxy"
	case r.Status == http.StatusNotFound:
		return fault.New(fault.NotFound, "%s does not exist", req.about).
			Then("check the spelling with list_objects or list_namespaces").Because(r)
	case r.Status == http.StatusUnauthorized:
		code = fault.Unauthenticated
		next = "the API token may have expired; create a new one in the XC console"
	case r.Status == http.StatusForbidden:
		code = fault.UpstreamForbidden
		next = "your XC role does not allow this, or the tenant lacks the add-on"
	case r.Status == http.StatusConflict:
		code = fault.Conflict
		next = "read the object again"
	case r.Status == http.StatusTooManyRequests:
		code = fault.UpstreamRateLimited
		next = r.retryAdvice()
	case r.Status == http.StatusGatewayTimeout:
		code = fault.UpstreamTimeout
		next = "try again, or ask for less"
	case r.Status == http.StatusServiceUnavailable && r.Wait > 0:
		next = r.retryAdvice()
	case r.Status >= http.StatusInternalServerError:
		next = "try again later"
	case r.Status < http.StatusBadRequest:
		next = "redirects are not followed, so check F5XC_TENANT and F5XC_API_URL"
	}
	return fault.New(code, "%v for %s", r, req.about).Then("%s", next).Because(r)
}

func (r *Refusal) retryAdvice() string {
	if r.Wait <= 0 {
		return "wait a minute before trying again"
	}
	return fmt.Sprintf("wait %.0f s, as XC asks, before trying again", math.Ceil(r.Wait.Seconds()))
}

func looksLikeHTML(body []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) }
