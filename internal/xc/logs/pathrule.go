package logs

import (
	"regexp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// MaySpellToken reports whether a count of the requests in a scope could tell one masked
// token from another, as a filter on paths must not.
func MaySpellToken(scope waap.Scope) bool {
	expression := regexp.QuoteMeta(scope.PathPrefix) + ".*"
	if scope.PathRegex != "" {
		expression = strings.TrimPrefix(scope.PathRegex, "^")
		if !strings.HasSuffix(expression, `\$`) {
			expression = strings.TrimSuffix(expression, "$")
		}
	}
	if scope.TurnsOnAnchoring() {
		expression = ".*(?:" + expression + ").*"
	}
	return checkWords([]condition{{field: field{name: pathField, convert: urlPath}, patterns: []pattern{{expression, true}}, typed: true}}) != nil
}
