package lazy_test

import (
	"os"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/lazy"
)

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}

func TestABrokenExpressionFailsAnyTestOfItsPackage(t *testing.T) {
	if !panics(func() { lazy.MustCompile(`(`) }) {
		t.Error("it was not compiled")
	}
}

func TestTheServerCompilesOnFirstUse(t *testing.T) {
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"f5xc-waap-mcp"}
	if broken := lazy.MustCompile(`(`); !panics(func() { broken.MatchString("") }) {
		t.Error("it was never compiled")
	}
}
