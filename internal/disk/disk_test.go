package disk_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/disk"
)

func TestReplacesSideBySideLeaveOneWholeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "record.json")
	contents := []string{"a", strings.Repeat("b", 1<<16), "cc", strings.Repeat("d", 1<<12)}
	var writers sync.WaitGroup
	for _, content := range contents {
		writers.Go(func() {
			if err := disk.Replace(path, []byte(content)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got, err := os.ReadFile(path); !slices.Contains(contents, string(got)) {
		t.Errorf("got %.20q, %v", got, err)
	}
}

func TestAFailedReplaceLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "taken"), 0o700); err != nil {
		t.Fatal(err)
	}
	err := disk.Replace(filepath.Join(dir, "taken"), []byte("text"))
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 1 {
		t.Errorf("got %v, and left %v", err, left)
	}
}
