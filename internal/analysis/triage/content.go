package triage

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// exploitText matches what exploits are made of, in a [plain] value. Customers write
// such things too, and attackers can avoid them, so it never settles a judgement alone.
var exploitText = regexp.MustCompile(strings.Join([]string{
	// SQL
	`union(\s|/\*.*?\*/)+(all\s+)?select`, `\b(or|and)\s+['"]?\w+['"]?\s*=\s*['"]?\w+['"]?\s*(--|#|$)`, `['")]\s*(--|#)\s*-?$`,
	`\b(sleep|benchmark|extractvalue|updatexml|load_file)\(`, `waitfor\s+delay`, `information_schema`, `xp_cmdshell`, `;\s*drop\s+table`,
	`^\d+'(\s*$|\s+(and|or|order)\b)`, `/\*(\*/|!)`, `\b(user|version|database)\(\)`, `\(case\s+when`, `'\|\|'`,
	// scripts
	`\b(alert|prompt|confirm|eval)\s*[(\x60]`, `\bon(error|load|focus|toggle|mouseover)\s*=`, `document\.(cookie|domain)`, `javascript:\S`,
	// files
	`(\.\.[/\\]+){3}`, `/etc/(passwd|shadow)`, `win\.ini`, `/proc/self`, `/\.(env|git|aws|ssh)\b`, `wp-config`, `\b(php|file|gopher|expect)://`,
	// commands
	`([;|\x60]|\$\(|&&)\s*(id|whoami|uname|wget|curl|nc|bash|sh|nslookup|ping|cat\s+/)\b`, `/bin/(ba)?sh`, `\b(system|passthru|shell_exec|phpinfo)\(`, `\(\)\s*\{\s*:;`,
	// look-ups, templates and objects
	`\$\{(jndi|\$|lower:|env:|::-)`, `\{\{?\s*\d+\s*\*\s*\d+\s*\}`, `__(class|proto|globals)__`, `getruntime\(`, `classloader`, `<!entity`, `169\.254\.169\.254`,
}, "|"))

// plain undoes the escapes and letter case by which one value can pass for many.
func plain(value string) string {
	for range 2 {
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
	}
	return strings.ToLower(value)
}

// asksForWellKnownFile reports whether a signature says that the request is a scanner's probe.
func asksForWellKnownFile(e logs.Event) bool {
	return slices.ContainsFunc(e.Signatures, func(f logs.Finding) bool {
		return f.AttackType == "ATTACK_TYPE_PREDICTABLE_RESOURCE_LOCATION" || f.AttackType == "ATTACK_TYPE_VULNERABILITY_SCAN"
	})
}
