package sim

import "github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"

// earlierVersions logs an old write of the portal's origin pool, so that the audit log holds
// the port that worked. It then puts back the wrong port, which causes the sample's outage.
func (w *week) earlierVersions(t *Tenant) {
	const pool = "portal-pool"
	const workingPort = 8443
	wrongPort := at[any](t.Form(catalog.OriginPool, "prod", pool), "spec", "port")
	setPort := func(port any) func(Doc) { return func(form Doc) { at[Doc](form, "spec")["port"] = port } }
	t.EditAs("platform@example.com", w.now.Add(-12*day), catalog.OriginPool, "prod", pool, setPort(workingPort))
	t.Edit(catalog.OriginPool, "prod", pool, setPort(wrongPort))
}
