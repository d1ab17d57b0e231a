package progress_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
)

func TestStepsAreCountedInOrder(t *testing.T) {
	var got []string
	ctx := progress.Listen(t.Context(), func(u progress.Update) { got = append(got, u.String()) })
	step := progress.Start(ctx, "reading", 2)
	var workers sync.WaitGroup
	workers.Go(step)
	workers.Go(step)
	workers.Wait()
	progress.Start(ctx, "paging", 0)()
	progress.Start(t.Context(), "unheard", 1)()
	if want := []string{"reading: 0 of 2", "reading: 1 of 2", "reading: 2 of 2", "paging: 0", "paging: 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
