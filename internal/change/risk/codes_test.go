package risk_test

import (
	"bytes"
	"os"
	"regexp"
	"testing"
)

func TestEveryCodeIsInTheManual(t *testing.T) {
	t.Parallel()
	source, errSource := os.ReadFile("codes.go")
	manual, errManual := os.ReadFile("../../../docs/WRITES.md")
	codes := regexp.MustCompile(`= "(\w+)"`).FindAllSubmatch(source, -1)
	if errSource != nil || errManual != nil || len(codes) == 0 {
		t.Fatal(errSource, errManual, codes)
	}
	for _, code := range codes {
		if !bytes.Contains(manual, []byte("`"+string(code[1])+"`")) {
			t.Errorf("docs/WRITES.md lacks %s", code[1])
		}
	}
}
