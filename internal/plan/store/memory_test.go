package store

import (
	"strconv"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

func TestMemoryHasACapForAllUsersTogether(t *testing.T) {
	m := NewMemory()
	for i := range maxPlans {
		m.plans[strconv.Itoa(i)] = openPlan{owner: "others", expires: time.Now().Add(time.Hour)}
	}
	if err := m.Add(t.Context(), &plan.Plan{Owner: "ann"}); !fault.Is(err, fault.RateLimited) {
		t.Errorf("got %v", err)
	}
}
