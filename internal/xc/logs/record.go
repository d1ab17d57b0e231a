package logs

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	// maxText and maxFew keep any one record well inside a result.
	maxText = 200
	maxFew  = 10
)

// Text is a string that is kept exactly, and cut short only in JSON.
type Text string

// MarshalText masks and bounds the text.
func (t Text) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

func (t Text) String() string { return sanitize.Prose(withoutQueries(string(t)), maxText) }

func withoutQueries(text string) string {
	if !strings.Contains(text, "?") {
		return text
	}
	return pathAndQuery.ReplaceAllStringFunc(text, sanitize.Path)
}

var pathAndQuery = regexp.MustCompile(`/[^\s/?]*\?\S+`)

// Few is a list that is kept whole, and cut short only in JSON, where its last
// item then counts the rest.
type Few[T any] []T

// Whole returns every item, for [object.EncodeWhole].
func (f Few[T]) Whole() any { return []T(f) }

// MarshalJSON bounds the list.
func (f Few[T]) MarshalJSON() ([]byte, error) {
	items := make([]any, 0, maxFew+1)
	for _, item := range f[:min(len(f), maxFew)] {
		items = append(items, item)
	}
	if len(f) > maxFew {
		items = append(items, fmt.Sprintf("...[%d more]", len(f)-maxFew))
	}
	return object.Encode(items), nil
}

// A record is a log record as XC sent it. No schema describes one, so its readers
// expect absent members, quoted numbers, and {} in place of [].
type record object.Doc

// parseRecord returns nil if text is no JSON object.
func parseRecord(text string) record {
	var tree any // which is filled without reflection, unlike a map
	if object.Decode([]byte(text), &tree) != nil {
		return nil
	}
	doc, _ := tree.(object.Doc)
	return doc
}

// raw returns the first of the members that has a value.
func (r record) raw(keys ...string) string {
	for _, key := range keys {
		switch v := r[key].(type) {
		case json.Number:
			return v.String()
		case string:
			if v != "" && v != "UNKNOWN" {
				return v
			}
		}
	}
	return ""
}

// text is raw, made safe to show.
func (r record) text(keys ...string) string { return Text(r.raw(keys...)).String() }

// path returns a member that holds a path, without its tokens or the values of its query.
func (r record) path(key string) string { return sanitize.Path(r.raw(key)) }

func (r record) number(key string) float64 {
	n, err := strconv.ParseFloat(r.raw(key), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0
	}
	return n
}

func (r record) time(keys ...string) time.Time {
	for _, key := range keys {
		t, err := time.Parse(time.RFC3339, r.raw(key))
		year := t.UTC().Year()
		isPlausible := 1 < year && year < 9999
		if err == nil && isPlausible {
			return t.UTC()
		}
	}
	return time.Time{}
}

// when returns the time under which XC files the record.
func (r record) when() time.Time { return r.time("time", "@timestamp", "startsAt") }

func (r record) child(key string) record { return object.At[object.Doc](object.Doc(r), key) }

// each decodes the objects in a list.
func each[T any](r record, key string, decode func(record) T) []T {
	var items []T
	for _, item := range object.At[[]any](object.Doc(r), key) {
		if doc, ok := item.(object.Doc); ok {
			items = append(items, decode(doc))
		}
	}
	return items
}

func (r record) name() string { return r.text("name") }

// suffixed returns the member whose name ends in suffix.
func (r record) suffixed(suffix string) string {
	for key := range r {
		if strings.HasSuffix(key, suffix) {
			return r.text(key)
		}
	}
	return ""
}
