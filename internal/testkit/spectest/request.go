package spectest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
)

// CheckRequest compares a request with F5's OpenAPI files: the method and path,
// the query parameters, and the body's members, types, enums and oneof groups.
// It allows what XC is known to accept beyond the files. Without the shared
// folder it returns nil, unless REQUIRE_SHARED=1. It is safe for concurrent use.
func CheckRequest(method, target string, body []byte) error {
	return CheckReplace(method, target, body, nil)
}

// CheckReplace is CheckRequest for an object that may be older than the files.
// It forgives the faults that before, the stored {metadata, spec}, already had.
func CheckReplace(method, target string, body, before []byte) error {
	if !Available() {
		if required() {
			return errAbsent
		}
		return nil
	}
	if err := check(method, target, body, before); err != nil {
		return fmt.Errorf("%s %s: %w", method, target, err)
	}
	return nil
}

func check(method, target string, body, before []byte) error {
	u, err := url.Parse(target)
	if err != nil {
		return err
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return err
	}
	doc, op, err := findOperation(method, u.EscapedPath())
	if err != nil {
		return err
	}
	found, err := bodyProblems(doc, op, body)
	if err != nil {
		return err
	}
	if len(before) > 0 {
		old, err := bodyProblems(doc, op, before)
		if err != nil {
			return fmt.Errorf("the stored object: %w", err)
		}
		found = withoutOld(found, old)
	}
	var errs []error
	for _, p := range append(queryProblems(doc, op, query), found...) {
		errs = append(errs, fmt.Errorf("%s: %s", p.path, p.text))
	}
	return errors.Join(errs...)
}

var index = regexp.MustCompile(`\[\d+\]`)

// withoutOld lets each old problem excuse one new one. Positions in lists are
// ignored, because adding or removing a rule moves its neighbours.
func withoutOld(found, old []problem) []problem {
	unplaced := func(p problem) problem { return problem{index.ReplaceAllString(p.path, "[]"), p.text} }
	excuses := map[problem]int{}
	for _, p := range old {
		excuses[unplaced(p)]++
	}
	return slices.DeleteFunc(found, func(p problem) bool {
		excuses[unplaced(p)]--
		return excuses[unplaced(p)] >= 0
	})
}

func queryProblems(doc *document, op *operation, query url.Values) []problem {
	v := validator{doc: doc}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		i := slices.IndexFunc(op.Parameters, func(p parameter) bool { return p.In == "query" && p.Name == name })
		if i < 0 {
			v.report("?"+name, "unknown query parameter")
			continue
		}
		s := op.Parameters[i].Schema
		if s.Items != nil {
			s = s.Items
		} else if len(query[name]) > 1 {
			v.report("?"+name, "given more than once")
		}
		for _, text := range query[name] {
			v.value("?"+name, s, queryValue(s, text))
		}
	}
	return v.problems
}

// queryValue gives the text of a query parameter its JSON type.
func queryValue(s *schema, text string) any {
	if b, err := strconv.ParseBool(text); err == nil && s.Type == "boolean" {
		return b
	}
	if s.Type == "integer" {
		return json.Number(text)
	}
	return text
}

func bodyProblems(doc *document, op *operation, body []byte) ([]problem, error) {
	if op.RequestBody == nil {
		if len(body) > 0 {
			return nil, errors.New("the operation takes no body")
		}
		return nil, nil
	}
	var tree map[string]any
	dec := json.NewDecoder(bytes.NewReader(body))
	dec.UseNumber()
	if !json.Valid(body) || dec.Decode(&tree) != nil || tree == nil {
		return nil, errors.New("the body is not one JSON object")
	}
	v := validator{doc: doc}
	v.value("body", doc.bodySchema(op.RequestBody), tree)
	v.logQuery(op.RPC, tree)
	return v.problems, nil
}
