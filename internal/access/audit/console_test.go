package audit_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

func TestAConsoleWaitsOnceAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, stderr := io.Pipe()
		log, lines, started := audit.New(audit.NewConsole(stderr)), bufio.NewReader(host), time.Now()
		for range 3 {
			if err := log.Write(call); !fault.Is(err, fault.AuditUnavailable) {
				t.Errorf("an unread line gave %v", err)
			}
		}
		if waited := time.Since(started); waited != 2*time.Second {
			t.Errorf("three lines waited %v", waited)
		}

		first, _ := lines.ReadBytes('\n') // the host wakes up
		synctest.Wait()
		go func() { _ = log.Write(call) }()
		next, _ := lines.ReadBytes('\n')
		if got := seqs(append(first, next...)); !slices.Equal(got, []uint64{1, 4}) {
			t.Errorf("stderr got %v", got)
		}
	})
}

func TestOnlyLinesThatStderrDoesNotTakeGoToAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit", "audit.log")
	overflow := &audit.Overflow{Stderr: io.Discard, Options: audit.FileOptions{Path: path}}
	log := audit.New(overflow)
	must(t, log.Write(call))
	if _, err := os.Stat(filepath.Dir(path)); err == nil {
		t.Error("a folder was made with no need")
	}
	host, stderr := io.Pipe()
	must(t, host.Close())
	overflow.Stderr = stderr
	must(t, log.Write(call))
	must(t, overflow.Close())
	if kept, _ := os.ReadFile(path); !slices.Equal(seqs(kept), []uint64{2}) {
		t.Errorf("the file has %s", kept)
	}
}
