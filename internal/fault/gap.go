package fault

// A Gap is something that a call should have read and could not. The call goes on without it,
// and its result lists the gap as incomplete.
type Gap struct {
	Namespace string `json:"namespace,omitempty"`
	What      string `json:"what"`
	// Reason is the text of Err, or says in the same way why there is a gap.
	Reason string `json:"reason"`
	Err    error  `json:"-"`
}

// NewGap returns the gap that a failed read leaves.
func NewGap(namespace, what string, err error) Gap {
	return Gap{Namespace: namespace, What: what, Reason: From(err).Error(), Err: err}
}
