package logs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// Asked returns the request as routes and exclusions see it.
func (r Request) Asked() waap.Request {
	return waap.Request{Domain: waap.Hostname(r.Domain), Path: r.RawPath(), Method: r.Method}
}

// ExcusedBy reports whether an exclusion's effect turns off all that the event tripped.
func (e Event) ExcusedBy(effect waap.Effect) bool {
	if effect.Skip != nil {
		return true
	}
	causes, c := e.Causes(), effect.Control
	namesBot := slices.ContainsFunc(c.Bots, func(d waap.Detection) bool { return d.Bot == e.Bot.Name })
	switch {
	case len(e.ThreatCampaigns) > 0, e.Bot.Malicious() && !namesBot:
		return false
	case len(causes) == 0:
		return namesBot
	}
	return !slices.ContainsFunc(causes, func(f Finding) bool { return !f.excludedBy(c) })
}

func (f Finding) excludedBy(c waap.Control) bool {
	part, name := f.place()
	in := func(list []waap.Detection, names func(waap.Detection) bool) bool {
		return slices.ContainsFunc(list, func(d waap.Detection) bool { return names(d) && d.Reaches("CONTEXT_"+strings.ToUpper(part), name) })
	}
	id, err := strconv.ParseUint(f.ID, 10, 32)
	return in(c.Signatures, func(d waap.Detection) bool { return err == nil && (d.SignatureID == 0 || uint64(d.SignatureID) == id) }) ||
		in(c.Violations, func(d waap.Detection) bool { return d.Violation == f.Name }) ||
		in(c.AttackTypes, func(d waap.Detection) bool { return d.AttackType == f.AttackType })
}

// RawContext returns where the finding is, in the words of an exclusion. Like
// [Request.RawPath], it is for the server's own judgement.
func (f Finding) RawContext() waap.Detection {
	part, name := f.place()
	return waap.Detection{Context: "CONTEXT_" + strings.ToUpper(part), ContextName: name}
}
