package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

const root = "../../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryThreatHasGuardsAndIsInTheThreatModel(t *testing.T) {
	guards, err := tree(filepath.Join(root, "internal")).guards()
	if err != nil {
		t.Fatal(err)
	}
	page := read(t, filepath.Join(root, "docs", "THREAT_MODEL.md"))
	for _, threat := range threats {
		if _, err := choose(guards, []string{threat}); err != nil || !strings.Contains(page, "| `"+threat+"` |") {
			t.Errorf("threat %s has no guard, or no row in the threat model", threat)
		}
	}
}

func TestAGuardNeedsTwoMarkersThatFit(t *testing.T) {
	const site, code = "//guard:lock key == 7 => true\n", "return key == 7\n"
	const proof, test = "//proves:lock identity: A wrong key opens nothing\n", "func TestKey(t *testing.T) {\n"
	for source, fits := range map[string]bool{
		site + "// Why.\n" + code + proof + test:  true,
		site + code:                               false,
		proof + test:                              false,
		site + "return key == 8\n" + proof + test: false,
		site + code + site + code + proof + test:  false,
		site + code + proof + code:                false,
		site + code + strings.Replace(proof, "identity", "weather", 1) + test: false,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "door.go"), []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		if guards, err := tree(dir).guards(); (err == nil) != fits || (fits && guards[0].line != 2) {
			t.Errorf("got %v, %v for:\n%s", guards, err, source)
		}
	}
}

var few = []guard{{name: "alarm", threat: "trail"}, {name: "hose", threat: "trail"}, {name: "lock", threat: "identity"}}

func TestGuardsAreChosenByTheirNameOrTheirThreats(t *testing.T) {
	for names, want := range map[string]string{"": "alarm hose lock", "trail": "alarm hose", "lock hose": "hose lock", "trail flood": ""} {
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
	const source = `package door
		import "os"
		var exit, bolted = os.Exit, true
		func opens(key int) (open bool) { open, turned := key == 7, true; return open && turned }
		func slam(shut *bool) { *shut = true }`
	if err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":       {Data: []byte("module house\n")},
		"door/door.go": {Data: []byte(source)},
		"door/door_test.go": {Data: []byte(`package door
			import "testing"
			func TestWrongKey(t *testing.T) { if opens(1) { t.Fail() } }
			func TestRightKey(t *testing.T) { if !opens(7) { t.Fail() } }
			func TestSlam(t *testing.T) { var shut bool; if slam(&shut); !shut { t.Fail() } }
			func TestBolt(t *testing.T) { if !bolted { t.Fail() } }
			func TestSkipped(t *testing.T) { t.Skip() }
			func TestBroken(t *testing.T) { t.Fail() }`)},
	}); err != nil {
		t.Fatal(err)
	}
	cases := []struct {
		line                      int
		test, find, replace, want string
	}{
		{3, "TestWrongKey", "key == 7", "true", "door.TestWrongKey fails without it"},
		{4, "TestSlam", "*shut = true", "", "door.TestSlam fails without it"},
		{2, "TestBolt", "true", "false", "door.TestBolt fails without it"},
		{3, "TestRightKey", "key == 7", "true", "still passes"},
		{3, "TestWrongKey", "return", "exit(3); return", "TestWrongKey neither passes nor fails"},
		{3, "TestSkipped", "key == 7", "true", "is skipped"},
		{3, "TestBroken", "key == 7", "true", "fails with the guard in place"},
		{3, "TestWrong", "key == 7", "true", "did not run"},
		{2, "TestBolt", "true", "7, 8", "does not compile"},
	}
	var guards []guard
	for i, c := range cases {
		guards = append(guards, guard{name: string(rune('a' + i)), pkg: "door", test: c.test, file: "door/door.go", line: c.line, find: c.find, replace: c.replace})
	}
	var out strings.Builder
	if err := tree(dir).check(t.Context(), guards, &out); err == nil || !strings.HasSuffix(err.Error(), "not proved: d e f g h i") {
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
