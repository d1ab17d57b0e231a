package web_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

var reference = regexp.MustCompile(`(?:href|src)="([^"]*)"`)

func TestThePageWorksBelowThePathOfThePublicURL(t *testing.T) {
	t.Parallel()
	const prefix = "/Tools/waap"
	l := shared(t, sample(), func(s *servertest.Setup) { s.PublicURL = origin + prefix + "/" })
	person := l.enrol(sim.Token)
	id := l.risky()
	contains(t, l.Fail(tools.ApplyPlan, args{"plan_id": id}, fault.ApprovalPending), origin+prefix+"/approve?plan="+id)
	for _, page := range []string{person.Reload(), person.Read(""), person.Read(id), person.Read("plan_unknown")} {
		for _, found := range reference.FindAllStringSubmatch(page, -1) {
			if !strings.HasPrefix(found[1], prefix+"/approve") || person.Do(http.MethodGet, found[1], nil).Status != http.StatusOK {
				t.Errorf("the page refers to %s", found[1])
			}
		}
	}
	contains(t, l.browser().Read(""), "passkey add --server "+origin+prefix+"<")
	for path, want := range map[string]int{prefix + "/mcp": http.StatusForbidden, prefix + "/metrics": http.StatusNotFound} {
		if got := person.Do(http.MethodPost, path, nil).Status; got != want {
			t.Errorf("%s answers %d, want %d", path, got, want)
		}
	}

	person.Prefix = "" // as behind a proxy that takes it off
	person.Approve(id)
	l.applied(id)
}

func TestTheRootLeadsToThePage(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{"", "/waap"} {
		l := shared(t, sample(), func(s *servertest.Setup) { s.PublicURL = origin + prefix })
		if got := l.browser().Do(http.MethodGet, prefix+"/", nil).Header.Get("Location"); got != prefix+"/approve" {
			t.Errorf("%s/ leads to %q", prefix, got)
		}
	}
}
