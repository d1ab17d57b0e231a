package tenant

import (
	"slices"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// A Gap is something that a call should have read and could not.
type Gap struct {
	Namespace string `json:"namespace,omitempty"`
	What      string `json:"what"`
	Reason    string `json:"reason"`
}

func newGap(namespace, what string, err error) Gap {
	return Gap{namespace, what, fault.From(err).Error()}
}

// A gapList holds each gap once, in the order in which they were met.
type gapList struct {
	mu   sync.Mutex
	gaps []Gap
	seen map[Gap]bool
}

func (l *gapList) note(gaps ...Gap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen == nil {
		l.seen = map[Gap]bool{}
	}
	for _, gap := range gaps {
		if !l.seen[gap] {
			l.gaps, l.seen[gap] = append(l.gaps, gap), true
		}
	}
}

func (l *gapList) miss(namespace, what string, err error) {
	if err != nil {
		l.note(newGap(namespace, what, err))
	}
}

func (l *gapList) all() []Gap {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.gaps)
}

func (v *View) note(gaps ...Gap) { v.actual().gaps.note(gaps...) }

// Missed notes a gap. The result lists it in "incomplete", whatever the handler
// returns.
func (v *View) Missed(namespace, what string, err error) { v.note(newGap(namespace, what, err)) }

// Gaps returns what has been missed so far.
func (v *View) Gaps() []Gap { return v.actual().gaps.all() }

// Incomplete returns the gaps, and the namespaces that gave an empty answer and
// could not be shown to exist.
func (v *View) Incomplete() []Gap {
	gaps := v.Gaps()
	if v.XC != nil {
		for _, namespace := range v.XC.Unverified() {
			gaps = append(gaps, Gap{namespace, "whether the namespace exists", "upstream_forbidden: your role cannot describe it, and XC answers for a misspelt one as for an empty one"})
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
