package sim

import "github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"

// earlierVersions logs the write before the one that broke the portal, so that the audit
// log holds the pool's port as it was.
func (w *week) earlierVersions(t *Tenant) {
	const pool = "portal-pool"
	broken := at[any](t.Form(catalog.OriginPool, "prod", pool), "spec", "port")
	setPort := func(port any) func(Doc) { return func(form Doc) { at[Doc](form, "spec")["port"] = port } }
	t.EditAs("platform@example.com", w.now.Add(-12*day), catalog.OriginPool, "prod", pool, setPort(8443))
	t.Edit(catalog.OriginPool, "prod", pool, setPort(broken))
}
