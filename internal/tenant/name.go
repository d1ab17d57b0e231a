package tenant

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// siteKinds are the kinds of load balancer, in the order in which they are searched. If an
// HTTP one has the very name or domain that a person gave, that is the one meant.
var siteKinds = []catalog.Kind{catalog.HTTPLoadBalancer, catalog.CDNLoadBalancer}

// A siteName is how a person names one load balancer.
type siteName struct {
	// namespace is empty for any that is allowed.
	namespace string
	// kinds are those that it may be of.
	kinds []catalog.Kind
	// name is empty if the text can only be a hostname, and host if it can only be a name.
	// Inside a company, a hostname may have no dot.
	name, host string
}

var cdnName = regexp.MustCompile(`^(?:[^/.:]+/)?` + object.CDNPrefix + `[a-z][^/.:]*$`)

// parseSiteName reads a name, namespace/name and cdn:name as results write them, a virtual
// host's name as logs write it, a hostname or a URL.
func parseSiteName(namespace, text string) (siteName, error) {
	text = strings.ToLower(text)
	if cdnName.MatchString(text) {
		namespace, text = CutNamespace(namespace, text)
		onlyCDN := []catalog.Kind{catalog.CDNLoadBalancer}
		return siteName{namespace: namespace, kinds: onlyCDN, name: strings.TrimPrefix(text, object.CDNPrefix)}, nil
	}
	if !strings.ContainsAny(text, ".:") {
		namespace, text = CutNamespace(namespace, text)
	}
	name := strings.TrimPrefix(text, waap.VirtualHostPrefix)
	if name != "" && !strings.ContainsAny(name, ".:/") {
		return siteName{namespace: namespace, kinds: siteKinds, name: name, host: text}, nil
	}
	host, err := hostname(text)
	return siteName{namespace: namespace, kinds: siteKinds, host: host}, err
}

// CutNamespace splits namespace/name, unless that contradicts the namespace that was given.
func CutNamespace(namespace, text string) (string, string) {
	prefix, name, ok := strings.Cut(text, "/")
	if ok && (namespace == "" || namespace == prefix) {
		return prefix, name
	}
	return namespace, text
}

// hostname returns the host of a URL, or the hostname that text is.
func hostname(text string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	// Only the host matters, and the rest of an attacker's URL seldom parses.
	scheme, rest, _ := strings.Cut(text, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil || u.Hostname() == "" {
		return "", errNotASiteName
	}
	host, err := idna.ToASCII(waap.Hostname(u.Hostname()))
	if err != nil {
		return "", errNotASiteName
	}
	return host, nil
}

var errNotASiteName = fault.Invalid("load_balancer is not a name, a hostname or a URL").Then("see list_objects for kind http_loadbalancer")

// fit says how well a load balancer answers to the name, and is 0 if it does not. Its own
// name fits better than any domain.
func (n siteName) fit(lb object.Ref, domains []string) int {
	switch {
	case n.namespace != "" && n.namespace != lb.Namespace, !slices.Contains(n.kinds, lb.Kind):
		return 0
	case n.name == lb.Name:
		return waap.ExactFit + 1
	case n.host == "":
		return 0
	}
	return waap.DomainFit(domains, n.host)
}

// describe completes "there is no load balancer".
func (n siteName) describe() string {
	if n.name != "" {
		return "named " + n.name
	}
	return "that serves " + n.host
}
