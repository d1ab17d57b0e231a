package progress

import (
	"context"
	"slices"
	"sync"
)

// A Relay passes the progress of one piece of work to listeners that come and go. Its
// zero value is ready to use.
type Relay struct {
	mu        sync.Mutex
	latest    *Update
	listeners []*func(Update)
}

// Report is the listener to give to [Listen].
func (r *Relay) Report(update Update) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = &update
	for _, listener := range r.listeners {
		(*listener)(update)
	}
}

// Latest returns the last update, if there was one.
func (r *Relay) Latest() (Update, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest == nil {
		return Update{}, false
	}
	return *r.latest, true
}

// Follow tells the listener of ctx, if it has one, of the last update and of each new one until stop.
func (r *Relay) Follow(ctx context.Context) (stop func()) {
	listener, ok := ctx.Value(listenerKey{}).(func(Update))
	if !ok {
		return func() {}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest != nil {
		listener(*r.latest)
	}
	r.listeners = append(r.listeners, &listener)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.listeners = slices.DeleteFunc(r.listeners, func(other *func(Update)) bool { return other == &listener })
	}
}
