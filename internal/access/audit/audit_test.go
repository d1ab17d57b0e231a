package audit_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
)

var call = audit.Line{Event: audit.ToolCall}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// seqs returns the number of every line, or 0 for one that is not JSON.
func seqs(data []byte) []uint64 {
	var numbers []uint64
	for text := range bytes.Lines(data) {
		var line audit.Line
		_ = json.Unmarshal(text, &line)
		numbers = append(numbers, line.Seq)
	}
	return numbers
}

// Splunk searches depend on these names and this order: change the code, never the file.
func TestVersion1LinesAreWrittenAsTheyAlwaysWere(t *testing.T) {
	want, err := os.ReadFile("testdata/audit-v1.jsonl")
	must(t, err)
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log := audit.New(&out)
		for text := range bytes.Lines(want) {
			var line audit.Line
			must(t, json.Unmarshal(text, &line))
			line.Time, line.SchemaVersion, line.Instance, line.Seq = "", 0, "", 0
			must(t, log.Write(line))
		}
		var first audit.Line
		must(t, json.NewDecoder(bytes.NewReader(out.Bytes())).Decode(&first))
		if got := strings.ReplaceAll(out.String(), first.Instance, "abcdefghijkl"); got != string(want) {
			t.Errorf("got:\n%s", got)
		}
	})
}

func TestACallerCannotForgeFloodOrLeakIntoALine(t *testing.T) {
	var out bytes.Buffer
	must(t, audit.New(&out).Write(audit.Line{Tool: "x\n{\"seq\":9}\u2028?token=hunter2 " + strings.Repeat("x", 1<<16)}))
	if got := out.String(); !slices.Equal(seqs(out.Bytes()), []uint64{1}) || strings.Contains(got, "hunter2") || len(got) > 3000 {
		t.Errorf("got %.300s", got)
	}
}

func TestConcurrentLinesAreNumberedInOrder(t *testing.T) {
	var out bytes.Buffer
	var wg sync.WaitGroup
	var want []uint64
	log := audit.New(&out)
	for n := range uint64(200) {
		want = append(want, n+1)
		wg.Go(func() { _ = log.Write(call) })
	}
	if wg.Wait(); !slices.Equal(seqs(out.Bytes()), want) {
		t.Errorf("got %v", seqs(out.Bytes()))
	}
}
