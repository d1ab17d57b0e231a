package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestThePagesAreCurrent(t *testing.T) {
	for name := range pages {
		if err := run(filepath.Join("..", "..", "..", "docs", name), true); err != nil {
			t.Error(err)
		}
	}
}

func TestAStalePageFailsTheCheckUntilItIsWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "FEATURES.md")
	if err := os.WriteFile(path, []byte("# Features\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if run(path, true) == nil {
		t.Error("a stale page passed")
	}
	for _, check := range []bool{false, true} {
		if err := run(path, check); err != nil {
			t.Error(err)
		}
	}
}
