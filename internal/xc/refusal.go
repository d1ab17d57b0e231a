package xc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	maxRefusalBytes = 64 << 10
	maxCause        = 400
)

// A Refusal is a reply other than 200. It is the cause of the error that reports it.
type Refusal struct {
	Status int
	// Message is XC's reason, made readable and safe to show.
	Message    string
	retryAfter time.Duration
	// html is the mark of a proxy or the console, and not of the API.
	html bool
}

func (r *Refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("XC answered %d %s", r.Status, r.Message))
}

// Final reports whether the refusal of a write shows that XC did not perform it.
func (r *Refusal) Final() bool {
	return r.Status >= http.StatusBadRequest && r.Status < http.StatusInternalServerError && r.Status != http.StatusRequestTimeout
}

// Overtaken reports whether a write was refused because its object had been
// changed, deleted or created since it was read.
func (r *Refusal) Overtaken() bool {
	return !r.html && slices.Contains([]int{http.StatusConflict, http.StatusPreconditionFailed, http.StatusNotFound}, r.Status)
}

func (r *Refusal) transient() bool {
	return r.Status == http.StatusTooManyRequests || r.Status == http.StatusServiceUnavailable
}

var (
	// sentence finds the text inside a detail that is really a protobuf message.
	sentence = regexp.MustCompile(`[A-Z][ -~]{15,}`)
	// serverClock ends such a detail, after one length byte.
	serverClock = regexp.MustCompile(`.?\d{4}-\d\d-\d\d \d\d:.*`)
)

func newRefusal(resp *http.Response, body []byte, token secret.Token) *Refusal {
	var status struct {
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
	message := hide(status.Message)
	for _, d := range status.Details {
		if detail := serverClock.ReplaceAllString(sentence.FindString(hide(cmp.Or(d.Details, d.Value))), ""); detail != "" {
			message += "; " + detail
		}
	}
	if message != "" {
		message = "(" + sanitize.Text(message, maxCause) + ")"
	}
	return &Refusal{Status: resp.StatusCode, Message: message, retryAfter: retryAfter(resp.Header), html: looksLikeHTML(body)}
}

func (r *Refusal) explain(req request) error {
	code, next := fault.UpstreamError, "check the arguments"
	switch {
	case r.Status == http.StatusNotFound && (r.html || req.op == catalog.Whoami):
		// The API was not reached, so nothing is known about what exists.
		next = "check F5XC_TENANT, F5XC_API_URL and any proxy"
	case r.Status == http.StatusNotFound:
		return fault.New(fault.NotFound, "%s does not exist", req.about).
			Then("check the spelling with list_objects or list_namespaces").Because(r)
	case r.Status == http.StatusUnauthorized:
		code, next = fault.Unauthenticated, "the API token may have expired; create a new one in the XC console"
	case r.Status == http.StatusForbidden:
		code, next = fault.UpstreamForbidden, "your XC role does not allow this, or the tenant lacks the add-on"
	case r.Status == http.StatusConflict:
		code, next = fault.Conflict, "read the object again"
	case r.Status == http.StatusTooManyRequests:
		code, next = fault.UpstreamRateLimited, "wait a minute before trying again"
	case r.Status == http.StatusGatewayTimeout:
		code, next = fault.UpstreamTimeout, "try again, or ask for less"
	case r.Status >= http.StatusInternalServerError:
		next = "try again later"
	case r.Status < http.StatusBadRequest:
		next = "redirects are not followed, so check F5XC_TENANT and F5XC_API_URL"
	}
	return fault.New(code, "%v for %s", r, req.about).Then("%s", next).Because(r)
}

func looksLikeHTML(body []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) }
