//go:build unix

package audit_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// open returns a log at path that has written its first line.
func open(t *testing.T, path string) *audit.Log {
	t.Helper()
	file, err := audit.OpenFile(audit.FileOptions{Path: path, MaxSizeMB: 1})
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	log := audit.New(file)
	must(t, log.Commit(call))
	return log
}

func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "audit.log") }

func hasMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
		t.Errorf("%s is not %v: %v", path, want, err)
	}
}

// holds checks that path is private and has exactly these lines.
func holds(t *testing.T, path string, want ...uint64) {
	t.Helper()
	hasMode(t, path, 0o600)
	if data, _ := os.ReadFile(path); !slices.Equal(seqs(data), want) {
		t.Errorf("%s holds %v, want %v", filepath.Base(path), seqs(data), want)
	}
}

// rotate writes lines until the file has rotated once, and returns the backup.
func rotate(t *testing.T, log *audit.Log, path string) string {
	t.Helper()
	for range 2 {
		must(t, log.Commit(audit.Line{RiskReasons: slices.Repeat([]string{strings.Repeat("x", 1000)}, 600)}))
	}
	backups, _ := filepath.Glob(strings.TrimSuffix(path, ".log") + "-*.log")
	if len(backups) != 1 {
		t.Fatalf("the backups are %v", backups)
	}
	return backups[0]
}

func TestRotationLosesNothingAndStaysPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "audit.log")
	log := open(t, path)
	holds(t, rotate(t, log, path), 1, 2)
	must(t, log.Write(call))
	holds(t, path, 3, 4)
	hasMode(t, filepath.Dir(path), 0o700)
}

func TestOnlyItsOwnOldFilesAreMadePrivate(t *testing.T) {
	dir := t.TempDir()
	want := map[string]fs.FileMode{"audit.log": 0o600, "audit-2026-01-02T03-04-05.000.log": 0o600, "audit-report.sh": 0o755}
	for name := range want {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("{\"seq\":7}\n"), 0o600))
		must(t, os.Chmod(filepath.Join(dir, name), 0o755))
	}
	open(t, filepath.Join(dir, "audit.log"))
	holds(t, filepath.Join(dir, "audit.log"), 7, 1)
	for name, mode := range want {
		hasMode(t, filepath.Join(dir, name), mode)
	}
}

func TestLogrotateLosesNoLaterLine(t *testing.T) {
	for name, disturb := range map[string]func(path string) error{
		"rename":       func(path string) error { return os.Rename(path, path+".1") },
		"delete":       os.Remove,
		"copytruncate": func(path string) error { return os.Truncate(path, 0) },
		"rename and create": func(path string) error {
			must(t, os.Rename(path, path+".1"))
			return os.WriteFile(path, nil, 0o644)
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			log := open(t, path)
			must(t, disturb(path))
			must(t, log.Write(call))
			holds(t, path, 2)

			rotate(t, log, path) // the file is now one that lumberjack made
			must(t, disturb(path))
			must(t, log.Write(call))
			holds(t, path, 5)
		})
	}
}

func TestASecondWriterTakesASiblingEvenThroughALink(t *testing.T) {
	path := tempPath(t)
	first := open(t, path)
	must(t, os.Symlink(path, path+".link"))
	open(t, path+".link")
	must(t, first.Write(call))
	holds(t, path, 1, 2)
	holds(t, filepath.Join(filepath.Dir(path), "audit.2.log"), 1)
}

func TestOnlyARegularFileIsAccepted(t *testing.T) {
	path := tempPath(t)
	must(t, syscall.Mkfifo(path, 0o600))
	if _, err := audit.OpenFile(audit.FileOptions{Path: path}); err == nil {
		t.Error("a pipe was accepted")
	}
}

func TestEchoCopiesEveryLine(t *testing.T) {
	var echo bytes.Buffer
	file, err := audit.OpenFile(audit.FileOptions{Path: tempPath(t), Echo: &echo})
	must(t, err)
	must(t, audit.New(file).Write(call))
	if must(t, file.Close()); !slices.Equal(seqs(echo.Bytes()), []uint64{1}) {
		t.Errorf("got %s", &echo)
	}
}

func TestAFullDiskFailsTheCallAndLeavesAGap(t *testing.T) {
	// The limit holds for the whole process, so this must be its largest file.
	const size = 8 << 20
	path := tempPath(t)
	must(t, os.WriteFile(path, append(make([]byte, size-1), '\n'), 0o600))
	file, err := audit.OpenFile(audit.FileOptions{Path: path})
	must(t, err)
	log := audit.New(file)
	must(t, log.Write(call))

	var roomy syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size + 150, Max: roomy.Max})) // a line and a half
	halfWritten, unwritten := log.Commit(call), log.Write(call)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy))
	if !fault.Is(halfWritten, fault.AuditUnavailable) || !fault.Is(unwritten, fault.AuditUnavailable) {
		t.Errorf("got %v, then %v", halfWritten, unwritten)
	}
	must(t, log.Write(call))
	must(t, file.Close())
	holds(t, path, 0, 1, 0, 4)
}

// renamer moves the file away between the write of a line and its sync.
type renamer string

func (path renamer) Write(line []byte) (int, error) {
	return len(line), os.Rename(string(path), string(path)+".1")
}

//proves:audit-sync trail: That line is on disk before the request leaves
func TestOnlyCommitDependsOnTheSync(t *testing.T) {
	path := tempPath(t)
	file, err := audit.OpenFile(audit.FileOptions{Path: path, Echo: renamer(path)})
	must(t, err)
	log := audit.New(file)
	must(t, log.Write(call))
	if err := log.Commit(call); !fault.Is(err, fault.AuditUnavailable) {
		t.Errorf("got %v", err)
	}
	must(t, file.Close())
}
