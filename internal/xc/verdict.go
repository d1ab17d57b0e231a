package xc

import (
	"net/http"
	"slices"
)

// Final reports whether the refusal of a write shows that XC did not perform it.
func (r *Refusal) Final() bool {
	return r.Status >= http.StatusBadRequest && r.Status < http.StatusInternalServerError && r.Status != http.StatusRequestTimeout
}

// Overtaken reports whether a write was refused because its object had been
// changed, deleted or created since it was read.
func (r *Refusal) Overtaken() bool {
	return !r.html && slices.Contains([]int{http.StatusConflict, http.StatusPreconditionFailed, http.StatusNotFound}, r.Status)
}
