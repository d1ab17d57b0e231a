package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const signaturesTool = "get_waf_signatures_version"

func TestSignatureReleasesComeNewestFirst(t *testing.T) {
	t.Parallel()
	s := company(t)
	latest := s.OK(signaturesTool, nil)
	holds(t, latest, "releases.0.added.ids", `["200104904","200104905"]`, "releases.0.date", latest.Get("latest_release").Str)
	holds(t, s.OK(signaturesTool, onLB("shop")), "staged_on_load_balancer.count", "0")
	holds(t, s.OK(signaturesTool, onLB("portal")), "staged_on_load_balancer.count", "3")

	ids := repeated(900, `"2000#"`)
	s.Tenant.Inject(sim.Fault{Op: catalog.ReleasedSignatures, Body: `{"release_signatures":` + repeated(90, `{"release_date":"20#","added_signature_ids":`+ids+`}`) + `}`})
	holds(t, s.OK(signaturesTool, nil), "releases.#", "5", "releases.0.added.count", "900")
}

func TestSignaturesThatCannotBeRead(t *testing.T) {
	t.Parallel()
	mentions(t, vacant(t).Fail(signaturesTool, nil, fault.InvalidArgument), "load_balancer")

	s := company(t)
	deny(s, catalog.ActiveStagedSignatures, "")
	holds(t, s.OK(signaturesTool, onLB("portal")), "staged_on_load_balancer", "", "incomplete.0.what", "the staged signatures")
	s.Tenant.Inject(sim.Fault{Op: catalog.ReleasedSignatures, Body: `{}`, Times: 1})
	holds(t, s.OK(signaturesTool, nil), "latest_release", "unknown")
	deny(s, catalog.ReleasedSignatures, "")
	s.Fail(signaturesTool, nil, fault.UpstreamForbidden)
}
