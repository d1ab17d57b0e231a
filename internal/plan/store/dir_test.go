//go:build unix

package store_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

func TestRecordsOutliveTheProcessAndStayPrivate(t *testing.T) {
	dir, r := filepath.Join(t.TempDir(), "new", "records"), newRecord()
	file := filepath.Join(dir, r.PlanID+".json")
	checkPrivate := func() {
		t.Helper()
		for path, want := range map[string]fs.FileMode{dir: 0o700, file: 0o600} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
				t.Errorf("%s: %v, %v", path, info, err)
			}
			must(t, os.Chmod(path, 0o770)) // as a volume's fsGroup does
		}
	}
	must(t, withDir(t, dir).PutRecord(t.Context(), r))
	checkPrivate()
	if got, err := withDir(t, dir).Record(t.Context(), r.PlanID); err != nil || !cmp.Equal(got, r) {
		t.Errorf("got %+v, %v", got, err)
	}
	checkPrivate()
}

func TestAnIDCannotLeaveTheDirectory(t *testing.T) {
	root, r := t.TempDir(), newRecord()
	must(t, withDir(t, root).PutRecord(t.Context(), r))
	if got, _ := withDir(t, filepath.Join(root, "inner")).Record(t.Context(), "../"+r.PlanID); got != nil {
		t.Errorf("got %+v", got)
	}
}

func TestARecordThatCannotBeWrittenIsAnError(t *testing.T) {
	dir := t.TempDir()
	s := withDir(t, dir)
	must(t, os.Remove(dir))
	must(t, os.WriteFile(dir, nil, 0o600)) // a file in the way
	expect(t, s.PutRecord(t.Context(), newRecord()), fault.StateUnavailable)
}
