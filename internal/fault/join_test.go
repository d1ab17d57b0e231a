package fault_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

func TestJoinListsEveryMistakeInTheInput(t *testing.T) {
	missing := func(name string) error { return fault.New(fault.NotFound, "no %s", name).Then("look") }
	invalid := fault.Invalid("bad ttl").Then("correct it")
	outage := fault.New(fault.UpstreamError, "XC answered 502").Then("wait")
	for _, tt := range []struct {
		errs []error
		want string
	}{
		{[]error{missing("a"), nil, missing("b"), missing("a")}, "not_found: no a; no b; look"},
		{[]error{missing("a"), invalid}, "invalid_argument: no a; bad ttl; look; correct it"},
		{[]error{invalid, outage}, "upstream_error: XC answered 502; wait"},
	} {
		if got := fault.Join(tt.errs...); got == nil || got.Error() != tt.want {
			t.Errorf("got %v, want %s", got, tt.want)
		}
	}
	if err := fault.Join(nil, nil); err != nil {
		t.Errorf("no mistakes gave %v", err)
	}
}
