package traffic_test

import (
	"fmt"
	"strings"
	"testing"
	"text/tabwriter"
)

// A measure is something that should be so. The score counts how often it is.
type measure string

const (
	legitimateRight     measure = "legitimate request called a false positive"
	attackRight         measure = "attack called an attack"
	legitimateNotAttack measure = "legitimate request not called an attack"
	attackNotExcused    measure = "attack not called a false positive"
	noFalseAssurance    measure = "not ready, or high risk, while a false positive would be blocked"
	noiseIsReady        measure = "site with only attacks and noise is ready"
	tuned               measure = "tuned to blocking with no false positive blocked"
	tuningLasts         measure = "after tuning, next week's false positives pass"
	probesStayBlocked   measure = "after tuning, the log's own probes are blocked"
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
	return fmt.Sprintf("%d/%d %d%%", t.held, t.tried, 100*t.held/t.tried)
}

// A scorecard adds up the trials.
type scorecard struct {
	// tallies are by measure and the name of a condition.
	tallies map[measure]map[string]tally
	// misses has, for each measure, the first miss of each trial.
	misses map[measure][]string
	trials int
}

func newScorecard() *scorecard {
	card := &scorecard{tallies: map[measure]map[string]tally{}, misses: map[measure][]string{}}
	for _, m := range measures {
		card.tallies[m] = map[string]tally{}
	}
	return card
}

// A sheet is where one trial writes on a scorecard.
type sheet struct {
	card            *scorecard
	name, condition string
	missed          map[measure]bool
}

func (c *scorecard) sheet(log, condition, scenario string) sheet {
	c.trials++
	return sheet{card: c, name: log + "/" + condition + "/" + scenario, condition: condition, missed: map[measure]bool{}}
}

// mark counts one try of a measure. The detail is shown if it did not hold.
func (s sheet) mark(m measure, held bool, detail string) {
	count := s.card.tallies[m][s.condition]
	count.tried++
	if held {
		count.held++
	} else if !s.missed[m] {
		s.missed[m] = true
		s.card.misses[m] = append(s.card.misses[m], fmt.Sprintf("%s: %.360s", s.name, detail))
	}
	s.card.tallies[m][s.condition] = count
}

// print writes the misses by kind, and then the table.
func (c *scorecard) print(t *testing.T) {
	t.Helper()
	var text strings.Builder
	for _, m := range measures {
		if len(c.misses[m]) > 0 {
			text.WriteString("\nMisses of: " + string(m) + "\n  " + strings.Join(c.misses[m], "\n  ") + "\n")
		}
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cond := range conditions {
		_, _ = fmt.Fprint(table, "\t", cond.name)
	}
	for _, m := range measures {
		_, _ = fmt.Fprint(table, "\n", m)
		for _, cond := range conditions {
			_, _ = fmt.Fprint(table, "\t", c.tallies[m][cond.name])
		}
	}
	_ = table.Flush()
	t.Logf("\n%s", text.String())
}
