package triage

import (
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// frontPages are what anyone asks for, whether or not they use the site.
var frontPages = []string{"/", "/robots.txt", "/favicon.ico", "/sitemap.xml", "/.well-known/security.txt"}

func isFrontPage(path string) bool { return slices.Contains(frontPages, path) }

// endpointOf returns a path with {id} for each segment that names one of many things.
func endpointOf(path string) string {
	segments := prose.Each(sanitize.Segments(path), func(s sanitize.Segment) string {
		if s.Kind == sanitize.Literal {
			return s.Text
		}
		return "{id}"
	})
	return strings.Join(segments, "/")
}

// An area is a part of a site: the endpoints that share their first segment, or their last.
// Only one of the two is set.
type area struct{ firstSegment, lastSegment string }

// areasOf returns the two areas that an endpoint is in.
func areasOf(endpoint string) []area {
	segments := strings.Split(strings.Trim(endpoint, "/"), "/")
	return []area{
		{firstSegment: "/" + segments[0]},
		{lastSegment: "/" + segments[len(segments)-1]},
	}
}
