package fault

import "slices"

// Temporary reports whether err may go away by itself, so that the same work could succeed later.
func Temporary(err error) bool {
	return err != nil && slices.Contains([]Code{
		UpstreamRateLimited, UpstreamTimeout, UpstreamUnreachable, UpstreamError, ResponseInvalid,
		Conflict, StateUnavailable, Cancelled, ServerStopped,
	}, From(err).Code)
}
