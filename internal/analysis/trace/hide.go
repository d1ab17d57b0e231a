package trace

import (
	"regexp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// Anyone may make a plan, and its impact says how many logged requests its rules match. A rule
// for "/reset/a*", then for "/reset/a3*", would read a token off those numbers. So a request
// that is decided under a plan has its masked parts hidden from the rules.

var (
	// leadingWord and extension are the parts of a file's name that a filter may ask for too.
	leadingWord  = regexp.MustCompile(`^[a-z]{4,12}[._-]`)
	extension    = regexp.MustCompile(`[.][a-z]{2,4}2?$`)
	encodedSlash = regexp.MustCompile(`(?i)%2f`)
)

// HideTokens returns the request with [waap.Hidden] in place of each token of its path. A token
// is a segment that results mask, such as the secret in a password reset link.
func HideTokens(r waap.Request) waap.Request {
	path := strings.ReplaceAll(r.Path, "?", "%3F") // a logged path has no query, so "?" is an ordinary character
	shown := strings.Split(sanitize.Path(path), "/")
	segments := strings.Split(r.Path, "/")
	for i, segment := range segments {
		name, _, masked := strings.Cut(shown[i], secret.Mask)
		if !masked {
			continue
		}
		// A rule that sees the decoded path sees these slashes.
		hidden := waap.Hidden + strings.Repeat("%2F"+waap.Hidden, len(encodedSlash.FindAllString(segment, -1)))
		if name == "" && !strings.ContainsAny(segment, "@%=") {
			segments[i] = leadingWord.FindString(segment) + hidden + extension.FindString(segment)
		} else {
			segments[i] = name + hidden
		}
	}
	r.Path = strings.Join(segments, "/")
	return r
}

// HideValues returns the request with [waap.Hidden] in place of the values of its parameters
// and headers. It keeps the host, and a user agent of which nothing is masked.
func HideValues(r waap.Request) waap.Request {
	parameters := strings.Split(r.Query, "&")
	for i, parameter := range parameters {
		name, _, hasValue := strings.Cut(parameter, "=")
		if hasValue {
			parameters[i] = name + "=" + waap.Hidden
		}
	}
	r.Query = strings.Join(parameters, "&")

	headers := make(map[string][]string, len(r.Headers))
	for name, values := range r.Headers {
		text := strings.Join(values, " ")
		shown := name == "user-agent" && sanitize.Prose(text, sanitize.MaxText) == text
		switch {
		case shown, name == "host", name == ":authority":
			headers[name] = values
		case name == "cookie":
			r.Complete &^= waap.FactHeaders // its cookies are unknown, and not absent
		default:
			headers[name] = []string{waap.Hidden}
		}
	}
	r.Headers = headers
	return r
}
