package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func doc(t *testing.T, text string) object.Doc {
	t.Helper()
	var d object.Doc
	if err := object.Decode([]byte(text), &d); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return d
}

// list writes named rules: "a b:1" is the rule a, then the rule b with "v":1.
func list(names string) string {
	var items []string
	for word := range strings.FieldsSeq(names) {
		name, value, ok := strings.Cut(word, ":")
		if ok {
			value = `,"v":` + value
		}
		items = append(items, fmt.Sprintf(`{"metadata":{"name":%q}%s}`, name, value))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func rules(names string) string { return `{"r":` + list(names) + `}` }

func TestLinesStateEveryLeaf(t *testing.T) {
	for _, tt := range []struct{ name, before, after, want string }{
		{"nothing", `{"a":[1,{"b":null}]}`, `{"a":[1,{"b":null}]}`, ``},
		{"a switched choice", `{"s":{"monitoring":{}}}`, `{"s":{"blocking":{}}}`, "1. REMOVE s.monitoring = {}\n2. ADD s.blocking = {}"},
		{"null is not absent", `{}`, `{"a":null}`, `1. ADD a = null`},
		{"a number is not its text", `{"a":1}`, `{"a":"1"}`, `1. CHANGE a: 1 -> "1"`},
		{"a big number", `{"a":9007199254740992}`, `{"a":9007199254740993}`, `1. CHANGE a: 9007199254740992 -> 9007199254740993`},
		{"another type", `{"a":null}`, `{"a":{"b":[1]}}`, "1. CHANGE a: null -> {b: [1]}"},
		{"items by value", `{"l":["a","b","c"]}`, `{"l":["b","c","d"]}`, "1. REMOVE l[0] = \"a\"\n2. ADD l[2] = \"d\""},
		{"rules by name", rules("a b:1"), rules("b:2"), "1. REMOVE r[\"a\"] = {metadata: {name: \"a\"}}\n2. CHANGE r[\"b\"].v: 1 -> 2"},
		{"a rule in front", rules("a"), rules("n a"), "1. ADD r[\"n\"] (index 0, before \"a\") = {metadata: {name: \"n\"}}"},
		{"a rule at the end", rules("a"), rules("a n"), "1. ADD r[\"n\"] (index 1, last) = {metadata: {name: \"n\"}}"},
		{"a long value", `{}`, `{"a":{"b":"` + strings.Repeat("b", 60) + `","c":[{"d":1},[]]}}`, `1. ADD a = {b: "` + strings.Repeat("b", 60) + "\",\n   c: [{d: 1}, []]}"},
		{"one move, not three", rules("a b c d"), rules("b c d a"), `1. MOVE r["a"] (from index 0 to 3)`},
		{"twins have no name", rules("a:1 a:2"), rules("a:2 a:1"), `1. MOVE r[1] (from index 1 to 0)`},
		{"a key with a dot", `{}`, `{"a.b":1}`, `1. ADD "a.b" = 1`},
		{"deceptive text", `{}`, `{"a":"\n\u0060\u202e\u0430  \ud83d\ude00"}`, `1. ADD a = "\n\u0060\u202e\u0430 \u0020\ud83d\ude00"`},
	} {
		got := strings.Join(diff.Lines(diff.Compute(doc(t, tt.before), doc(t, tt.after)), 1), "\n")
		if got != tt.want {
			t.Errorf("%s:\n%s\nwant:\n%s", tt.name, got, tt.want)
		}
	}
}

func TestViewsTellNullFromAbsent(t *testing.T) {
	got := object.Encode(diff.Views(diff.Compute(doc(t, `{"a":null,"b":null,"l":[1,2]}`), doc(t, `{"b":1,"l":[2,1]}`))))
	want := `[{"op":"remove","path":"a","old":null},{"op":"change","path":"b","old":null,"new":1},` +
		`{"op":"move","path":"l[1]","position":"from index 1 to 0"}]`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestAChangeHoldsNothingOfItsNeighbours(t *testing.T) {
	changes := diff.Compute(doc(t, `{"l":[{"value":"hunter2"}]}`), doc(t, `{"l":[{"value":"hunter2"},{"value":"x"}]}`))
	if stored := string(object.Encode(changes)); strings.Contains(stored, "hunter2") {
		t.Errorf("stored as %s", stored)
	}
}

func TestReplayRefusesAnotherDocument(t *testing.T) {
	for _, tt := range []struct{ before, after, other string }{
		{`{"a":{"b":1}}`, `{"a":{"b":2}}`, `{}`},
		{`{"l":[1,2]}`, `{"l":[1]}`, `{"l":[1]}`},
		{`{"l":[1,2]}`, `{"l":[1,2,3]}`, `{"l":[1]}`},
	} {
		if got, err := diff.Replay(doc(t, tt.other), diff.Compute(doc(t, tt.before), doc(t, tt.after))); err == nil {
			t.Errorf("%+v gave %v", tt, got)
		}
	}
}

const (
	narrow = `{"id":1,"name":"q"}`
	broad  = `{"id":1}`
	filled = `{"id":1,"context":"ANY"}`
)

func items(each ...string) string { return `{"l":[` + strings.Join(each, ",") + `]}` }

func TestSettleBelievesOnlyTheReadBack(t *testing.T) {
	for _, tt := range []struct {
		name, before, after, stored string
		took                        bool
	}{
		{"the old object was kept", `{"monitoring":{}}`, `{"blocking":{}}`, `{"monitoring":{}}`, false},
		{"both choices are there", `{"monitoring":{}}`, `{"blocking":{}}`, `{"monitoring":{},"blocking":{}}`, false},
		{"a marker was dropped", `{}`, `{"a":{"on":{}}}`, `{"a":{}}`, false},
		{"another value", `{"a":1}`, `{"a":2}`, `{"a":3}`, false},
		{"a rule is missing", rules("a"), rules("a n"), rules("a"), false},
		{"a rule says something else", rules(""), rules("n:1"), rules("n:2"), false},
		{"a rule is behind the one that it must precede", rules("a"), rules("n a"), rules("a n"), false},
		{"a removed rule is still there", rules("a b"), rules("b"), rules("a b"), false},
		{"only a narrower item is before the slot", items(narrow), items(narrow, broad), items(narrow), false},
		{"only a narrower item is in the slot", items(narrow), items(broad, narrow), items(narrow), false},
		{"a reference was filled in", `{}`, `{"ref":{"name":"w"}}`, `{"ref":{"name":"w","tenant":"t"}}`, true},
		{"unset is spelt otherwise", `{"x":1}`, `{"a":{"s":"","l":[],"n":0}}`, `{"x":null,"a":{"l":null}}`, true},
		{"a time is spelt otherwise", `{}`, `{"t":"2030-01-01T01:00:00+01:00"}`, `{"t":"2030-01-01T00:00:00.000Z"}`, true},
		{"items were sorted", items(`"b"`), items(`"b"`, `"a"`), items(`"a"`, `"b"`), true},
	} {
		_, err := diff.Settle(diff.Compute(doc(t, tt.before), doc(t, tt.after)), doc(t, tt.stored))
		if (err == nil) != tt.took {
			t.Errorf("%s: error %v, want took = %v", tt.name, err, tt.took)
		}
	}
}

//proves:revert-moved overwrite: A revert refuses what has changed since
func TestUndo(t *testing.T) {
	const conflict, pending = "", "pending"
	nested := func(names string) string { return `{"x":` + rules(names) + `}` }
	// stored is the read-back, if it is not after itself.
	for _, tt := range []struct{ name, before, after, stored, now, want string }{
		{"keeps a later change", `{"m":{},"n":1}`, `{"b":{},"n":1}`, "", `{"b":{},"n":2}`, `{"m":{},"n":2}`},
		{"keeps later rules", rules("a"), rules("a n"), "", rules("x a:1 n y"), rules("x a:1 y")},
		{"keeps a rule that joined the new list", `{"x":null}`, nested("n"), "", nested("n y"), nested("y")},
		{"removes the list that it made", `{"x":null}`, nested("n"), "", nested("n"), `{"x":null}`},
		{"removes a rule with its defaults", rules("a"), rules("a n"), rules("a n:7"), rules("a n:7"), rules("a")},
		{"removes a pending rule with its defaults", rules("a"), rules("a n"), pending, rules("a n:7"), rules("a")},
		{"removes pending items with their defaults", items(), items(broad, `{"id":2}`), pending, items(filled, `{"id":2,"context":"ANY"}`), items()},
		{"removes its own item, not a narrower one", items(narrow), items(narrow, broad), items(narrow, filled), items(narrow, filled), items(narrow)},
		{"returns a rule between its neighbours", rules("a b c"), rules("a c"), "", rules("x y a c"), rules("x y a b c")},
		{"returns a rule before the one neighbour left", rules("a b c"), rules("a c"), "", rules("x y z c"), rules("x y z b c")},
		{"returns a rule after the one neighbour left", rules("a b c"), rules("a c"), "", rules("x a y"), rules("x a b y")},
		{"returns the first rule to the front", rules("a b"), rules("b"), "", rules("b x"), rules("a b x")},
		{"the value was changed again", `{"a":1}`, `{"a":2}`, "", `{"a":3}`, conflict},
		{"the choice was switched back", `{"m":{}}`, `{"b":{}}`, "", `{"m":{}}`, conflict},
		{"the parent is gone", nested("a b"), nested("a"), "", `{"x":null}`, conflict},
		{"the new list's holder was edited", `{}`, nested("n"), "", `{"x":{"on":{},"r":` + list("n") + `}}`, conflict},
		{"the added rule was edited", rules("a"), rules("a n:1"), "", rules("a n:2"), conflict},
		{"the added rule was extended", rules("a"), rules("a n"), "", rules("a n:2"), conflict},
		{"the added rule is gone", rules("a"), rules("a n"), "", rules("a"), conflict},
		{"the pending item never arrived", items(narrow), items(narrow, broad), pending, items(narrow), conflict},
		{"the removed rule's name is taken", rules("a b"), rules("a"), "", rules("b:9 a"), conflict},
		{"the neighbours changed places", rules("a b c"), rules("a c"), "", rules("c a"), conflict},
	} {
		t.Run(tt.name, func(t *testing.T) {
			changes := diff.Compute(doc(t, tt.before), doc(t, tt.after))
			if tt.stored != "" && tt.stored != pending {
				var err error
				if changes, err = diff.Settle(changes, doc(t, tt.stored)); err != nil {
					t.Fatal(err)
				}
			}
			now := doc(t, tt.now)
			got, err := diff.Undo(now, changes, tt.stored != pending)
			if (err != nil) != (tt.want == conflict) || err == nil && !cmp.Equal(got, doc(t, tt.want)) {
				t.Errorf("got %s, %v; want %q", object.Encode(got), err, tt.want)
			}
			if !cmp.Equal(now, doc(t, tt.now)) {
				t.Error("Undo altered its argument")
			}
		})
	}
}
