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
	more, errMore := os.ReadFile("../../rules/codes.go")
	source = append(source, more...)
	manual, errManual := os.ReadFile("../../../docs/WRITES.md")
	codes := regexp.MustCompile(`= "(\w+)"`).FindAllSubmatch(source, -1)
	if errSource != nil || errMore != nil || errManual != nil || len(codes) == 0 {
		t.Fatal(errSource, errMore, errManual, codes)
	}
	for _, code := range codes {
		if !bytes.Contains(manual, []byte("`"+string(code[1])+"`")) {
			t.Errorf("docs/WRITES.md lacks %s", code[1])
		}
	}
}
