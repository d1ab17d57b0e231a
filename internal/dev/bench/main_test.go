package main

import (
	"runtime"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestTheChosenRowsAreMeasured(t *testing.T) {
	slowtest.Skip(t)
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	t.Chdir("../../..")
	var table strings.Builder
	if err := run(t.Context(), []string{"start", "explain"}, 1, []string{"-ldflags=-s -w"}, &table); err != nil {
		t.Fatal(err)
	}
	rows := strings.Split(strings.TrimSpace(strings.TrimPrefix(table.String(), tableHead)), "\n")
	if len(rows) != 4 || !strings.HasSuffix(rows[2], "| at most 36000 bytes | met |") || !strings.Contains(rows[3], "explain_request") {
		t.Errorf("the table is\n%s", &table)
	}
}

func TestTheFlagsAreThoseOfARelease(t *testing.T) {
	t.Chdir("../../..")
	flags, err := releaseFlags()
	if all := strings.Join(flags, " "); err != nil || !strings.HasPrefix(all, "-trimpath") || !strings.Contains(all, "-ldflags=-s -w") || strings.Contains(all, "{{") {
		t.Errorf("got %q, %v", flags, err)
	}
}

func TestARowIsJudgedByItsMedianRound(t *testing.T) {
	fewer, server := series{1000, 2000, 1000}, series{700, 1000, 900}
	const figures = "| calls | 900 (700–1000) | 0.70 (0.50–0.90) | "
	for want, target := range map[string]target{
		"at least 0.75 x | **missed** |": atLeast(0.75, "x"), "at least 0.7 x | met |": atLeast(0.7, "x"),
		"at most 0.6 x | **missed** |": atMost(0.6, "x"), "at most 0.7 x | met |": atMost(0.7, "x"),
	} {
		if got := (row{"calls", server, server.over(fewer), target}).String(); got != figures+want {
			t.Errorf("got %s, want it to end in %s", got, want)
		}
	}
}

func TestOnlyAWholeAnswerIsTimed(t *testing.T) {
	for _, reply := range []string{`{"error":{}}`, `{"text":"shop","isError":true}`, `{"text":"{\"shop\":1,\"incomplete\":[]}"}`} {
		if (workload{want: "shop"}).check([]byte(reply)) == nil {
			t.Errorf("%s was accepted", reply)
		}
	}
}

func TestAnAuditedLoadBalancerHasTenKilobytes(t *testing.T) {
	l := &lab{tenant: sim.New()}
	l.fill("fleet-200", 1, auditedRules, auditedRules)
	if size := len(object.Encode(l.tenant.Form(catalog.HTTPLoadBalancer, "fleet-200", "lb-0")["spec"])); size < 10_000 || size > 11_500 {
		t.Errorf("it has %d bytes", size)
	}
}
