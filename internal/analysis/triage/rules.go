package triage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

const (
	// several clients, values, networks or techniques are more than chance, and many are a pattern.
	several, many = 3, 10
	// F5's violation ratings: 4 is probably an attack, and 5 most likely one.
	probableRating, certainRating = 4, 5
)

// rule gives a definite judgement only on positive evidence.
func (j *Judge) rule(r *request) Ruling {
	c := j.clientOf(r)
	if why := cmp.Or(r.attack, c.implicates(r)); why != "" {
		return Ruling{Attack, why}
	}
	//guard:judge-doubt why != "" => false
	if why := j.doubt(r, c); why != "" {
		return Ruling{Unclear, why}
	}
	switch {
	case c.stranger():
		return Ruling{Unclear, "the access logs show no ordinary traffic from the client, though sampling may hide it" + j.company(r)}
	case c.Served == 0:
		return Ruling{Unclear, "it is not known whether the client has ordinary traffic"}
	}
	var why string
	for _, t := range r.trips { // an attack must not hide behind a false positive
		if why = j.signOfCustomers(t, c); why == "" {
			return Ruling{Unclear, "nothing speaks against it, but too few ordinary clients trip " + t.Detection + " there to tell"}
		}
	}
	if !j.Events.Complete() {
		return Ruling{Unclear, why + "; but not all events could be read"}
	}
	return Ruling{FalsePositive, why}
}

// company says what is known of the others in a request's place, for a person who has
// nothing to go on about the client itself.
func (j *Judge) company(r *request) string {
	t := r.trips[0]
	if why := j.signOfCustomers(t, j.clientOf(r)); why != "" {
		return "; nothing speaks against it, and " + why
	}
	if peers := j.harmless[t.Place]; peers != nil && len(peers.clients) >= several {
		return fmt.Sprintf("; nothing speaks against it, and %d clients in %s trip it there, with low ratings and %s",
			len(peers.clients), prose.Count(peers.networks(), "network"), prose.Count(len(peers.values), "different value"))
	}
	return ""
}

// signOfAttack returns the evidence that a request is itself an attack, or "".
func (j *Judge) signOfAttack(r *request, c *client) string {
	switch {
	case len(r.ThreatCampaigns) > 0:
		return "F5 recognised it as part of a threat campaign"
	case r.Bot.Malicious():
		return "F5 recognised the client as a malicious bot"
	case c.scans() != "" && r.suspect() && !j.usesSharedFeature(r):
		return c.scans()
	case r.ratedCertain() && !j.mayBeMisrated(r, c):
		return r.rated()
	}
	var signs []string
	sign := func(holds bool, text string) {
		if holds {
			signs = append(signs, text)
		}
	}
	copies := j.copies(r)
	botnet := copies.mostlyStrangers() && (r.exploit || (len(copies.clients) >= many && copies.networks() >= several))
	sign(r.Rating >= probableRating, r.rated())
	sign(r.exploit, "it holds text that exploits use")
	sign(r.notFound(), "the origin has no such page")
	sign(botnet, fmt.Sprintf("%d clients sent the very same value", len(copies.clients)))
	sign(!botnet && j.everyone[r.trips[0].Place].isSiege(), "many strangers send exploits to the same place")

	// A partner's webhook is a stranger too, and its text may look like anything.
	mayBePartner := c.keepsToOneInput() && !botnet && !r.notFound()
	switch {
	case c.stranger() && len(signs) >= 2 && !mayBePartner:
		return prose.List(append(signs, "the client has no ordinary traffic"))
	case r.exploit && r.notFound() && len(signs) >= several:
		return prose.List(signs)
	}
	return ""
}

// mayBeMisrated reports whether a request that the WAF is sure of looks like the site's own use.
func (j *Judge) mayBeMisrated(r *request, c *client) bool {
	if r.exploit || r.notFound() {
		return false
	}
	for _, t := range r.trips {
		peers := j.everyone[t.anyPath()]
		if !c.isRegular() && (c.Served == 0 || !peers.isMisrated()) {
			return false
		}
	}
	return true
}

// usesSharedFeature reports whether a request only does what several served clients do.
// A busy editor trips many signatures, but the same ones as other editors.
func (j *Judge) usesSharedFeature(r *request) bool {
	if r.blatant() {
		return false
	}
	for _, t := range r.trips {
		if j.everyone[t.anyPath()].served() < several {
			return false
		}
	}
	return true
}

// copies returns the most clients that sent one of a request's values to the same place.
func (j *Judge) copies(r *request) *crowd {
	most := &crowd{}
	for _, t := range r.trips {
		if c := j.senders[t]; c != nil && len(c.clients) > len(most.clients) {
			most = c
		}
	}
	return most
}

// doubt returns what keeps a request from being a false positive, or "".
func (j *Judge) doubt(r *request, c *client) string {
	switch {
	case r.Rating >= probableRating || r.ratedCertain():
		return r.rated() + ", but nothing else shows an attack"
	case r.exploit:
		return "it holds text that exploits use, but nothing else shows an attack"
	case r.notFound():
		return "the origin has no such page, but nothing else shows an attack"
	case len(c.attackAgents) > 0 && (!c.Carries || c.attackAgents[r.UserAgent]):
		return "its address also sent attacks, but may be shared"
	case slices.ContainsFunc(r.trips, func(t trip) bool { return j.everyone[t.Place].isHostile() }):
		return "most of the served clients there send text that exploits use"
	case j.sentByAll(r):
		return "most clients there send the very same value, as a botnet does, or the site's own code"
	}
	return ""
}

// sentByAll reports whether one of a request's values is that of most served clients in its
// place, or of many clients. Strangers' other values are left out, or a flood could change it.
func (j *Judge) sentByAll(r *request) bool {
	for _, t := range r.trips {
		same := j.senders[t].served()
		if same >= several && 2*same > j.everyone[t.Place].served() {
			return true
		}
	}
	copies := j.copies(r)
	return len(copies.clients) >= many && copies.mostlyStrangers()
}

// signOfCustomers returns the evidence that a place trips the site's own users, or "".
func (j *Judge) signOfCustomers(t trip, c *client) string {
	for _, scope := range []struct {
		place Place
		where string
	}{{t.Place, "there"}, {t.anyPath(), "in that input, on several paths"}} {
		peers := j.customers[scope.place]
		if peers == nil || len(peers.clients) < several {
			continue
		}
		// Of any botnet, a few share an address with a customer or load a page first.
		if len(peers.clients) < many && 4*len(peers.clients) < len(j.harmless[scope.place].clients) {
			continue
		}
		who := fmt.Sprintf("%d ordinary clients in %s trip it %s, with low ratings", len(peers.clients), prose.Count(peers.networks(), "network"), scope.where)
		if len(peers.values) >= several {
			return fmt.Sprintf("%s and %d different values", who, len(peers.values))
		} else if len(peers.values) == 0 && peers.networks() >= several { // XC quotes no value for most violations
			return who
		}
	}
	if c.isRegular() && c.Served >= many && c.suspects == 0 {
		return fmt.Sprintf("the client has much ordinary traffic, and has tripped it for over a day with low ratings and %d different values", len(c.values))
	}
	return ""
}
