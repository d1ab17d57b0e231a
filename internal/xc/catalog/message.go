package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxQuoted = 60 // characters of a caller's value in a message
	maxListed = 16 // alternatives that are worth spelling out
)

// A pathError is an error with the path of the member that it is about.
type pathError struct {
	path string
	err  error
}

func (e *pathError) Error() string { return e.path + ": " + e.err.Error() }

// within puts step, a member's name or an [index], in front of err's path.
func within(step string, err error) error {
	inner, ok := errors.AsType[*pathError](err)
	if !ok {
		return &pathError{step, err}
	}
	if !strings.HasPrefix(inner.path, "[") {
		step += "."
	}
	return &pathError{step + inner.path, inner.err}
}

// alternatives says what could have been written in place of got.
func alternatives(got string, allowed []string) string {
	if len(allowed) == 0 {
		return "this object must be empty"
	}
	got = strings.ToLower(shorten(got))
	distance := func(s string) int {
		s = strings.ToLower(s)
		if strings.HasSuffix(s, "_"+got) { // US for COUNTRY_US
			return 1
		}
		return levenshtein.ComputeDistance(got, s)
	}
	nearest := slices.MinFunc(allowed, func(a, b string) int { return distance(a) - distance(b) })
	if len(allowed) > maxListed {
		return fmt.Sprintf("the nearest of the %d allowed is %s", len(allowed), nearest)
	}
	list := "allowed: " + strings.Join(allowed, ", ")
	if distance(nearest) <= len(nearest)/3 {
		return fmt.Sprintf("did you mean %s? (%s)", nearest, list)
	}
	return list
}

func describe(v any) string {
	switch v := v.(type) {
	case map[string]any:
		return "an object"
	case []any:
		return "a list"
	case string:
		return "the string " + quote(v)
	}
	return shorten(fmt.Sprint(v))
}

func quote(s string) string { return strconv.Quote(shorten(s)) }

func shorten(s string) string {
	if short := fmt.Sprintf("%.*s", maxQuoted, s); len(short) < len(s) {
		return short + "..."
	}
	return s
}
