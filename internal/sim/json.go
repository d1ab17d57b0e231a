package sim

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	segmentio "github.com/segmentio/encoding/json"
)

// Doc is a JSON object. In those that the tenant hands out, numbers are json.Number.
type Doc = map[string]any

// decode reads exactly one JSON value and keeps the digits of its numbers.
func decode(data []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	if err := d.Decode(into); err != nil {
		return err
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return errors.New("unexpected data after the JSON value")
	}
	return nil
}

// encode writes what encoding/json would. It is faster with maps, which every log record is.
func encode(v any) []byte {
	data, err := segmentio.Marshal(v)
	must(err)
	return data
}

func must(err error) {
	if err != nil {
		panic(fmt.Errorf("sim: %w", err))
	}
}

// clone returns a deep copy that holds only the types that decode produces.
func clone[T any](v T) T {
	var out T
	must(decode(encode(v), &out))
	return out
}

// at returns the value under the nested members, or the zero T.
func at[T any](v any, path ...string) T {
	for _, member := range path {
		doc, _ := v.(Doc)
		v = doc[member]
	}
	out, _ := v.(T)
	return out
}

// values returns, as text, the scalars under a dotted key. Lists on the way
// contribute every item.
func values(v any, key string) []string {
	switch v := v.(type) {
	case nil:
		return nil
	case Doc:
		member, rest, _ := strings.Cut(key, ".")
		return values(v[member], rest)
	case []any:
		var all []string
		for _, item := range v {
			all = append(all, values(item, key)...)
		}
		return all
	}
	if key != "" {
		return nil
	}
	if s, ok := v.(string); ok {
		return []string{s}
	}
	return []string{fmt.Sprint(v)}
}

// walk calls visit on every object within v, with the members that lead to it.
func walk(v any, visit func(path []string, doc Doc)) { walkBelow(nil, v, visit) }

// walkBelow is [walk] for the value at path.
func walkBelow(path []string, v any, visit func(path []string, doc Doc)) {
	switch v := v.(type) {
	case Doc:
		visit(path, v)
		for member, child := range v {
			walkBelow(append(path, member), child, visit)
		}
	case []any:
		for _, item := range v {
			walkBelow(path, item, visit)
		}
	}
}

// orEmpty makes a nil list print as [], as XC's do.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// uuid derives an identifier from seed, so that every run gives the same one.
func uuid(seed ...any) string {
	b := sha256.Sum256(fmt.Appendln(nil, seed...))
	b[6] = b[6]&0x0f | 0x40 // version 4
	b[8] = b[8]&0x3f | 0x80 // the standard variant
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
