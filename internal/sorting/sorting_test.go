package sorting_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sorting"
)

func TestTheOrderIsThatOfTheSlicesPackage(t *testing.T) {
	byTens := func(a, b int) int { return a/10 - b/10 }
	for _, size := range []int{0, 1, 11, 300} {
		shuffled := rand.New(rand.NewPCG(1, 2)).Perm(size)
		want := slices.SortedStableFunc(slices.Values(shuffled), byTens)
		if got := sorting.Sorted(slices.Values(shuffled), byTens); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if sorting.Sort(shuffled, byTens); !slices.IsSortedFunc(shuffled, byTens) {
			t.Errorf("got %v", shuffled)
		}
	}
}
