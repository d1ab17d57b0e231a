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

// parseSelector reads requirements of the forms "key", "!key", "key=value", "key!=value",
// "key in (a, b)" and "key notin (a, b)", with commas between them.
func parseSelector(text string) (selector, error) {
	var s selector
	for rest := text; rest != ""; {
		match := requirementSyntax().FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("unable to parse label selector %q", text)
		}
		rest = rest[len(match[0]):]

		// Only one form's groups have matched, and the others are empty.
		loneKey := match[2]
		comparedKey := match[3]
		operator := match[1] + match[4] + match[6]
		valueList := match[5] + match[7]

		r := requirement{key: loneKey + comparedKey, negated: slices.Contains([]string{"!", "!=", "notin"}, operator)}
		if comparedKey != "" {
			for value := range strings.SplitSeq(valueList, ",") {
				r.values = append(r.values, strings.TrimSpace(value))
			}
		}
		s = append(s, r)
	}
	return s, nil
}

func (s selector) matches(labels Doc) bool {
	for _, r := range s {
		value, hasKey := labels[r.key].(string)
		found := hasKey && (r.values == nil || slices.Contains(r.values, value))
		if found == r.negated {
			return false
		}
	}
	return true
}
