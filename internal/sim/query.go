package sim

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// query is a log filter, such as {action="block", signatures.id=~"1|2"}.
type query []matcher

type matcher struct {
	key     string
	accepts func(string) bool
	negated bool
	// quoted is the value as it was written.
	quoted  string
	isRegex bool
}

var matcherSyntax = regexp.MustCompile(`^\s*([\w.@]+)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*")\s*(?:,|$)`)

// parseQuery takes the syntax and its escapes from Prometheus, as XC does. Expressions are Lucene's.
func parseQuery(text string) (query, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	rest, opened := strings.CutPrefix(text, "{")
	rest, closed := strings.CutSuffix(rest, "}")
	if !opened || !closed {
		return nil, errors.New("invalid query: matchers must be in braces")
	}
	var q query
	for strings.TrimSpace(rest) != "" {
		m := matcherSyntax.FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("invalid query: cannot parse %q", rest)
		}
		rest = rest[len(m[0]):]
		key := m[1]
		operator := m[2]
		quoted := m[3]
		isRegex := strings.HasSuffix(operator, "~")
		accepts, err := acceptor(quoted, isRegex)
		if err != nil {
			return nil, fmt.Errorf("invalid query: value of %s: %w", key, err)
		}
		q = append(q, matcher{key: key, accepts: accepts, negated: strings.HasPrefix(operator, "!"), quoted: quoted, isRegex: isRegex})
	}
	return q, nil
}

// acceptor returns the test for a quoted value: equality with it, or a match if it is a regular
// expression.
func acceptor(quoted string, isRegex bool) (func(string) bool, error) {
	value, err := strconv.Unquote(quoted)
	if err != nil {
		return nil, err
	}
	if !isRegex {
		return func(s string) bool { return s == value }, nil
	}
	a, err := compileExpression(value)
	if err != nil {
		return nil, err
	}
	return a.Matches, nil
}

// valuesIn also looks among the labels, where an alert keeps its keys.
func valuesIn(doc Doc, key string) []string {
	if found := values(doc, key); found != nil {
		return found
	}
	return values(doc["labels"], key)
}

func (m matcher) holds(found []string) bool {
	return slices.ContainsFunc(found, m.accepts) != m.negated
}

func (q query) matches(doc Doc) bool {
	return !slices.ContainsFunc(q, func(m matcher) bool { return !m.holds(valuesIn(doc, m.key)) })
}

// filter returns the matching records of log within w, in a new slice. A key
// that no record has matches nothing, even when negated, and is no error.
func (q query) filter(log []*record, w window) []*record {
	for _, m := range q {
		if m.negated && !slices.ContainsFunc(log, column(m.key, func(found []string) bool { return found != nil })) {
			return nil
		}
	}
	return q.keep(w.slice(log))
}

func (q query) keep(records []*record) []*record {
	hits := slices.Clone(records)
	for _, m := range q {
		hits = slices.DeleteFunc(hits, column(m.key, func(found []string) bool { return !m.holds(found) }))
	}
	return hits
}

// window is a span of time that includes both of its ends.
type window struct{ start, end time.Time }

// slice returns the part of log, which is oldest first, that lies within w.
func (w window) slice(log []*record) []*record {
	index := func(t time.Time) int {
		i, _ := slices.BinarySearchFunc(log, t, func(r *record, t time.Time) int { return r.time.Compare(t) })
		return i
	}
	return log[index(w.start):index(w.end.Add(time.Nanosecond))]
}

// period is the part of a request that says when.
type period struct {
	Start string `json:"start_time"`
	End   string `json:"end_time"`
}

func (p period) window() (window, error) {
	const byDefault = 10 * time.Minute
	start, startErr := parseTime(p.Start)
	end, endErr := parseTime(p.End)
	if err := errors.Join(startErr, endErr); err != nil {
		return window{}, err
	}
	switch {
	case p.Start == "" && p.End == "":
		end = time.Now()
		start = end.Add(-byDefault)
	case p.Start == "":
		start = end.Add(-byDefault)
	case p.End == "":
		end = start.Add(byDefault)
	case end.Before(start):
		return window{}, errors.New("start_time cannot be after end_time")
	}
	return window{start, end}, nil
}

// parseTime reads RFC 3339 or Unix seconds, and gives the zero time for "".
func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(seconds, 0), nil
	}
	return time.Parse(time.RFC3339, text)
}

// parseStep reads a span in seconds, minutes or hours.
func parseStep(text string) (time.Duration, error) {
	step, err := time.ParseDuration(text)
	if err != nil || step < time.Second {
		return 0, fmt.Errorf("invalid step %q: the units are s, m and h", text)
	}
	return step, nil
}
