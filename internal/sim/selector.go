package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// selector is a Kubernetes-style label selector, such as `team=web, stage notin (dev, test)`.
type selector []requirement

type requirement struct {
	key     string
	values  []string // nil if the key only has to exist
	negated bool
}

var requirementSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:(!?)([\w./-]+)|([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]*)\)))\s*(?:,|$)`)
})

func parseSelector(text string) (selector, error) {
	var s selector
	for rest := text; rest != ""; {
		m := requirementSyntax().FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("unable to parse label selector %q", text)
		}
		rest = rest[len(m[0]):]
		operator := m[1] + m[4] + m[6]
		r := requirement{key: m[2] + m[3], negated: operator == "!" || operator == "!=" || operator == "notin"}
		if m[3] != "" {
			for value := range strings.SplitSeq(m[5]+m[7], ",") {
				r.values = append(r.values, strings.TrimSpace(value))
			}
		}
		s = append(s, r)
	}
	return s, nil
}

func (s selector) matches(labels Doc) bool {
	for _, r := range s {
		value, has := labels[r.key].(string)
		if met := has && (r.values == nil || slices.Contains(r.values, value)); met == r.negated {
			return false
		}
	}
	return true
}
