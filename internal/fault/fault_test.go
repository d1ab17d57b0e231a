package fault_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

func TestFromShowsOnlyVettedText(t *testing.T) {
	cause := errors.New("hunter2")
	stale := fault.New(fault.PlanStale, "%s changed", "prod/shop")
	for err, want := range map[error]string{
		fmt.Errorf("hunter2: %w", stale.Then("plan again").Because(cause)): "plan_stale: prod/shop changed; plan again",
		errors.Join(cause, context.DeadlineExceeded):                       "upstream_timeout: ",
		cause: "internal_error: ",
	} {
		got := fault.From(err)
		if !strings.HasPrefix(got.Error(), want) || strings.Contains(got.Error(), "hunter2") || !errors.Is(got, cause) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	if stale.Error() != "plan_stale: prod/shop changed" || stale.Cause != nil {
		t.Errorf("a shared error was altered: %+v", stale)
	}
	if fault.Is(nil, fault.Internal) || !fault.Is(stale, fault.PlanStale) || fault.Is(stale, fault.Conflict) {
		t.Error("Is does not go by the code")
	}
}
