package fault

import "slices"

// Passing reports whether err may go away by itself, so that the same work could succeed later.
func Passing(err error) bool {
	return err != nil && slices.Contains([]Code{
		UpstreamRateLimited, UpstreamTimeout, UpstreamUnreachable, UpstreamError, ResponseInvalid,
		Conflict, StateUnavailable, Cancelled, ServerStopped,
	}, From(err).Code)
}
