package tenant

import (
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// A selector is a list of load balancers as people give it. Each item is one of:
//   - a name, a hostname or a URL, which adds that load balancer;
//   - "*", which stands for all;
//   - a test of a label, team=pay or env!=test.
//
// The tests together add the load balancers that pass all of them. Several values of one
// label, as in "team=pay, team=web", are alternatives.
type selector struct {
	names []siteName
	// pattern is the "*" and the tests as they were typed. It is empty if there are none.
	pattern []string
	// required and excluded map a label's key to values. All are in lower case.
	required, excluded map[string][]string
}

var labelTest = regexp.MustCompile(`^([\w./-]+)\s*(==?|!=)\s*["']?([\w.-]+)["']?$`)

// parseSelector returns all that it could read, beside an error that names every bad item.
func parseSelector(namespace string, items []string) (selector, error) {
	s := selector{required: map[string][]string{}, excluded: map[string][]string{}}
	var bad []error
	for _, item := range items {
		switch {
		case item == "*":
			s.pattern = append(s.pattern, item)
		case looksLikeLabelTest(item):
			bad = append(bad, s.addTest(item))
		default:
			name, err := parseSiteName(namespace, item)
			if err != nil {
				bad = append(bad, err)
				continue
			}
			s.names = append(s.names, name)
		}
	}
	return s, fault.Join(bad...)
}

// looksLikeLabelTest tells a test of a label from a URL, which may have "=" in it too.
func looksLikeLabelTest(item string) bool {
	return strings.Contains(item, "=") && !strings.ContainsAny(item, "?;") && !strings.Contains(item, "://")
}

// IsSelector reports whether items may stand for more than one load balancer.
func IsSelector(items []string) bool {
	return len(items) > 1 || (len(items) == 1 && (items[0] == "*" || looksLikeLabelTest(items[0])))
}

func (s *selector) addTest(item string) error {
	match := labelTest.FindStringSubmatch(strings.ToLower(item))
	if match == nil {
		return fault.Invalid("%.64q is not a test of a label", item).Then("write tests as team=pay or env!=test, with commas between them")
	}
	key := match[1]
	operator := match[2]
	value := match[3]
	if operator == "!=" {
		s.excluded[key] = append(s.excluded[key], value)
	} else {
		s.required[key] = append(s.required[key], value)
	}
	s.pattern = append(s.pattern, item)
	return nil
}

// matches reports whether the pattern selects a load balancer with these labels.
func (s *selector) matches(labels map[string]string) bool {
	if len(s.pattern) == 0 {
		return false
	}
	for key, values := range s.required {
		if !hasLabel(labels, key, values) {
			return false
		}
	}
	for key, values := range s.excluded {
		if hasLabel(labels, key, values) {
			return false
		}
	}
	return true
}

// hasLabel reports whether a label has one of some values, in any case.
func hasLabel(labels map[string]string, key string, values []string) bool {
	for k, value := range labels {
		if strings.EqualFold(k, key) && slices.Contains(values, strings.ToLower(value)) {
			return true
		}
	}
	return false
}
