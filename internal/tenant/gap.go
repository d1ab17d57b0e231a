package tenant

import (
	"slices"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

type gapKey struct{ namespace, what, reason string }

// A gapList holds each gap once, in the order in which they were met.
type gapList struct {
	mu   sync.Mutex
	gaps []fault.Gap
	seen map[gapKey]bool
}

func (l *gapList) add(gaps ...fault.Gap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen == nil {
		l.seen = map[gapKey]bool{}
	}
	for _, gap := range gaps {
		key := gapKey{gap.Namespace, gap.What, gap.Reason}
		if !l.seen[key] {
			l.seen[key] = true
			l.gaps = append(l.gaps, gap)
		}
	}
}

func (l *gapList) addIfFailed(namespace, what string, err error) {
	if err != nil {
		l.add(fault.NewGap(namespace, what, err))
	}
}

func (l *gapList) all() []fault.Gap {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.gaps)
}

func (v *View) addGaps(gaps ...fault.Gap) { v.actual().gaps.add(gaps...) }

// Missed records a gap. The result lists it in "incomplete", whatever the handler
// returns.
func (v *View) Missed(namespace, what string, err error) {
	v.addGaps(fault.NewGap(namespace, what, err))
}

// Gaps returns what has been missed so far.
func (v *View) Gaps() []fault.Gap { return v.actual().gaps.all() }

// Incomplete returns the gaps, and the namespaces that gave an empty answer and
// could not be shown to exist.
func (v *View) Incomplete() []fault.Gap {
	gaps := v.Gaps()
	if v.XC != nil {
		for _, namespace := range v.XC.Unverified() {
			gaps = append(gaps, fault.Gap{Namespace: namespace, What: "whether the namespace exists", Reason: "upstream_forbidden: your role cannot describe it, and XC answers for a misspelt one as for an empty one"})
		}
	}
	return gaps
}

// Tolerate turns the failure of a read that an answer can do without into a gap.
func (v *View) Tolerate(namespace, what string, err error) {
	if err != nil {
		v.Missed(namespace, what, err)
	}
}

// NoteSample records the matching records that were too many to read.
func (v *View) NoteSample(namespace, what string, read, total int) {
	if read < total {
		v.Missed(namespace, what, fault.New(fault.ResponseTooLarge, "only the newest %d of %d were read", read, total).Then("ask about a shorter window"))
	}
}
