package triage

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// falsePositivePoints or more make a cause a likely false positive.
	falsePositivePoints = 5
	// attackPoints or fewer make a request a likely attack.
	attackPoints = -3
)

// A signal is one piece of evidence. Positive points speak for ordinary use, and negative ones
// for an attack. The zero signal is evidence that does not apply.
type signal struct {
	points int
	// words say in a result what the evidence is.
	words string
}

// signalIf returns the signal if it applies, and otherwise the zero signal.
func signalIf(applies bool, points int, format string, args ...any) signal {
	if !applies {
		return signal{}
	}
	return signal{points, fmt.Sprintf(format, args...)}
}

// A score is the signals that apply, added up.
type score struct {
	points int
	// forOrdinaryUse and forAttack have the words of the positive signals and of the negative ones.
	forOrdinaryUse, forAttack []string
}

// scoreOf looks for each of some signals in a cause or a request.
func scoreOf[T any](signals []func(T) signal, about T) score {
	var s score
	for _, lookFor := range signals {
		s.add(lookFor(about))
	}
	return s
}

func (s *score) add(found signal) {
	s.points += found.points
	switch {
	case found.points > 0:
		s.forOrdinaryUse = append(s.forOrdinaryUse, found.words)
	case found.points < 0:
		s.forAttack = append(s.forAttack, found.words)
	}
}

func (s score) whyOrdinary() string { return strings.Join(s.forOrdinaryUse, "; ") }

func (s score) whyAttack() string { return strings.Join(s.forAttack, "; ") }

// whyFalsePositive gives the signals that were outweighed too, since an exclusion may follow.
func (s score) whyFalsePositive() string {
	if len(s.forAttack) == 0 {
		return s.whyOrdinary()
	}
	return s.whyOrdinary() + ". Against that: " + s.whyAttack()
}

func (s score) whyUnclear() string {
	why := "too little evidence either way"
	if len(s.forOrdinaryUse) > 0 {
		why += ". For ordinary use: " + s.whyOrdinary()
	}
	if len(s.forAttack) > 0 {
		why += ". For an attack: " + s.whyAttack()
	}
	return why
}

// plus returns the sum of two scores.
func (s score) plus(other score) score {
	return score{
		points:         s.points + other.points,
		forOrdinaryUse: slices.Concat(s.forOrdinaryUse, other.forOrdinaryUse),
		forAttack:      slices.Concat(s.forAttack, other.forAttack),
	}
}
