package rules

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Refusal is a sort of request that a stricter setting stops serving, and that one search
// of a log finds. Every record that the search finds on a site with the setting is affected.
type Refusal struct {
	// Note tells the reader of an impact what was counted.
	Note   string
	Log    *logs.Source
	Filter logs.Filter
	// Trial is the mode in which the setting must run for XC to log such requests. It is nil if XC always logs them.
	Trial *ReportMode
}

// A ReportMode is a setting's way to log what it would refuse. The log says nothing of the time before it was chosen.
type ReportMode struct {
	Setting string
	// DependsOn returns the objects of a site that decide what is reported.
	DependsOn func(*waap.Site) []object.Ref
}

var (
	plainHTTP = &Refusal{
		Note: "It counts requests over plain HTTP, which will be redirected: browsers follow, and many programs do not.",
		Log:  logs.AccessLogs.Source, Filter: logs.Is("scheme", "http"),
	}
	oldTLSVersions = &Refusal{
		Note: oldTLSNote,
		Log:  logs.AccessLogs.Source, Filter: logs.AnyOf("tls_version", "1.0", "1.1"),
	}
	oldCiphers = &Refusal{
		Note: oldTLSNote,
		Log:  logs.AccessLogs.Source, Filter: logs.OldCiphers(),
	}
	reportedAPIViolations = &Refusal{
		Note: "It counts the requests that API validation has reported.",
		Log:  logs.Events.Source, Filter: logs.Is("name", "OpenAPI Validation Failure"),
		Trial: &ReportMode{Setting: "API validation", DependsOn: siteAndAPIDefinition},
	}
)

const oldTLSNote = "It counts requests that used an old TLS version or cipher; some of their clients may be able to use a newer one."

// A SitesRefusal is a [Refusal] and the sites on which it will hold.
type SitesRefusal struct {
	*Refusal
	Sites []object.Ref
}

// refuses says that the change stops its site from serving some sorts of request.
func (c *Change) refuses(refusals ...*Refusal) {
	if c.creates || len(refusals) == 0 {
		return // a new site has no clients to lose
	}
	site := c.Object
	c.affects(func(reach *Reach) {
		for _, refusal := range refusals {
			i := slices.IndexFunc(reach.Refused, func(r SitesRefusal) bool { return r.Refusal == refusal })
			if i < 0 {
				i = len(reach.Refused)
				reach.Refused = append(reach.Refused, SitesRefusal{Refusal: refusal})
			}
			reach.Refused[i].Sites = append(reach.Refused[i].Sites, site)
		}
	})
}

// stopsUnloggedClients adds the risk of turning on a setting for which no log shows whom it
// would stop. The sentence why says what that depends on.
func (c *Change) stopsUnloggedClients(setting, why string) {
	if c.creates {
		return
	}
	c.addRisk(MayStopClients, "It turns on %s. %s.", setting, why)
	c.affects(func(reach *Reach) { reach.Unlogged = union(reach.Unlogged, setting) })
}
