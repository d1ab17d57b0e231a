package sim

import "github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"

// SetUID gives an object the uid by which a stored record knows it.
func (t *Tenant) SetUID(kind catalog.Kind, namespace, name, uid string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o, err := t.find(address{kind, namespace, name})
	must(err)
	same := *o
	same.uid = uid
	t.store(same)
}
