package guarantee

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

func errorAt(at *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
}

var tabIndent = regexp.MustCompile(`^[ -]*\t`)

func syntaxError(text string, err error) error {
	failed, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}
	line := failed.Mark.Line
	lines := strings.Split(text, "\n")
	if 0 < line && line <= len(lines) && tabIndent.MatchString(lines[line-1]) {
		return fmt.Errorf("line %d: it is indented with a tab, and YAML takes only spaces", line)
	}
	start := failed.ContextMark.Line
	if start > 0 && start != line {
		return fmt.Errorf("line %d: not valid YAML: %s, %s from line %d", line, failed.Message, failed.ContextMsg, start)
	}
	return fmt.Errorf("line %d: not valid YAML: %s", line, failed.Message)
}

func followAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isBlank(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && (n.ShortTag() == "!!null" || strings.TrimSpace(n.Value) == "")
}

// members are a mapping's values that are not blank, by key.
type members map[string]*yaml.Node

var (
	keySeparators = strings.NewReplacer("_", "", "-", "", " ", "")
	// harmlessKey matches the unknown keys that an error may quote. Any other may be a misplaced secret.
	harmlessKey = regexp.MustCompile(`^[A-Za-z_ -]{1,24}$`)
)

// plainKey is the same for load_balancer, Load-Balancer and loadBalancer.
func plainKey(key string) string { return keySeparators.Replace(strings.ToLower(key)) }

// membersOf refuses any key but the known ones: a misspelt one would change the request
// that is tested.
func membersOf(mapping *yaml.Node, what string, known ...string) (members, error) {
	mapping = followAlias(mapping)
	if isBlank(mapping) {
		return nil, nil
	}
	if mapping.Kind != yaml.MappingNode {
		return nil, errorAt(mapping, "%s must have keys, each followed by a colon and a space: %s", what, strings.Join(known, ", "))
	}
	var given map[string]yaml.Node
	if err := mapping.Decode(&given); err != nil { // which also follows merge keys
		if failed, ok := errors.AsType[*yaml.LoadError](err); ok {
			return nil, fmt.Errorf("line %d: %s", failed.Mark.Line, failed.Message)
		}
		return nil, errorAt(mapping, "%v", err)
	}
	m := members{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value := new(given[key])
		i := slices.IndexFunc(known, func(name string) bool { return plainKey(name) == plainKey(key) })
		switch {
		case i < 0 && harmlessKey.MatchString(key):
			return nil, errorAt(keyOf(mapping, key, value), "%s cannot have the key %s; its keys are %s", what, strconv.Quote(key), strings.Join(known, ", "))
		case i < 0:
			return nil, errorAt(keyOf(mapping, key, value), "%s has an unknown key; its keys are %s, each followed by a colon and a space", what, strings.Join(known, ", "))
		case m[known[i]] != nil:
			return nil, errorAt(value, "%s is given twice", known[i])
		case !isBlank(followAlias(value)):
			m[known[i]] = followAlias(value)
		}
	}
	return m, nil
}

// keyOf returns where a key stands, or its value if it was merged in from elsewhere.
func keyOf(mapping *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[0]
		}
	}
	return value
}

// readTexts fills each string with the value of its key. It takes values
// as they were typed, so that NO stays a country and 064500 a number.
func (m members) readTexts(into map[string]*string) error {
	for _, key := range slices.Sorted(maps.Keys(into)) {
		value := m[key]
		if value == nil {
			continue
		}
		if value.Kind != yaml.ScalarNode {
			return errorAt(value, "%s must be one value; put it in quotes if it has brackets", key)
		}
		*into[key] = strings.TrimSpace(value.Value)
	}
	return nil
}
