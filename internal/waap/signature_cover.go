package waap

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// A Cover says whether the firewall of one [Lane] stops the requests that trip a signature.
type Cover struct {
	Lane
	// Detects is whether the firewall looks for it: [Denies] if so, [Passes] or [Undecided].
	Detects Result
	// LooksFor says in a phrase which signatures it is sure to look for.
	LooksFor string
	// Stages says that the firewall only reports a new signature, and does not block, for its
	// first StagingDays. Only XC knows which signatures are that new.
	Stages      bool
	StagingDays int
	// ExcludedBy are the rules that turn it off for some requests, and Everywhere says
	// that they do for all. A trusted client counts only if strangers can match it.
	ExcludedBy []Place
	Everywhere bool
	// MayBeExcludedBy are those that could not be read, or that depend on its attack type
	// where that is not known.
	MayBeExcludedBy []Place
}

// Cover says, for each lane of [Site.Survey], what becomes of a signature. Its accuracy
// and attack type are empty where they are not known.
func (s *Site) Cover(signature Hit, at time.Time) []Cover {
	var covers []Cover
	for _, lane := range s.Survey(at) {
		covers = append(covers, s.coverOn(lane, signature, at))
	}
	return covers
}

func (s *Site) coverOn(lane Lane, signature Hit, at time.Time) Cover {
	c := Cover{Lane: lane, Detects: Undecided}
	route := slices.IndexFunc(s.routes, func(r *rule[destination]) bool { return r.at == lane.Route })
	firewall, err := s.Firewall(lane.Firewall)
	if err != nil || route < 0 {
		return c
	}
	c.Detects = resultOf(firewall.mayDetect(signature))
	c.LooksFor = firewall.looksFor()
	c.Stages = firewall.stagingLevel() > 0
	c.StagingDays = firewall.stagingDays()

	anyRequest := s.newQuery(Request{Domain: lane.Domain}, at)
	s.findExclusions(&c, signature, s.relaxationsFor(anyRequest, s.routes[route], netip.Prefix{}))
	return c
}

// mayDetect is [Firewall.detects] for a signature of which not all is known.
func (f *Firewall) mayDetect(h Hit) truth {
	detects := f.detects(h)
	if h.Accuracy == "" {
		h.Accuracy = "low"
		detects = either(detects, f.detects(h), FactDetections)
	}
	if h.AttackType == "" && len(f.Detection.Signatures.AttackTypes.Disabled) > 0 {
		detects = detects.and(unknown(FactDetections))
	}
	return detects
}

func (f *Firewall) looksFor() string {
	isLeftOut := func(accuracy string) bool { return f.detects(Hit{Accuracy: accuracy}) != yes }
	accuracies := slices.DeleteFunc([]string{"high", "medium", "low"}, isLeftOut)
	phrase := "signatures of " + prose.List(accuracies) + " accuracy"
	if off := f.Detection.Signatures.AttackTypes.Disabled; len(off) > 0 {
		phrase += " that are not " + strings.Join(off, " or ")
	}
	return phrase
}

// names reports whether the effect turns a signature off in any part of a request.
func (e Effect) names(signature Hit) truth {
	byID := slices.ContainsFunc(e.Control.Signatures, func(d Detection) bool { return d.SignatureID == 0 || d.SignatureID == signature.SignatureID })
	byAttackType := some(e.Control.AttackTypes, func(d Detection) truth {
		if signature.AttackType == "" {
			return unknown(FactDetections)
		}
		return known(d.AttackType == signature.AttackType)
	})
	return known(e.Skip != nil || byID).or(byAttackType)
}

// findExclusions fills in the rules that turn a signature off, or may.
func (s *Site) findExclusions(c *Cover, signature Hit, relaxing relaxations) {
	everywhere, _ := relaxing.any(func(a *action) truth { return a.waf.excludes(signature) })
	c.Everywhere = everywhere == yes
	for _, chosen := range relaxing {
		for _, r := range chosen.options {
			if r == nil || s.isNarrowTrust(r.at) {
				continue
			}
			named := r.then.waf.names(signature)
			switch {
			case named == no:
			case named == yes && !r.standsIn():
				c.ExcludedBy = append(c.ExcludedBy, r.at)
			default:
				c.MayBeExcludedBy = append(c.MayBeExcludedBy, r.at)
			}
		}
	}
}

// isNarrowTrust reports whether a place is that of a trusted client that no stranger can match.
func (s *Site) isNarrowTrust(at Place) bool {
	for i, client := range s.Spec.TrustedClients {
		if at == (Place{s.Ref, item("trusted_clients", i), client.Name()}) {
			return !client.MatchesStrangers()
		}
	}
	return false
}
