package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	pageFile    = "docs/THREAT_MODEL.md"
	tablesStart = "<!-- Written by go run ./internal/dev/guardcheck -doc, from here to the next comment. -->\n"
	tablesEnd   = "<!-- End of the written tables. -->\n"
)

func writePage(path string, guards []guard) error {
	page, err := os.ReadFile(path) //nolint:gosec // a page of the manual
	if err != nil {
		return err
	}
	fresh, err := withTables(string(page), guards)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(fresh), 0o644) //nolint:gosec // the same page
}

// withTables returns page with one table for each threat between its markers.
func withTables(page string, guards []guard) (string, error) {
	before, rest, _ := strings.Cut(page, tablesStart)
	_, after, ok := strings.Cut(rest, tablesEnd)
	if !ok {
		return "", fmt.Errorf("%s lacks the lines %q and %q", pageFile, tablesStart, tablesEnd)
	}
	var b strings.Builder
	for _, t := range threats {
		fmt.Fprintf(&b, "\n### %s\n\nReplay: `go run ./internal/dev/guardcheck %s`\n\n| Guard | What holds | Test |\n|---|---|---|\n", t.title, t.name)
		for _, g := range guards {
			if g.threat == t.name {
				fmt.Fprintf(&b, "| [`%s`](../internal/%s) | %s | `%s.%s` |\n", g.name, g.file, g.promise, filepath.Base(g.pkg), g.test)
			}
		}
	}
	return before + tablesStart + b.String() + "\n" + tablesEnd + after, nil
}
