package waap

import (
	"cmp"
	"slices"
	"strings"
)

// UsualPort returns that of http or https, and otherwise 0.
func UsualPort(scheme string) int { return map[string]int{"http": 80, "https": 443}[scheme] }

// Serves returns the listener's scheme and its ports, or ranges of them. Both are empty
// if the spec does not say.
func (l Listener) Serves() (scheme string, ports []string) {
	var own PortChoice
	if tls, _ := l.TLS(); tls != nil {
		scheme, own = "https", tls.PortChoice
	} else if l.Plain != nil {
		scheme, own = "http", *l.Plain
	} else {
		return "", nil
	}
	own = cmp.Or(own, PortChoice{Number: UsualPort(scheme)})
	if len(l.Advertised.Where) == 0 {
		return scheme, own.ranges()
	}
	for _, place := range l.Advertised.Where {
		ports = append(ports, cmp.Or(place, own).ranges()...)
	}
	return scheme, slices.Compact(ports)
}

// Origin returns the start of a URL by which a host is reached at this listener.
func (l Listener) Origin(host string) string {
	scheme, ports := l.Serves()
	if scheme = cmp.Or(scheme, "http"); !l.Takes(Request{Port: UsualPort(scheme)}) {
		first, _, _ := strings.Cut(strings.TrimSpace(ports[0]), "-")
		host += ":" + first
	}
	return scheme + "://" + host
}

// Takes reports whether the listener may serve a request's scheme and port, if it has them.
func (l Listener) Takes(r Request) bool {
	scheme, ports := l.Serves()
	if scheme == "" {
		return true
	}
	return cmp.Or(r.Scheme, scheme) == scheme && (r.Port == 0 || Ports{Ranges: ports}.include(r.Port) != no)
}

// Redirects reports whether the listener answers a request only by sending it to https.
func (l Listener) Redirects(r Request) bool {
	tls, _ := l.TLS()
	return tls != nil && tls.Redirect && r.Scheme != "https" && r.Port == UsualPort("http")
}

// A Front is the part of a load balancer that decides which requests arrive there.
type Front struct {
	Domains []string `json:"domains"`
	Listener
	Disabled bool `json:"-"`
}

// Fit is greatest for the load balancer that gets a request, and 0 for one with other domains.
// One that is not listening for it comes after any that is, however well its domain fits.
func (f Front) Fit(r Request) int {
	const listening = 1 << 20
	fit := Fit(f.Domains, r.Domain)
	if fit > 0 && !f.Disabled && f.NotAdvertised == nil && (f.Takes(r) || f.Redirects(r)) {
		fit += listening
	}
	return fit
}
