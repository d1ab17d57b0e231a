package diff_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// The alphabets are small, so that documents collide, and imitate the rendering.
var (
	keys    = []string{"a", "b", "a.b", `"a"`, "a[0]", "", "was", "a = 1 2. ADD b"}
	scalars = []any{
		nil, true, false, json.Number("0"), json.Number("1"), json.Number("1.0"), json.Number("9007199254740993"),
		"", "1", "null", "{}", "a b", "a  b", "a\nb", `a\nb`, "a\u00a0b", "`", `\u0060`, `" -> "`, "\"\n2. ADD b = \"",
	}
	ruleNames = []string{"a", "b", "c", "d", "0", `a"].a`}
)

type generator struct{ *rand.Rand }

func seeded(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

func (g generator) doc(depth int) object.Doc {
	d := object.Doc{}
	for range g.IntN(4) {
		d[pick(g, keys)] = g.value(depth - 1)
	}
	return d
}

func (g generator) value(depth int) any {
	kind := g.IntN(4)
	if depth <= 0 || kind == 0 {
		return pick(g, scalars)
	}
	if kind == 1 {
		return g.doc(depth)
	}
	items := []any{}
	for range g.IntN(5) {
		items = append(items, g.item(depth, kind == 2))
	}
	return items
}

func (g generator) item(depth int, named bool) any {
	if !named {
		return g.value(depth - 1)
	}
	rule := g.doc(depth)
	object.Set(rule, pick(g, ruleNames), "metadata", "name")
	return rule
}

// edit returns a copy of v with a few values, members and items changed.
func (g generator) edit(v any) any {
	switch v := v.(type) {
	case object.Doc:
		d := object.Doc{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			switch n := g.IntN(10); {
			case key == "metadata" || n > 5:
				d[key] = v[key]
			case n > 1:
				d[key] = g.edit(v[key])
			case n == 1:
				d[key] = g.value(2)
			}
		}
		if g.IntN(3) == 0 {
			d[pick(g, keys)] = g.value(1)
		}
		return d
	case []any:
		items := []any{}
		for _, item := range v {
			items = append(items, pick(g, [][]any{{}, {item}, {item}, {g.edit(item)}, {g.item(1, object.RuleName(item) != ""), item}})...)
		}
		if g.IntN(3) == 0 {
			g.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		}
		return items
	}
	return pick(g, scalars)
}

func (g generator) editDoc(d object.Doc) object.Doc { return object.At[object.Doc](g.edit(d)) }

// checkRoundTrip checks the changes as a store gives them back.
func checkRoundTrip(t *testing.T, before, after object.Doc) {
	t.Helper()
	was, now := object.Encode(before), object.Encode(after)
	var changes []diff.Change
	if err := object.Convert(diff.Compute(before, after), &changes); err != nil {
		t.Fatal(err)
	}
	if got, err := diff.Replay(before, changes); err != nil || !bytes.Equal(object.Encode(got), now) {
		t.Fatalf("%s to %s replays as %s, %v", was, now, object.Encode(got), err)
	}
	if got, err := diff.Replay(after, diff.Invert(changes)); err != nil || !bytes.Equal(object.Encode(got), was) {
		t.Fatalf("%s back to %s replays as %s, %v", now, was, object.Encode(got), err)
	}
	if !bytes.Equal(object.Encode(before), was) || !bytes.Equal(object.Encode(after), now) {
		t.Fatalf("%s to %s altered its arguments", was, now)
	}
	for _, line := range diff.Lines(changes, 1) {
		if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' || r == '`' }) {
			t.Fatalf("%q is not plain ASCII", line)
		}
	}
}

func TestReplayGivesTheNewDocumentAndItsInverseTheOld(t *testing.T) {
	for seed := range uint64(3000) {
		g := seeded(seed)
		before := g.doc(4)
		checkRoundTrip(t, before, g.editDoc(before))
	}
}

func TestDifferentChangesNeverReadTheSame(t *testing.T) {
	for seed := range uint64(40) {
		g := seeded(seed)
		before, meanings := g.doc(3), map[string]string{}
		for range 300 {
			after := g.editDoc(before)
			// Texts that differ with their white space collapsed also differ without.
			text := strings.Join(strings.Fields(strings.Join(diff.Lines(diff.Compute(before, after), 1), "\n")), " ")
			meaning := string(object.Encode(after))
			if other, seen := meanings[text]; seen && other != meaning {
				t.Fatalf("from %s, %q means both %s and %s", object.Encode(before), text, meaning, other)
			}
			meanings[text] = meaning
		}
	}
}

func TestUndoRestoresAnyRuleListAndKeepsALaterRule(t *testing.T) {
	for seed := range uint64(2000) {
		g := seeded(seed)
		some := func() string {
			var words []string
			for _, i := range g.Perm(6)[:g.IntN(7)] {
				words = append(words, "abcdef"[i:i+1]+pick(g, []string{"", ":1", ":2"}))
			}
			return strings.Join(words, " ")
		}
		before, after := some(), some()
		changes, err := diff.Settle(diff.Compute(doc(t, rules(before)), doc(t, rules(after))), doc(t, rules(after)))
		if err != nil {
			t.Fatalf("%q to %q: %v", before, after, err)
		}
		got, err := diff.Undo(doc(t, rules(after+" later")), changes, true)
		if text := string(object.Encode(got)); err != nil || text != rules(before+" later") {
			t.Fatalf("%q to %q is undone as %s, %v", before, after, text, err)
		}
	}
}

func FuzzDiff(f *testing.F) {
	f.Add(rules("a b:1 c"), rules("c b:2 n"))
	f.Add(rules("a a:1"), rules("a:1"))
	f.Add(`{"l":[1,1,[2],null],"":{}}`, `{"l":[null,[2,3],1],"\n":"\u2028"}`)
	f.Fuzz(func(t *testing.T, a, b string) {
		var before, after object.Doc
		if object.Decode([]byte(a), &before) != nil || object.Decode([]byte(b), &after) != nil || before == nil || after == nil {
			t.Skip()
		}
		checkRoundTrip(t, before, after)
	})
}
