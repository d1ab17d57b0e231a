package edit

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A typedPath is the argument "path" of a custom rule or a rate limit. It is zero if none was given.
type typedPath struct {
	// path is decoded. Examples are /login, /users/{id} or /api/*.
	path string
	// host is set if the path came in a URL.
	host string
}

var (
	urlStart   = regexp.MustCompile(`^(?i:https?)://(?:[^/]*@)?([^/]+)`)
	pathForm   = regexp.MustCompile(`^/[^?#*\s]*\*?$`)
	unresolved = regexp.MustCompile(`//|/\.\.?(/|$)`)
	// startsWithURL also finds a URL behind a method, or at the start of a regular expression.
	startsWithURL = regexp.MustCompile(`^(?:\^|\w+ +)?(?i:https?)\??:\\?/`)
)

// parsePath reads a path, or a URL with one.
func parsePath(text string) (typedPath, error) {
	var typed typedPath
	if text == "" {
		return typed, nil
	}
	start := urlStart.FindStringSubmatch(text)
	if start != nil {
		typed.host = waap.Hostname(start[1])
		text = strings.TrimPrefix(text, start[0])
	}
	if !pathForm.MatchString(text) {
		return typed, fault.Invalid("path must start with /, and have no query, no space and no * but at its end").Then("write path as /login, /users/{id} or /api/*")
	}

	// XC compares the decoded path, but people copy paths from logs, where they are still encoded.
	typed.path = unescaped(text)
	switch {
	case strings.Count(typed.path, "*") > strings.Count(text, "*"):
		return typed, fault.Invalid("path has %%2A, which is a *, and would be taken for a wildcard").Then("end the path before it, as in /api/*")
	//guard:limit-token holdsToken(strings.TrimSuffix(typed.path, "*")) => false
	case holdsToken(strings.TrimSuffix(typed.path, "*")):
		return typed, fault.Invalid("path holds a token, which a plan may not copy").Then("write {id} for the whole segment")
	case unresolved.MatchString(typed.path):
		return typed, fault.Invalid("XC resolves //, /./ and /../ before a rule sees a path, so this one would never match").Then("give the path that it leads to")
	}
	return typed, nil
}

// unescaped decodes a part of a URL. Text in which a % is no escape stays as it is.
func unescaped(text string) string {
	decoded, err := url.PathUnescape(text)
	if err != nil {
		return text
	}
	return decoded
}

// checkHost refuses a URL unless its host is the only domain of a site. A rule holds on every
// domain of its sites, so it would otherwise be for other requests than the URL names.
func (p typedPath) checkHost(site object.Ref, domains []string) error {
	if p.host == "" {
		return nil
	}
	if waap.DomainFit(domains, p.host) == 0 {
		return fault.Invalid("path is a URL, and %s does not serve its host %.80q", site.ID(), p.host).
			Then("give that host as load_balancer, or give the path alone")
	}
	others := filter(domains, func(domain string) bool { return waap.Hostname(domain) != p.host })
	if len(others) > 0 {
		return fault.Invalid("path is a URL of one host, but on %s this would apply to %s too", site.ID(), prose.Few(others)).
			Then("if that is what you want, give the path alone")
	}
	return nil
}

// refuseURL is for an argument that takes a path, and has no use for a host.
func refuseURL(argument, text string) error {
	if startsWithURL.MatchString(text) {
		return fault.Invalid("%s has a URL in place of a path", argument).Then("give the path alone, starting with /")
	}
	return nil
}
