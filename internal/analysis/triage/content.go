package triage

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// exploitText matches what exploits are made of and ordinary text is not, in a normalized value.
// A quote, a tag or an SQL keyword is not enough: the firewall has already found those.
var exploitText = regexp.MustCompile(strings.Join([]string{
	// SQL injection: leaving a string or a number, a condition that is always true, a delay, the schema.
	`(^-?\d*|['")])\s*(\s|/\*.*?\*/)*union(\s|/\*.*?\*/)+(all\s+)?select\b`, `union\s+(all\s+)?select\s+(null\b|\d+\s*,|@@)`,
	`['")]\s*(or|and)\s+\(?['"]?\w*['"]?\s*(=|>|<|like\b)\s*['"]?\w`, `(^|^-?\d+\)*\s+)(or|and)\s+\d+\s*[=<>]\s*\d`, `\bor\s+1\s*=\s*1\s*(--|#|$)`,
	`^\w*['"]\)*\s*(--|#|/\*)[\s-]*$`, `^-?\d+['"]\)*\s*(order\s+by|and|or|having)\b.*(--|#|[=<>(])`, `^\d+'$`, `'\|\|'`, `\|\|\s*\(select\b`,
	`\b(pg_sleep|benchmark|extractvalue|updatexml|load_file|dbms_pipe\.\w+)\(`, `\b(and|or|select|xor)[\s(]+sleep\(`, `^sleep\(\d`, `waitfor\s+delay`,
	`\b(and|or)\s*\(\s*select\b`, `information_schema`, `xp_cmdshell`, `['")\d]\s*;\s*(drop\s+table|exec\s|shutdown\b)`,
	`/\*(\*/|!)`, `@@version`, `[(,]\s*(user|version|database)\(\)`, `\(case\s+when`, `\[\$(ne|gt|regex|where)\]`, `"\$(ne|gt)"\s*:\s*(null|"")`,
	// Scripts: a proof that one runs, or one that takes something away.
	`\b(alert|prompt|confirm)\s*(\(\s*(\d*|document\.\w+|['"/]xss\w*['"/]|origin)\s*\)|\x60)`, `<script[^>]*>\s*(alert|prompt|eval)\b`,
	`<(img|svg|body|video|details|input|x)\b[^>]*[\s/]on(error|load|focus|toggle|start|begin|pointer\w+)\s*=`, `^['"]\s*(/?>\s*<|on\w+\s*=)`,
	`document\.(cookie|domain)`, `javascript:\s*[a-uw-z]\w*[(\x60]`, `\beval\((atob|base64_decode|string\.from|\$_)`,
	`<script\s+src=//`, `:expression\(`, `&#x?\d+;?vascript|&colon;`,
	// Files.
	`(\.\.;?[/\\]+){3}`, `\.\.\.\.//`, `\.\.;/`, `/etc/(passwd|shadow)`, `(win|boot)\.ini`, `/proc/self`, `web-inf/web\.xml`,
	`\b(php|gopher|expect|dict|phar)://`, `file:///(etc|proc|c:/windows)`, `\x00(\.\w+)?$`,
	// Commands.
	`(^|[;|\x60\n]|\$\(|&&)\s*(nc\s+-e|bash\s+-i|chmod\s+777\s+\S+\s*;|cd\s+/tmp\s*[;|&])`,
	`^[\w.]{0,15}\s*([;|&\x60]+|\$\()\s*(id|whoami|ls|wget|curl|nslookup|ping|sleep|powershell|sh|echo)\b`, `\$\{ifs\}`,
	`/bin/(ba)?sh\s+-[ic]`, `\b(passthru|shell_exec|phpinfo)\(`, `\b(system|exec|assert)\(\s*(\$_|['"](id|whoami))`, `<\?php.*\b(md5|die)\(`,
	`\(\)\s*\{\s*:;`, `allow_url_include|auto_prepend_file`, `invokefunction`, `cmd(\.exe)?\s+/c\b`,
	// Link spam, which is written in two markups at once in case either works.
	`<a\s+href.*\[(url|link)[=\]]|\[(url|link)[=\]].*<a\s+href`,
	// Look-ups, templates, objects and the server's own network.
	`\$\{(jndi|\$|lower:|upper:|env:|::-)`, `(\{\{?|<%=)\s*\d+\s*\*\s*'?\d+`, `__(class|proto|globals|import)__`, `getruntime\(`, `classloader`,
	`processbuilder`, `#_memberaccess|@ognl`, `<!entity\s[^>]*system`, `\bro0ab`, `169\.254\.169\.254`, `metadata\.google\.internal`, `//0x7f`,
	`\r\n(set-cookie|location):`, `\.(oast\.\w+|interact\.sh|burpcollaborator\.net|oastify\.com)`,
}, "|"))

// scannersPath matches what scanners look for on every site: consoles and installers.
var scannersPath = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`/wp-(login|admin|includes|content/plugins)`, `/xmlrpc\.php`, `phpmyadmin|/pma/|myadmin|sqladmin|sqlmanager|/adminer`, `/administrator\b`,
	`/(admin|shell|cmd|setup|install|config|info|phpinfo|test)\.php`, `/phpunit/`, `/cgi-bin/`, `/actuator\b`, `/_(profiler|ignition)/`,
	`/(manager/html|server-status|boaform|hnap1|owa/auth|solr/admin|geoserver/web)`, `/\.(ds_store|vscode|idea)`,
}, "|"))

func isScannersPath(path string) bool { return scannersPath.MatchString(path) }

// link matches the start of a link to another site.
var link = regexp.MustCompile(`(<a\s+href=["']?|\[url=)https?://`)

// normalize undoes the escapes and letter case by which one value can pass for many.
func normalize(value string) string {
	for range 2 {
		decoded, err := url.PathUnescape(value)
		if err == nil {
			value = decoded
		}
	}
	return strings.ToLower(value)
}

// An exploitCache remembers which values hold the text of an exploit, since floods repeat theirs.
type exploitCache map[string]bool

// isExploit takes a normalized value, in which a + may stand for a space.
func (c exploitCache) isExploit(value string) bool {
	matches, known := c[value]
	if !known {
		withSpaces := strings.ReplaceAll(value, "+", " ")
		matches = exploitText.MatchString(value) || (withSpaces != value && exploitText.MatchString(withSpaces))
		c[value] = matches
	}
	return matches
}

// hasProbeSignature reports whether a signature says that the request looks for a well-known weak spot.
func hasProbeSignature(e logs.Event) bool {
	return slices.ContainsFunc(e.Signatures, func(f logs.Finding) bool {
		return f.AttackType == "ATTACK_TYPE_PREDICTABLE_RESOURCE_LOCATION" || f.AttackType == "ATTACK_TYPE_VULNERABILITY_SCAN"
	})
}
