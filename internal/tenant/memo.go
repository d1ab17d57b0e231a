package tenant

import (
	"context"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A memo reads each key once, however many ask for it at the same time.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	reads map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, read func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.reads == nil {
		m.reads = map[K]func() (V, error){}
	}
	once, ok := m.reads[key]
	if !ok {
		once = fanout.Once(read)
		m.reads[key] = once
	}
	m.mu.Unlock()
	return once()
}

// Get returns an object. The call reads it only once, so all its parts see the same one.
func (v *View) Get(ctx context.Context, ref object.Ref) (xc.Object, error) {
	if draft, ok := v.drafts[ref]; ok {
		return draft, nil
	}
	return v.actual().objects.get(ref, func() (xc.Object, error) { return v.XC.Get(ctx, ref) })
}

// remember spares Get the read of an object that a list gave.
func (v *View) remember(o xc.Object) (xc.Object, error) {
	if _, drafted := v.drafts[o.Ref]; drafted {
		return o, nil
	}
	return v.actual().objects.get(o.Ref, func() (xc.Object, error) { return o, nil })
}

// Referrers returns what refers to an object, read once. Do not change the list.
func (v *View) Referrers(ctx context.Context, ref object.Ref) (xc.Referrers, error) {
	return v.actual().referrers.get(ref, func() (xc.Referrers, error) { return v.XC.Referrers(ctx, ref) })
}

// ActivePolicies returns a namespace's service policies in order, read once. Do not change the list.
func (v *View) ActivePolicies(ctx context.Context, namespace string) ([]object.Ref, error) {
	return v.actual().policies.get(namespace, func() ([]object.Ref, error) { return v.XC.ActivePolicies(ctx, namespace) })
}
