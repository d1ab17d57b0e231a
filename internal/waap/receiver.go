package waap

import (
	"cmp"
	"slices"
	"strings"
)

// UsualPort returns the default port of http or https, and 0 for any other scheme.
func UsualPort(scheme string) int { return map[string]int{"http": 80, "https": 443}[scheme] }

// Serves returns the listener's scheme and its ports, or ranges of them. Both are empty
// if the spec does not say.
func (l Listener) Serves() (scheme string, ports []string) {
	var listenerPort PortChoice
	if tls, _ := l.TLS(); tls != nil {
		scheme = "https"
		listenerPort = tls.PortChoice
	} else if l.Plain != nil {
		scheme = "http"
		listenerPort = *l.Plain
	} else {
		return "", nil
	}
	listenerPort = cmp.Or(listenerPort, PortChoice{Number: UsualPort(scheme)})
	if len(l.Advertised.Where) == 0 {
		return scheme, listenerPort.ranges()
	}
	for _, place := range l.Advertised.Where {
		ports = append(ports, cmp.Or(place.PortChoice, listenerPort).ranges()...)
	}
	return scheme, slices.Compact(ports)
}

// BaseURL returns the start of a URL by which a host is reached at this listener.
func (l Listener) BaseURL(host string) string {
	scheme, ports := l.Serves()
	scheme = cmp.Or(scheme, "http")
	if !l.Takes(Request{Port: UsualPort(scheme)}) {
		first, _, _ := strings.Cut(ports[0], "-")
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
	if r.Scheme != "" && r.Scheme != scheme {
		return false
	}
	return r.Port == 0 || Ports{Ranges: ports}.include(r.Port) != no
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

// listensFor reports whether the load balancer is up, and takes the request's scheme and port.
func (f Front) listensFor(r Request) bool {
	return !f.Disabled && f.NotAdvertised == nil && (f.Takes(r) || f.Redirects(r))
}

// isPublic reports whether the load balancer is advertised on the internet.
func (f Front) isPublic() bool {
	onInternet := func(p Advertisement) bool { return p.Public != nil }
	return len(f.Advertised.Where) == 0 || slices.ContainsFunc(f.Advertised.Where, onInternet)
}

// A claim is how strongly a load balancer claims a request.
type claim struct {
	// fit is the [DomainFit] of its domains.
	fit       int
	listening bool
	// public and expectedPort are false unless it is listening. expectedPort says that the
	// request has a port, or that the listener has the usual one, which a URL without one means.
	public, expectedPort bool
}

func (f Front) claimOn(r Request) claim {
	c := claim{fit: DomainFit(f.Domains, r.Domain)}
	if c.fit == 0 || !f.listensFor(r) {
		return c
	}
	scheme, _ := f.Serves()
	c.listening = true
	c.public = f.isPublic()
	c.expectedPort = r.Port != 0 || f.Takes(Request{Port: UsualPort(scheme)})
	return c
}

// beats reports whether a request goes to c's load balancer rather than to other's. One on
// the internet and one on the tenant's own networks do not compete, since a request does
// not say where it is sent from.
func (c claim) beats(other claim) bool {
	switch {
	case c.listening != other.listening:
		return c.listening
	case c.public != other.public:
		return false
	case c.expectedPort != other.expectedPort:
		return c.expectedPort
	}
	return c.fit > other.fit
}

// Receivers returns those of the load balancers that a request may arrive at: the best
// on the internet and the best on the tenant's own networks. If none is listening for it,
// they are those whose domain fits best.
func Receivers[T any](all []T, frontOf func(T) Front, r Request) (receivers []T) {
	claims := make([]claim, len(all))
	for i, lb := range all {
		claims[i] = frontOf(lb).claimOn(r)
	}
	for i, own := range claims {
		beaten := slices.ContainsFunc(claims, func(other claim) bool { return other.beats(own) })
		if own.fit > 0 && !beaten {
			receivers = append(receivers, all[i])
		}
	}
	return receivers
}
