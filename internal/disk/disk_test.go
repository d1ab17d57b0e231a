package disk_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/disk"
)

func TestAFailedReplaceKeepsTheOldContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.json")
	for _, content := range []string{"first", "second"} {
		if err := disk.Replace(path, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(path+".tmp", 0o700); err != nil { // in the way of the draft
		t.Fatal(err)
	}
	err := disk.Replace(path, []byte("third"))
	if got, _ := os.ReadFile(path); err == nil || string(got) != "second" {
		t.Errorf("got %q, %v", got, err)
	}
}
