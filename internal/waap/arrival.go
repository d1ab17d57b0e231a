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
		ports = append(ports, cmp.Or(place.PortChoice, own).ranges()...)
	}
	return scheme, slices.Compact(ports)
}

// Origin returns the start of a URL by which a host is reached at this listener.
func (l Listener) Origin(host string) string {
	scheme, ports := l.Serves()
	if scheme = cmp.Or(scheme, "http"); !l.Takes(Request{Port: UsualPort(scheme)}) {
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

// fit is 0 for a load balancer with other domains. One that is listening for the request
// comes before any that is not, however well its domain fits.
func (f Front) fit(r Request) (fit int, listening bool) {
	const tier = 1 << 20
	fit = Fit(f.Domains, r.Domain)
	if fit == 0 || f.Disabled || f.NotAdvertised != nil || (!f.Takes(r) && !f.Redirects(r)) {
		return fit, false
	}
	// A URL with neither scheme nor port means a usual one, if any listener has that.
	if scheme, _ := f.Serves(); r.Port != 0 || f.Takes(Request{Port: UsualPort(scheme)}) {
		fit += tier
	}
	return fit + tier, true
}

func (f Front) public() bool {
	return len(f.Advertised.Where) == 0 || slices.ContainsFunc(f.Advertised.Where, func(p Advertisement) bool { return p.Public != nil })
}

// Receivers returns those of the load balancers that a request may arrive at: the best
// on the internet and the best on the tenant's own networks, since it does not say where it
// is sent from. If none is listening for it, they are those whose domain fits best.
func Receivers[T any](all []T, frontOf func(T) Front, r Request) (receivers []T) {
	type network struct{ listening, public bool }
	fits, networks, best := make([]int, len(all)), make([]network, len(all)), map[network]int{}
	anyListening := false
	for i, lb := range all {
		f := frontOf(lb)
		fit, listening := f.fit(r)
		fits[i], networks[i], anyListening = fit, network{listening, listening && f.public()}, anyListening || listening
		best[networks[i]] = max(best[networks[i]], fit)
	}
	for i, n := range networks {
		if fits[i] > 0 && fits[i] == best[n] && n.listening == anyListening {
			receivers = append(receivers, all[i])
		}
	}
	return receivers
}
