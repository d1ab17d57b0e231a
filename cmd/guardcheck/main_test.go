package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const root = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryGuardAndItsTestAreStillThere(t *testing.T) {
	internal := filepath.Join(root, "internal")
	var names []string
	for _, threat := range threats {
		names = append(names, threat.name)
		for _, g := range threat.guards {
			names = append(names, g.name)
			if _, err := tree(internal).without(g); err != nil {
				t.Errorf("%s: %v", g.name, err)
			}
			files, _ := filepath.Glob(filepath.Join(internal, g.pkg, "*_test.go"))
			if !slices.ContainsFunc(files, func(file string) bool { return strings.Contains(read(t, file), "\nfunc "+g.test+"(") }) {
				t.Errorf("%s: %s has no %s", g.name, g.pkg, g.test)
			}
		}
	}
	for i, name := range names {
		if slices.Index(names, name) != i {
			t.Errorf("the name %s is used twice", name)
		}
	}
}

func TestTheThreatModelIsCurrent(t *testing.T) {
	page := read(t, filepath.Join(root, pageFile))
	if fresh, err := withTables(page, threats); fresh != page {
		t.Errorf("%s is not current; run go run ./cmd/guardcheck -doc (%v)", pageFile, err)
	}
}

var few = []threat{{name: "fire", guards: []guard{{name: "alarm"}, {name: "hose"}}}, {name: "theft", guards: []guard{{name: "lock"}}}}

func TestOnlyTheTablesOfAPageAreWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(path, []byte("before\n"+tablesStart+"stale\n"+tablesEnd+"after\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := writePage(path, few)
	if page := read(t, path); err != nil || !strings.HasPrefix(page, "before\n") || !strings.HasSuffix(page, "after\n") ||
		strings.Contains(page, "stale") || !strings.Contains(page, "`hose`") {
		t.Errorf("%v:\n%s", err, page)
	}
	if _, err := withTables(tablesEnd, few); err == nil {
		t.Error("a page without its first marker was accepted")
	}
}

func TestGuardsAreChosenByTheirNameOrTheirThreats(t *testing.T) {
	for names, want := range map[string]string{"": "alarm hose lock", "fire": "alarm hose", "lock hose": "hose lock", "fire flood": ""} {
		guards, err := choose(few, strings.Fields(names))
		var got []string
		for _, g := range guards {
			got = append(got, g.name)
		}
		if strings.Join(got, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %v, %v", names, got, err)
		}
	}
}

func TestOnlyATestThatStartsToFailIsProof(t *testing.T) {
	dir := t.TempDir()
	const source = "package door\nimport \"os\"\nvar exit = os.Exit\nfunc opens(key int) bool { return key == 7 }\n"
	if err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":       {Data: []byte("module house\n")},
		"door/door.go": {Data: []byte(source)},
		"door/door_test.go": {Data: []byte(`package door
			import "testing"
			func TestWrongKey(t *testing.T) { if opens(1) { t.Fail() } }
			func TestRightKey(t *testing.T) { if !opens(7) { t.Fail() } }
			func TestSkipped(t *testing.T) { t.Skip() }
			func TestBroken(t *testing.T) { t.Fail() }`)},
	}); err != nil {
		t.Fatal(err)
	}
	cases := []struct{ test, find, replace, want string }{
		{"TestWrongKey", "key == 7", "true", "door.TestWrongKey fails without it"},
		{"TestRightKey", "key == 7", "true", "still passes"},
		{"TestWrongKey", "key == 7", "7", "does not compile"},
		{"TestWrongKey", "return", "exit(3); return", "neither passes nor fails"},
		{"TestWrongKey", "key == 8", "true", "0 times"},
		{"TestWrongKey", "key", "true", "2 times"},
		{"TestSkipped", "key == 7", "true", "is skipped"},
		{"TestBroken", "key == 7", "true", "fails with the guard in place"},
		{"TestWrong", "key == 7", "true", "does not exist"},
	}
	var guards []guard
	for i, c := range cases {
		guards = append(guards, guard{name: string(rune('a' + i)), pkg: "door", test: c.test, file: "door/door.go", find: c.find, replace: c.replace})
	}
	var out strings.Builder
	if err := tree(dir).check(t.Context(), guards, &out); err == nil || !strings.HasSuffix(err.Error(), "not proved: b c d e f g h i") {
		t.Errorf("got %v", err)
	}
	for _, c := range cases {
		if strings.Count(out.String(), c.want) != 1 {
			t.Errorf("%q is not once in:\n%s", c.want, &out)
		}
	}
	if read(t, filepath.Join(dir, "door", "door.go")) != source {
		t.Error("the tree was modified")
	}
}
