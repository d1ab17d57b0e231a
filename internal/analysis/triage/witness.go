package triage

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A request is a firewall's event, with what is judged of it. Its values are the
// visitor's own, and must reach no result.
type request struct {
	*logs.Event
	count int
	trips []trip
	// exploit says that what tripped the firewall looks like one.
	exploit bool
	// attack is the evidence that it is one.
	attack string
}

// newRequest remembers in exploits which values look like one, since floods repeat theirs.
func newRequest(e *logs.Event, count int, exploits map[string]bool) *request {
	r := &request{Event: e, count: count, trips: tripsOf(*e), exploit: asksForWellKnownFile(*e)}
	for _, t := range r.trips {
		if _, seen := exploits[t.value]; !seen {
			exploits[t.value] = exploitText.MatchString(t.value)
		}
		r.exploit = r.exploit || exploits[t.value]
	}
	return r
}

func (r *request) ratedCertain() bool {
	return r.Rating >= certainRating || strings.EqualFold(r.Risk, "high")
}

func (r *request) rated() string {
	if r.Rating < probableRating {
		return "XC rates its risk high"
	}
	return fmt.Sprintf("the WAF rates it %d of 5", r.Rating)
}

// notFound is known only of a request that reached the origin.
func (r *request) notFound() bool { return r.Status == 404 && r.Outcome != logs.Blocked }

// blatant requests have a mark that customers' seldom have. suspect ones may only be rated 4.
func (r *request) blatant() bool { return r.exploit || r.ratedCertain() || r.notFound() }
func (r *request) suspect() bool { return r.blatant() || r.Rating >= probableRating }

// A clientKey is an address on one site, so that a ruling does not turn on which other
// sites were asked about.
type clientKey struct{ namespace, loadBalancer, ip string }

func (r *request) clientKey() clientKey { return clientKey{r.Namespace, r.LoadBalancer, r.IP} }

// A client is what one address did on one site.
type client struct {
	evidence.Standing
	// exploits is how many of its requests look like one.
	requests, exploits int
	first, last        time.Time
	inputs, values     set

	// The rest is of its suspect requests that use no shared feature: how many, and how
	// many of them are blatant; their different sets of detections; and where they aimed.
	suspects, blatant   int
	techniques, targets set

	// attackAgents has the user agents of its attacks.
	attackAgents set
}

func newClient(s evidence.Standing) *client {
	return &client{Standing: s, inputs: set{}, values: set{}, techniques: set{}, targets: set{}, attackAgents: set{}}
}

func (c *client) note(r *request) {
	c.requests += r.count
	if r.exploit {
		c.exploits += r.count
	}
	c.first, c.last = Widen(c.first, c.last, r.Time)
	c.inputs[r.trips[0].input()] = true
	if value := r.trips[0].value; value != "" {
		c.values[value] = true
	}
}

func (c *client) noteProbe(r *request) {
	if !r.suspect() {
		return
	}
	c.suspects += r.count
	if r.blatant() {
		c.blatant += r.count
	}
	c.techniques[strings.Join(prose.Each(r.trips, func(t trip) string { return t.Detection }), ",")] = true
	c.targets[r.trips[0].input()] = true
}

// stranger reports whether the client is known to have had nothing served.
func (c *client) stranger() bool { return c.Known && c.Served == 0 }

// scans returns the evidence that the client is a scanner, or "".
func (c *client) scans() string {
	mostlyBlatant, allOver := 2*c.blatant > c.suspects, c.stranger() && len(c.targets) >= many
	mayBePartner := c.isRegular() && len(c.targets) == 1
	if len(c.techniques) < several || (!mostlyBlatant && !allOver) || mayBePartner {
		return ""
	}
	return fmt.Sprintf("this client tripped %d different sets of detections", len(c.techniques))
}

// keepsToOneInput reports whether the client trips again and again, always in one input.
func (c *client) keepsToOneInput() bool { return c.requests > several && len(c.inputs) == 1 }

// isRegular reports whether the client has sent many different values to a few inputs
// for over a day, mostly harmless to look at, as a partner's system or an office does.
func (c *client) isRegular() bool {
	return len(c.values) > several && len(c.inputs) <= several && c.last.Sub(c.first) >= logs.Day && 2*c.exploits < c.requests
}

// implicates returns why the client's attacks make another of its requests one, or "".
// An address that is served too may be shared by many people.
func (c *client) implicates(r *request) string {
	sameProgram := c.attackAgents[r.UserAgent] && c.scans() != "" && !c.Carries
	if len(c.attackAgents) == 0 || (!c.stranger() && !sameProgram) || c.isRegular() {
		return ""
	}
	return "the same client sent other requests that are attacks"
}

// A crowd is the clients that have something in common. A nil one is empty.
type crowd struct {
	clients, values  set
	systems, subnets set
	// strangers and wereServed count those of the clients whose standing is known.
	strangers, wereServed int
	// misrated are the served clients that sent something harmless to look at, which the WAF was sure of.
	misrated set
	// exploiters sent the text of an exploit, and servedExploiters counts those that were served.
	exploiters       set
	servedExploiters int
}

func join[K comparable](crowds map[K]*crowd, key K, r *request, value string, c *client) {
	if crowds[key] == nil {
		crowds[key] = &crowd{clients: set{}, values: set{}, systems: set{}, subnets: set{}, misrated: set{}, exploiters: set{}}
	}
	all := crowds[key]
	if value != "" {
		all.values[value] = true
	}
	if c.Served > 0 && r.ratedCertain() && !r.exploit {
		all.misrated[r.IP] = true
	}
	if r.exploit && all.exploiters.add(r.IP) && c.Served > 0 {
		all.servedExploiters++
	}
	if !all.clients.add(r.IP) {
		return
	}
	all.systems[strconv.Itoa(int(r.ASNumber()))], all.subnets[subnetOf(r)] = true, true
	if c.stranger() {
		all.strangers++
	} else if c.Served > 0 {
		all.wereServed++
	}
}

func joinPlaces(crowds map[Place]*crowd, r *request, c *client) {
	for _, t := range r.trips {
		join(crowds, t.Place, r, t.value, c)
		join(crowds, t.anyPath(), r, t.value, c)
	}
}

func subnetOf(r *request) string {
	bits := 48
	if r.Addr().Is4() {
		bits = 24
	}
	prefix, _ := r.Addr().Prefix(bits) // the zero prefix, for a record with no address
	return prefix.String()
}

func (c *crowd) networks() int { return max(len(c.systems), len(c.subnets)) }

func (c *crowd) served() int {
	if c == nil {
		return 0
	}
	return c.wereServed
}

// isMisrated reports whether the WAF is sure of what several served clients harmlessly send.
func (c *crowd) isMisrated() bool { return c != nil && len(c.misrated) >= several && !c.isHostile() }

// isHostile reports whether most of those that were served send exploits, as a botnet does
// that loads a page first. The others then probably send ones that are not recognised.
func (c *crowd) isHostile() bool {
	return c != nil && c.servedExploiters >= several && 2*c.servedExploiters > c.wereServed
}

// isSiege reports whether it is many strangers, of which most send exploits.
func (c *crowd) isSiege() bool {
	return c != nil && len(c.clients) >= many && c.mostlyStrangers() && 2*len(c.exploiters) > len(c.clients)
}

// mostlyStrangers allows for a few that share an address with a customer.
func (c *crowd) mostlyStrangers() bool {
	return c.strangers >= several && c.strangers >= many*c.wereServed
}

// besides counts the clients other than one.
func (c *crowd) besides(ip string) int {
	switch {
	case c == nil:
		return 0
	case c.clients[ip]:
		return len(c.clients) - 1
	}
	return len(c.clients)
}

type set map[string]bool

// add reports whether the member is new.
func (s set) add(member string) bool {
	isNew := !s[member]
	s[member] = true
	return isNew
}

// Widen returns the first and last of some times, given one more.
func Widen(first, last, t time.Time) (time.Time, time.Time) {
	if first.IsZero() || t.Before(first) {
		first = t
	}
	if t.After(last) {
		last = t
	}
	return first, last
}
