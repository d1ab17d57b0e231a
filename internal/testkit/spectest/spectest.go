// Package spectest lets tests use F5's OpenAPI files and captures from real
// tenants, which the repository cannot hold. They sit beside it, in
// ../shared/openapi and ../shared/real. Without them such tests are skipped,
// unless REQUIRE_SHARED=1 makes that a failure.
//
// It does not use the catalog, so that a mistake there cannot vouch for itself.
package spectest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// shared is located before any test can change the working directory.
var shared = locate()

var errAbsent = errors.New("REQUIRE_SHARED=1, but there is no ../shared/openapi beside the repository")

// locate returns the shared folder, or "" if it is absent.
func locate() string {
	root, err := os.Getwd()
	for err == nil && !exists(root, "internal", "testkit") {
		if root == filepath.Dir(root) {
			return ""
		}
		root = filepath.Dir(root)
	}
	dir := filepath.Join(root, "..", "shared")
	if err != nil || !exists(dir, "openapi") {
		return ""
	}
	return dir
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func required() bool { return os.Getenv("REQUIRE_SHARED") == "1" }

// Available reports whether the shared folder is there.
func Available() bool { return shared != "" }

// Dir returns the shared folder, and ends the test if it is absent.
func Dir(t testing.TB) string {
	t.Helper()
	switch {
	case Available():
	case required():
		t.Fatal(errAbsent)
	default:
		t.Skip("needs ../shared beside the repository")
	}
	return shared
}

// Real returns the captures that match a pattern such as "app_firewall/*.json",
// by their names relative to real/. A pattern that matches none fails the test,
// which would otherwise pass having checked nothing.
func Real(t testing.TB, pattern string) map[string][]byte {
	t.Helper()
	captures := os.DirFS(filepath.Join(Dir(t), "real"))
	names, err := fs.Glob(captures, pattern)
	if len(names) == 0 {
		t.Fatal(errors.Join(errors.New("no capture matches "+pattern), err))
	}
	files := make(map[string][]byte, len(names))
	for _, name := range names {
		files[name], err = fs.ReadFile(captures, name)
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}
