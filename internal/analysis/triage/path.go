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

// scannersPath matches what scanners look for on every site: consoles and installers.
var scannersPath = anyOf(
	`(?i)/wp-(login|admin|includes|content/plugins)`,
	`/xmlrpc\.php`,
	`/[\w.]*(myadmin|sqladmin|sqlmanager)|/pma/|/adminer`,
	`/administrator\b`,
	`/(admin|shell|cmd|setup|install|config|info|phpinfo|test)\.php`,
	`/phpunit/|/actuator\b|/_(profiler|ignition)/`,
	`/(manager/html|server-status|boaform|hnap1|owa/auth|solr/admin|geoserver/web)`,
	`/\.(ds_store|vscode|idea)`,
)

func isScannersPath(path string) bool { return scannersPath.MatchString(path) }

// isDeep reports whether a path is far enough from the root to be a file in someone's
// repository or folder, whatever its name.
func isDeep(path string) bool {
	const minSegments = 4
	return strings.Count(path, "/") >= minSegments
}
