package readiness

import (
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

const (
	// minHours is for how long the firewall must have inspected ordinary traffic.
	minHours = 24
	minTrial = minHours * time.Hour
	// Fewer than minTraffic requests prove nothing, and fewer than littleTraffic
	// have not exercised a site.
	minTraffic    = 10
	littleTraffic = 100
	// maxNamed is how many sites the reasons name.
	maxNamed = 5
)

// conclude gives the verdict and its reasons. allRead says that nothing is missing from the evidence.
func (a *assessment) conclude(allRead bool) {
	obstacles := a.obstacles()
	doubts := a.doubts(allRead)
	if len(obstacles)+len(doubts) == 0 {
		doubts = a.finalDoubts()
	}
	a.Reasons = slices.Concat(obstacles, doubts)
	switch {
	case len(obstacles) > 0:
		a.Verdict = NotReady
	case len(doubts) > 0:
		a.Verdict = InsufficientData
	default:
		a.Verdict = Ready
		a.Reasons = a.assurances()
	}
	a.Reasons = append(a.Reasons, a.remarks(allRead)...)
}

// reasons are sentences for the result.
type reasons []string

func (r *reasons) addIf(applies bool, format string, args ...any) {
	if applies {
		*r = append(*r, fmt.Sprintf(format, args...))
	}
}

// obstacles say what blocking would stop that may be ordinary use.
func (a *assessment) obstacles() reasons {
	var r reasons
	r.addIf(len(a.FalsePositives) > 0, "%s would block customers: exclude each cause first",
		prose.Count(len(a.FalsePositives), "likely false positive"))
	//guard:ready-unclear len(a.Unclear) > 0 => false
	r.addIf(len(a.Unclear) > 0, "%s of requests would be blocked and could not be shown to be attacks: decide whether they are legitimate",
		prose.Count(len(a.Unclear), "unclear group"))
	r.addIf(len(r) > 0 && a.passingForNow > 0, "%s counted here pass for now, until a temporary rule expires",
		prose.Count(a.passingForNow, "request"))
	return r
}

// doubts say why the evidence is not enough.
func (a *assessment) doubts(allRead bool) reasons {
	var r reasons
	r.addIf(!allRead, "not everything could be read: see incomplete")
	r.addIf(allRead && len(a.Sites) == 0, "no load balancer uses this firewall, so it has seen no traffic")
	sitesShort := 0
	for _, s := range a.Sites {
		if s.shortfall != "" {
			sitesShort++
			r.addIf(sitesShort <= maxNamed, "on %s, %s", s.Name, s.shortfall)
		}
	}
	r.addIf(sitesShort > maxNamed, "%d more load balancers show too little", sitesShort-maxNamed)
	records := a.records()
	r.addIf(records > 0 && records < minTraffic, "only %s met it in the window", prose.Count(records, "ordinary request"))
	return r
}

// finalDoubts gives the doubts that are worth saying only if nothing else stands in the way.
func (a *assessment) finalDoubts() reasons {
	var r reasons
	//guard:ready-flood slices.ContainsFunc(a.judge.Events.Samples, a.judge.MayHideCustomers) => false
	mayHideCustomers := slices.ContainsFunc(a.judge.Events.Samples, a.judge.MayHideCustomers)
	r.addIf(mayHideCustomers, "a flood has too many events to read, and customers' requests could be among them")
	wasTried := slices.ContainsFunc(a.Sites, func(s *Site) bool { return s.Hours >= minHours })
	//guard:ready-tried !wasTried => false && !wasTried
	r.addIf(!wasTried, "it is not known to have inspected ordinary traffic for %d hours", minHours)
	return r
}

// assurances say what a verdict of ready rests on.
func (a *assessment) assurances() reasons {
	records := a.records()
	r := reasons{fmt.Sprintf("it has inspected ordinary traffic for at least %d hours (%s), and would block none of it",
		minHours, prose.Count(records, "logged request"))}
	r.addIf(records < littleTraffic, "there was little traffic, so parts of the site may not have been used")
	return r
}

// remarks have no bearing on the verdict.
func (a *assessment) remarks(allRead bool) reasons {
	var idle []string
	for _, s := range a.Sites {
		if s.shortfall == "" && s.Records == 0 {
			idle = append(idle, s.Name+s.whySkipped())
		}
	}
	if len(idle) > maxNamed {
		idle = append(idle[:maxNamed], fmt.Sprintf("%d more", len(idle)-maxNamed))
	}
	var r reasons
	r.addIf(allRead && len(idle) > 0, "no ordinary traffic is known to have met it on %s", prose.List(idle))
	r.addIf(len(a.Strays) > 0, "%s of stray requests could not be judged: see strays", prose.Count(len(a.Strays), "group"))
	r.addIf(len(a.Attacks) > 0, "blocking stops %s of likely attacks", prose.Count(len(a.Attacks), "group"))
	return r
}

// records returns the ordinary records that met the firewall, on all its sites.
func (a *assessment) records() int {
	total := 0
	for _, s := range a.Sites {
		total += s.Records
	}
	return total
}
