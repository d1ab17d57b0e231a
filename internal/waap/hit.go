package waap

import (
	"slices"
	"strings"
)

// An Inspection is what a firewall found in a logged request.
type Inspection struct {
	// Hits is empty for a request that was found clean.
	Hits []Hit
	// Partial says that the firewall found something, and the record does not say what.
	Partial bool
	// Tolerated says that XC saw no reason to block for the signatures and violations
	// that were in force, as when it rates their risk low.
	Tolerated bool
}

// OnlyExcluded reports whether something was found, and exclusions had turned all of it off.
func (i *Inspection) OnlyExcluded() bool {
	return i != nil && len(i.Hits) > 0 && !slices.ContainsFunc(i.Hits, func(h Hit) bool { return h.State != Excluded })
}

// A Hit is one thing that a firewall found. One with no signature, violation, campaign
// or bot is a reason to block that no exclusion can name.
type Hit struct {
	// Detection says what and where, in the words of an exclusion. A signature or
	// violation has its attack type too.
	Detection
	// Accuracy is a signature's: high, medium or low.
	Accuracy string
	State    HitState
	Campaign bool
	// BotClass is malicious, suspicious or good.
	BotClass string
}

// A HitState says whether a hit counted when it was logged.
type HitState int

// The states.
const (
	// Counted is a hit that was enabled, and so counted towards blocking.
	Counted HitState = iota
	// Excluded is a hit that an exclusion of that time turned off.
	Excluded
	// AutoSuppressed is one that F5 took for a false positive.
	AutoSuppressed
	// Staged is a recent signature, which only reports.
	Staged
	// OtherState is one that F5 does not document.
	OtherState
)

// blocksFor reports whether the firewall, in blocking mode and with no exclusion,
// blocks a request for a hit.
func (f *Firewall) blocksFor(h Hit, tolerated bool) truth {
	switch {
	case h.Campaign:
		return known(f.Detection.NoThreatCampaigns == nil)
	case h.BotClass != "":
		both := f.bots()
		return either(both[0].blocks(h.BotClass), both[1].blocks(h.BotClass), FactUndocumented)
	}
	return f.detects(h).and(f.enforces(h.State, tolerated))
}

// enforces reports whether a signature or violation in some state counts.
func (f *Firewall) enforces(state HitState, tolerated bool) truth {
	switch state {
	case Counted:
		return known(!tolerated)
	case Excluded:
		return yes
	case AutoSuppressed:
		return known(f.Detection.NoSuppression != nil)
	case Staged:
		return known(f.stagingLevel() == 0)
	default:
		return unknown(FactUndocumented)
	}
}

// detects reports whether the firewall looks for a signature or a violation at all.
func (f *Firewall) detects(h Hit) truth {
	chosen := f.Detection.Signatures
	switch {
	case h.Violation != "":
		on, _ := f.looksForViolation(h.Violation)
		return known(on)
	case slices.Contains(chosen.AttackTypes.Disabled, h.AttackType):
		return no
	case h.Accuracy == "medium":
		return known(chosen.OnlyHigh == nil)
	case h.Accuracy == "low": // XC's default is high and medium
		return known(chosen.DownToLow != nil)
	}
	return yes
}

func (b BotSettings) blocks(class string) truth {
	switch {
	case class == "malicious":
		return known(b.blocksMalicious())
	case class == "suspicious":
		return known(b.blocksSuspicious())
	case class != "good":
		return no
	case b.Good == "": // XC's enum makes an unset value BLOCK, but it is unlikely that XC blocks good bots by default
		return unknown(FactUndocumented)
	}
	return known(b.Good == "BLOCK")
}

// excludes reports whether the effect turns a hit off.
func (e Effect) excludes(h Hit) truth {
	in := func(list []Detection, names func(Detection) bool) truth {
		return some(list, func(d Detection) truth {
			if !names(d) {
				return no
			}
			return d.covers(h)
		})
	}
	c := e.Control
	switch {
	case e.Skip != nil:
		return yes
	case h.BotClass != "":
		return known(h.Bot != "" && slices.ContainsFunc(c.Bots, func(d Detection) bool { return d.Bot == h.Bot }))
	}
	bySignature := in(c.Signatures, func(d Detection) bool {
		return h.SignatureID != 0 && (d.SignatureID == 0 || d.SignatureID == h.SignatureID)
	})
	byViolation := in(c.Violations, func(d Detection) bool { return h.Violation != "" && d.Violation == h.Violation })
	byAttackType := in(c.AttackTypes, func(d Detection) bool { return h.AttackType != "" && d.AttackType == h.AttackType })
	return bySignature.or(byViolation).or(byAttackType)
}

// covers reports whether an entry of an exclusion reaches the place of a hit. F5 does
// not say whether a header's name is case-sensitive, nor whether a name is ignored in a context
// that has no names, such as the body. So both readings are tried.
func (d Detection) covers(h Hit) truth {
	strict := d.Reaches(h.Context, h.ContextName)
	switch d.Context {
	case "CONTEXT_PARAMETER", "CONTEXT_COOKIE":
	case "CONTEXT_HEADER":
		d.ContextName = strings.ToLower(d.ContextName)
		h.ContextName = strings.ToLower(h.ContextName)
	default:
		d.ContextName = ""
	}
	lenient := d.Reaches(h.Context, h.ContextName)
	return either(known(strict), known(lenient), FactUndocumented)
}
