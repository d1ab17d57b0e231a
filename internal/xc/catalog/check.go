package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
)

// Check returns the first way in which v, a tree decoded with json.Number,
// departs from the schema. XC drops an unknown member in silence, so a typo
// that passed here would be confirmed by a person and then not take effect.
//
// It is for what a change adds: a fetched object holds members that no schema
// lists. The error starts with the path from v to the fault.
func (s *Schema) Check(v any) error {
	err := s.CheckOwn(v)
	if err != nil || s == nil {
		return err
	}
	switch v := v.(type) {
	case []any:
		return s.checkItems(v)
	case map[string]any:
		if s.IsObject() {
			return s.checkMembers(v)
		}
		return s.checkValues(v)
	}
	return nil
}

// CheckOwn checks v itself: its type, a clash within a oneof group, and the count and
// uniqueness of items. It does not descend into v, and allows unknown members. It is
// for the parent of an edited value in a fetched object.
func (s *Schema) CheckOwn(v any) error {
	if s == nil || v == nil {
		return nil
	}
	switch v := v.(type) {
	case map[string]any:
		if s.IsObject() {
			return s.checkClashes(v)
		}
		if s.node.Type == data.Map {
			return checkCount(s.node.Rules, len(v), "entries")
		}
	case []any:
		if s.IsList() {
			return checkList(s.node.Rules, v)
		}
	case string:
		if s.node.Type == data.String {
			return checkString(s.node, v)
		}
	case json.Number:
		if s.node.Type == data.Integer {
			return checkInteger(s.node.Rules, v)
		}
	case bool:
		if s.node.Type == data.Boolean {
			return nil
		}
	}
	return fmt.Errorf("must be %s, not %s", s.expected(), describe(v))
}

func (s *Schema) expected() string {
	switch {
	case s.IsObject() && len(s.node.Members) == 0:
		return "the empty object {}"
	case s.IsObject(), s.node.Type == data.Map:
		return "an object"
	case s.node.Type == data.Integer:
		return "an integer"
	}
	return "a " + string(s.node.Type)
}

func (s *Schema) checkItems(items []any) error {
	schema := s.Item()
	for i, item := range items {
		err := schema.Check(item)
		if item == nil {
			err = errors.New("must not be null")
		}
		if err != nil {
			return within(fmt.Sprintf("[%d]", i), err)
		}
	}
	return nil
}

func (s *Schema) checkValues(entries map[string]any) error {
	schema := schemaOf(s.node.Item)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if err := schema.Check(entries[key]); err != nil {
			return within("["+quote(key)+"]", err)
		}
	}
	return nil
}

func (s *Schema) checkMembers(object map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		member := s.Member(name)
		value := object[name]
		if member == nil {
			return fmt.Errorf("unknown member %s; %s", quote(name), alternatives(name, s.Members()))
		}
		optional := s.group(name) == nil && !slices.Contains(s.node.Required, name)
		if optional && member.isZero(value) {
			continue
		}
		if err := member.Check(value); err != nil {
			return within(name, err)
		}
	}
	return s.checkRequired(object)
}

// checkRequired looks for each required member, or for one member of a required oneof group.
func (s *Schema) checkRequired(object map[string]any) error {
	for _, name := range s.node.Required {
		if group, ok := s.node.OneOf[name]; ok {
			if len(chosen(object, group)) == 0 {
				return fmt.Errorf("needs one of %s", strings.Join(group, ", "))
			}
		} else if object[name] == nil {
			return within(name, errors.New("is required"))
		}
	}
	return nil
}

// isZero reports whether v is how XC prints an unset string or list.
func (s *Schema) isZero(v any) bool {
	if items, ok := v.([]any); ok {
		return s.IsList() && len(items) == 0
	}
	// An unset enum is printed as its first value, and an unset time as null.
	return v == "" && s.node.Type == data.String && s.node.Enum == nil && s.node.Format != "timestamp"
}

// checkClashes refuses two members of one group, of which XC may keep either.
func (s *Schema) checkClashes(object map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(s.node.OneOf)) {
		if set := chosen(object, s.node.OneOf[name]); len(set) > 1 {
			return fmt.Errorf("%s exclude each other; keep one", strings.Join(set, " and "))
		}
	}
	return nil
}

// chosen returns the members of a oneof group that an object sets.
func chosen(object map[string]any, group []string) []string {
	return slices.DeleteFunc(slices.Clone(group), func(name string) bool { return object[name] == nil })
}

func checkList(rules data.Rules, items []any) error {
	if err := checkCount(rules, len(items), "items"); err != nil {
		return err
	}
	if rules.Unique {
		if first, second, ok := duplicate(items, canonical); ok {
			return fmt.Errorf("items %d and %d are the same; each must be unique", first, second)
		}
	}
	if rules.UniqueNames {
		if first, second, ok := duplicate(items, ruleName); ok {
			return fmt.Errorf("items %d and %d are both named %s; each name must be unique", first, second, quote(ruleName(items[first])))
		}
	}
	return nil
}

// duplicate finds two items with the same key. An empty key matches no other.
func duplicate(items []any, key func(any) string) (first, second int, found bool) {
	seen := make(map[string]int, len(items))
	for i, item := range items {
		k := key(item)
		earlier, ok := seen[k]
		if ok && k != "" {
			return earlier, i, true
		}
		seen[k] = i
	}
	return 0, 0, false
}

func canonical(v any) string {
	text, _ := json.Marshal(v) // v was decoded from JSON
	return string(text)
}

func ruleName(item any) string {
	rule, _ := item.(map[string]any)
	metadata, _ := rule["metadata"].(map[string]any)
	name, _ := metadata["name"].(string)
	return name
}
