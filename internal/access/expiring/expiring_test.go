package expiring_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/expiring"
)

func TestANoteEndsWhenItIsTakenOrItsTimeIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const kind, other expiring.Kind[string] = "kind", "other"
		ctx, store := t.Context(), new(expiring.Memory)
		for _, id := range []string{"taken", "old"} {
			if err := kind.Put(ctx, store, id, "text", time.Now().Add(time.Minute)); err != nil {
				t.Fatal(err)
			}
		}
		first, _ := kind.Take(ctx, store, "taken")
		again, _ := kind.Take(ctx, store, "taken")
		stray, _ := other.Get(ctx, store, "old")
		if first == nil || *first != "text" || again != nil || stray != nil {
			t.Errorf("got %v, then %v, and of another kind %v", first, again, stray)
		}
		time.Sleep(time.Minute + time.Second)
		old, _ := kind.Get(ctx, store, "old")
		if ids, _ := kind.IDs(ctx, store); old != nil || len(ids) != 0 {
			t.Errorf("%v and %v are left", old, ids)
		}
	})
}
