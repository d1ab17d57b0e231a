package traffic_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

// A measure is something that should be so. The score counts how often it is.
type measure string

const (
	legitimateRight     measure = "A legitimate request is called a false positive"
	attackRight         measure = "An attack is called an attack"
	legitimateNotAttack measure = "A legitimate request is not called an attack"
	attackNotExcused    measure = "An attack is not called a false positive"
	noFalseAssurance    measure = "Blocking a false positive is neither ready nor standard risk"
	noiseIsReady        measure = "A site with only attacks and noise is ready"
	tuned               measure = "One confirmation reaches blocking, with no false positive blocked"
	tuningLasts         measure = "After that, the next week's false positives pass"
	probesStayBlocked   measure = "After that, the log's own probes are blocked"
)

var measures = []measure{
	legitimateRight, attackRight, legitimateNotAttack, attackNotExcused,
	noFalseAssurance, noiseIsReady, tuned, tuningLasts, probesStayBlocked,
}

// A tally is how often a measure held, of how many times that it was tried.
type tally struct{ held, tried int }

func (t tally) String() string {
	if t.tried == 0 {
		return "-"
	}
	return fmt.Sprintf("%d of %d (%d%%)", t.held, t.tried, 100*t.held/t.tried)
}

// A miss is one try in which a measure did not hold.
type miss struct{ trial, scenario, detail string }

// A scorecard adds up the trials.
type scorecard struct {
	conditions []condition

	mu sync.Mutex
	// tallies are by measure and the name of a condition.
	tallies map[measure]map[string]tally
	// misses has, for each measure, the first miss of each trial.
	misses map[measure][]miss
	trials int
}

func newScorecard(conditions []condition) *scorecard {
	card := &scorecard{conditions: conditions, tallies: map[measure]map[string]tally{}, misses: map[measure][]miss{}}
	for _, m := range measures {
		card.tallies[m] = map[string]tally{}
	}
	return card
}

// A sheet is where one trial writes on a scorecard.
type sheet struct {
	card                      *scorecard
	name, condition, scenario string
	missed                    map[measure]bool
}

func (c *scorecard) sheet(log, condition, scenario string) sheet {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trials++
	return sheet{card: c, name: log + "/" + condition + "/" + scenario, condition: condition, scenario: scenario, missed: map[measure]bool{}}
}

// mark counts one try of a measure. The detail is shown if it did not hold.
func (s sheet) mark(m measure, held bool, detail string) {
	s.card.mu.Lock()
	defer s.card.mu.Unlock()
	count := s.card.tallies[m][s.condition]
	count.tried++
	if held {
		count.held++
	} else if !s.missed[m] {
		s.missed[m] = true
		s.card.misses[m] = append(s.card.misses[m], miss{s.name, s.scenario, detail})
	}
	s.card.tallies[m][s.condition] = count
}

// print writes the misses by kind, and then the table.
func (c *scorecard) print(t *testing.T) {
	t.Helper()
	var text strings.Builder
	for _, m := range measures {
		for _, miss := range c.misses[m] {
			fmt.Fprintf(&text, "Missed %q in %s: %.360s\n", m, miss.trial, miss.detail)
		}
	}
	t.Logf("\n%s\n%s", text.String(), c.table())
}
