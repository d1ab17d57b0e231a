package tenant

import (
	"math"
	"net/url"
	"strings"

	"golang.org/x/net/idna"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A siteName is how a person names one load balancer.
type siteName struct {
	// namespace is empty for any that is allowed.
	namespace string
	// name is empty if the text can only be a hostname.
	name string
	// host is always set, because inside a company a hostname may have no dot.
	host string
}

// parseSiteName reads a name, namespace/name as results write it, a virtual host's name as
// logs write it, a hostname or a URL.
func parseSiteName(namespace, text string) (siteName, error) {
	text = strings.ToLower(text)
	if !strings.ContainsAny(text, ".:") {
		namespace, text = cutNamespace(namespace, text)
	}
	if !strings.ContainsAny(text, ".:/") {
		name := strings.TrimPrefix(text, waap.VirtualHostPrefix)
		if name != "" {
			return siteName{namespace: namespace, name: name, host: text}, nil
		}
	}
	host, err := hostname(text)
	return siteName{namespace: namespace, host: host}, err
}

// cutNamespace splits namespace/name, unless that contradicts the namespace that was given.
func cutNamespace(namespace, text string) (string, string) {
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
	case n.namespace != "" && n.namespace != lb.Namespace:
		return 0
	case n.name == lb.Name:
		return math.MaxInt
	}
	return waap.Fit(domains, n.host)
}

// describe completes "there is no load balancer".
func (n siteName) describe() string {
	if n.name != "" {
		return "named " + n.name
	}
	return "that serves " + n.host
}

// A bestFit keeps the load balancers that fit best, of those that it is offered.
type bestFit struct {
	fit   int
	found []xc.Object
}

func (b *bestFit) offer(lb xc.Object, fit int) {
	switch {
	case fit > b.fit:
		b.fit = fit
		b.found = []xc.Object{lb}
	case fit == b.fit && fit > 0:
		b.found = append(b.found, lb)
	}
}
