package report_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// fleet has n load balancers in 24 teams. Every seventh has no WAF.
func fleet(n int) []service.SitePosture {
	var sites []service.SitePosture
	for i := range n {
		s := site(fmt.Sprint("lb-", i), fmt.Sprint("team-", i%24), posture.Blocking, "hsts-off: HSTS is off")
		if i%7 == 0 {
			s = site(s.Name, s.Team, posture.None, "waf-none: no WAF inspects "+s.Name, "hsts-off: HSTS is off")
		}
		s.Domains = append(s.Domains, "www."+s.Domains[0])
		sites = append(sites, s)
	}
	return sites
}

func TestATeamsRowLeadsToItsSitesAndTheirFindings(t *testing.T) {
	page := write(t, source(fleet(2000)...), "html")
	for team := range 24 {
		link := regexp.MustCompile(fmt.Sprintf(`href="#([\w-]+)"><strong>team-%d<`, team)).FindStringSubmatch(page)
		if link == nil {
			t.Fatalf("team-%d has no link", team)
		}
		_, section, _ := strings.Cut(page, `<section id="`+link[1]+`">`)
		section, _, _ = strings.Cut(section, "</section>")
		for i := team; i < 2000; i += 24 {
			exposed := i%7 == 0
			printed := strings.Contains(section, fmt.Sprintf(`class="site"><div><strong>prod/lb-%d<`, i))
			inWords := strings.Contains(section, fmt.Sprintf("No WAF inspects lb-%d<", i))
			if !strings.Contains(section, fmt.Sprintf("www.lb-%d.example", i)) || inWords != exposed || printed != exposed {
				t.Fatalf("lb-%d: its finding is in words: %t; it is printed: %t; want %t, and its second domain", i, inWords, printed, exposed)
			}
		}
	}
}

func TestTheOnlyCriticalFindingComesFirst(t *testing.T) {
	var sites []service.SitePosture
	for i := range 11 {
		sites = append(sites, site(fmt.Sprint("lb-", i), "", posture.Monitoring, "waf-monitoring: x"))
	}
	critical := site("worst", "", posture.Blocking, "tls-weak: y")
	critical.Findings[0].Severity = posture.Critical
	page := write(t, source(append(sites, critical)...), "html")
	if first := regexp.MustCompile(`<strong>prod/([\w-]+)`).FindStringSubmatch(page)[1]; first != "worst" {
		t.Errorf("the first is %s", first)
	}
}

func TestTheReportSaysWhichCheckCouldNotBeMade(t *testing.T) {
	unread := source(site("a", "", posture.Unknown, "waf-unknown: its firewall is forbidden"), site("b", "", posture.Unknown, "waf-unknown: x"))
	const want = "2 checks could not be made, the first on prod/a: its firewall is forbidden"
	for _, text := range []string{write(t, unread, "html"), write(t, unread, "table"), gate(unread, "")} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from %s", want, text)
		}
	}
}

func TestASitesLowFindingsAreCountedAsItsTeamsAre(t *testing.T) {
	page := write(t, source(site("a", "pay", posture.Blocking, "hsts-off: one route", "hsts-off: another route")), "html")
	if !strings.Contains(page, "<summary>2 low findings") {
		t.Errorf("the site does not have 2 low findings: %s", page)
	}
}

func TestTheHeadingSaysWhatTheOtherSitesHave(t *testing.T) {
	page := write(t, source(site("a", "", posture.None), site("b", "", posture.Monitoring), site("c", "", posture.Monitoring)), "html")
	const want = "There is no WAF on 1 load balancer. The WAF only logs attacks on 2 load balancers."
	if !strings.Contains(page, want) {
		t.Errorf("%q is missing from %s", want, page)
	}
}
