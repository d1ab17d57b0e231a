package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
)

func TestEachNoticeIsListedOnceAndAModuleWithNoneFails(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"LICENSE": {}, "a/Licence.txt": {}, "a/license.go": {}, "a/sub/NOTICE": {}, "a/unused/COPYING": {}, "b/b.go": {},
	}); err != nil {
		t.Fatal(err)
	}
	a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	got, err := noticesOf([]linked{{"a@v1", a, a}, {"a@v1", a, filepath.Join(a, "sub")}})
	want := []notice{{"a@v1/Licence.txt", filepath.Join(a, "Licence.txt")}, {"a@v1/sub/NOTICE", filepath.Join(a, "sub", "NOTICE")}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if _, err := noticesOf([]linked{{"b@v1", b, b}}); err == nil {
		t.Error("a module with no licence passed")
	}
}
