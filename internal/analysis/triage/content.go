package triage

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/corazawaf/libinjection-go"
)

// A content says what the text that tripped the firewall looks like. They are in order of severity.
type content int

const (
	// unquotedContent is for a value that XC does not quote, or masks.
	unquotedContent content = iota
	// tokenContent is a long run of random characters, in which nothing can be injected.
	tokenContent
	// plainContent has a quote, a tag or a keyword, as ordinary text does, and nothing worse.
	plainContent
	// technicalContent is what exploits use, but programmers and analysts write too.
	technicalContent
	// exploitContent is what hardly anything but an exploit holds.
	exploitContent
)

func anyOf(expressions ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(expressions, "|"))
}

// The expressions below are for normalized values.

const spammersWord = `\b(viagra|cialis|pills|casino|payday|backlinks)\b`

var exploitText = anyOf(
	// SQL injection that [injectsSQL] does not take: a condition that is always true, or a
	// piece of one whose start XC has cut off.
	`union\s+(all\s+)?select\s+(null\b|\d+\s*,|@@)`,
	`['")]\s*(or|and)\s+\(?(['"]\w*['"]|\d+)\s*(=|>|<|like\b)\s*['"]?\w`,
	`^\w*['"]\)*\s*(or|and)\s+\(?['"]?\w*['"]?\s*(=|>|<|like\b)\s*['"]?\w`,
	`(^|^-?\d+\)*\s+)(or|and)\s+\d+\s*[=<>]\s*\d`,
	`^-?\d+\)*\s+(or|and)\s+[a-z_]\w*\s*[=<>]\s*['"]?\w`,
	`\bor\s+1\s*=\s*1\s*(--|#|$)`,
	`^\w*['"]\)*\s*(--|#|/\*)[\s-]*$`,
	`^-?\d+['"]\)*\s*(order\s+by|and|or|having)\b.*(--|#|[=<>(])`,
	`^\d+'$`,
	`\b(pg_sleep|benchmark|extractvalue|updatexml|load_file|dbms_pipe\.\w+)\(`,
	`\b(and|or|select|xor)[\s(]+sleep\(`,
	`^sleep\(\d`,
	`waitfor\s+delay`,
	`xp_cmdshell`,
	`\w/\*(\*/|!\d*)\w`,
	// Queries of document databases.
	`\[\$(ne|gt|regex|where)\]`,
	`"\$(ne|gt)"\s*:\s*(null|"")`,
	// Scripts: a proof that one runs, or one that takes something away.
	`\b(alert|prompt|confirm)\s*(\(\s*(\d+|document\.\w+|['"/]xss\w*['"/]|origin)\s*\)|\x60)`,
	`<script[^>]*>\s*eval\b`,
	`<(img\s+src=["']?[x1#]?["']?|svg|body|video|details\s+open|x)[\s/]+on(error|load|focus|toggle|start|begin|pointer\w+)\s*=`,
	`^\w*['"]\s*(/?>\s*<|on\w+\s*=)`,
	`(\+\s*|\$\{|btoa\(|escape\(|component\()(document\.cookie|(local|session)storage\b)`,
	`\beval\((atob|base64_decode|string\.from|\$_)`,
	`<script\s+src=//`,
	`:expression\(`,
	`&#x?\d+;?vascript|&colon;`,
	// Files outside the site.
	`(\.\.;?[/\\]+){4}`,
	`^/?(\.\.[/\\]+){3}`,
	`\.\.\.\.//`,
	`\.\.;/`,
	`(^|\.\.|://|=)/+(etc/(passwd|shadow)|proc/self)`,
	`[/\\](win|boot)\.ini`,
	`\.\.[/\\](web-inf/|app_data/|web\.config|wp-config|\.env\b)`,
	`\bphp://(filter|input$)`,
	`\b(gopher|expect|dict|phar)://`,
	`file:///(etc|proc|c:/windows)`,
	`[\w/]\x00(\.\w+)?$`,
	// Commands: straight after a value, to open a shell, or an intruder's first look at the machine.
	`^([\d.]*\s*|[\w.]{1,15})([;|&\x60]+|\$\()\s*(id|whoami|ls|cat|wget|curl|nslookup|ping|sleep|powershell|sh|echo)($|[\s;\x60)#])`,
	`(^|[;|\x60\n]|\$\(|&&)\s*(nc\s+-e|bash\s+-i|chmod\s+777\s+\S+\s*;|cd\s+/tmp\s*[;|&])`,
	`^(uname\s+-a|whoami|cat\s+/etc/(passwd|shadow))\s*($|[;|&])`,
	`\$\{ifs\}`,
	`/bin/(ba)?sh\s+-i`,
	`\b(system|exec|assert|passthru|shell_exec)\(\s*(\$_|['"](id|whoami))`,
	`^(system|passthru|shell_exec)\(['"]`,
	`<\?php\s+(echo\s*\(?|die\()?(md5|phpinfo)\(`,
	`\(\)\s*\{\s*:;`,
	`allow_url_include|auto_prepend_file`,
	`invokefunction`,
	// Link spam: two markups at once in case either works, or a link among a spammer's words.
	`<a\s+href.*\[(url|link)[=\]]|\[(url|link)[=\]].*<a\s+href`,
	spammersWord+`.*(<a\s+href|\[url)`,
	`(<a\s+href|\[url).*`+spammersWord,
	// Look-ups, templates, objects and the server's own network.
	`\$\{(jndi|\$|lower:|upper:|env:|::-)`,
	`(\{\{?|<%=)\s*\d+\s*\*\s*'?\d+`,
	`\{\{\s*(config|self|request\.application)\b\s*(\}|\.__|\.items)`,
	`\.__(class|globals|mro|subclasses|builtins)__\.|\{\{.*\.__\w+__`,
	`getruntime\(\)\.exec|class\.module\.classloader`,
	`#_memberaccess|@ognl|%\{\(#`,
	`<!entity\s[^>]*system`,
	`^(https?://)?(169\.254\.169\.254|metadata\.google\.internal)`,
	`//0x7f`,
	`\r\n(set-cookie|location|bcc):`,
	`\.(oast\.\w+|interact\.sh|burpcollaborator\.net|oastify\.com)`,
)

var technicalText = anyOf(
	// SQL.
	`['")]\s*(or|and)\s+\(?\w+\s*(=|>|<|like\b)\s*['"]?\w`,
	`\b(and|or)\s*\(\s*select\b`,
	`information_schema|@@version|\(case\s+when|'\|\|'|/\*(\*/|!)`,
	`[(,]\s*(user|version|database)\(\)`,
	`;\s*drop\s+table`,
	// Scripts.
	`<script[^>]*>\s*(alert|prompt)\b`,
	`<(img|svg|body|video|details|input)\b[^>]*[\s/]on(error|load|focus|toggle)\s*=`,
	`<script[^>]*>.*(fetch\(|xmlhttprequest|sendbeacon|new image|location\s*=|location\.href\s*=)`,
	`document\.(cookie|domain)`,
	`javascript:\s*[a-uw-z]\w*[(\x60]`,
	// Files and commands.
	`(\.\.[/\\]+){3}`,
	`/etc/(passwd|shadow)|/proc/self|web-inf/web\.xml|\bphp://`,
	`/bin/(ba)?sh\s+-c|cmd(\.exe)?\s+/c\b`,
	`\b(passthru|shell_exec|phpinfo)\(`,
	// Objects, and addresses inside a network.
	`__(class|proto|globals|import)__|getruntime\(|classloader|processbuilder|\bro0ab`,
	`169\.254\.169\.254|^https?://(127\.|localhost|10\.|192\.168\.|\[::1\])`,
)

// tokenText matches base64 and the like. It has no room for a path, a space or a quote.
var tokenText = regexp.MustCompile(`^(bearer |basic )?([\w+/=~-]+\.)*[\w+/=~-]{16,}(\.[\w+/=~-]*)*$`)

// sentence matches a value that has something before its exploit, and ends with plain words.
var sentence = regexp.MustCompile(`^(` + cutStart + `|([a-z]+[,.:]? ){3}).*( [a-z]+[,.]?){3} ?$`)

// link matches the start of a link to another site.
var link = regexp.MustCompile(`(<a\s+href=["']?|\[url=)https?://`)

// escapes matches a run of percent escapes. An excerpt may end in the middle of one, and a text may
// hold a percent sign, so a value as a whole often cannot be decoded.
var escapes = regexp.MustCompile(`(%[[:xdigit:]]{2})+`)

// normalize undoes the escapes and letter case by which one value can pass for many.
// It returns "" for a value that XC has masked.
func normalize(value string) string {
	for range 2 {
		value = escapes.ReplaceAllStringFunc(value, func(run string) string {
			decoded, _ := url.PathUnescape(run) // every escape in a run is valid
			return decoded
		})
	}
	if strings.Trim(value, "*") == "" {
		return ""
	}
	return strings.ToLower(value)
}

// A contentCache remembers the content of each value, since floods repeat theirs.
type contentCache map[string]content

// of takes a normalized value.
func (c contentCache) of(value string) content {
	found, known := c[value]
	if !known {
		found = contentOf(value)
		c[value] = found
	}
	return found
}

func contentOf(value string) content {
	withSpaces := strings.ReplaceAll(value, "+", " ") // as in a form
	passes := func(test func(string) bool) bool {
		return test(value) || (withSpaces != value && test(withSpaces))
	}
	switch {
	case value == "":
		return unquotedContent
	case passes(exploitText.MatchString), passes(injectsSQL):
		isOnlyQuoted := passes(sentence.MatchString) && !passes(link.MatchString) // as in a report of a flaw
		if isOnlyQuoted {
			return technicalContent
		}
		return exploitContent
	case passes(technicalText.MatchString):
		return technicalContent
	case tokenText.MatchString(strings.TrimPrefix(value, cutStart)) && strings.ContainsAny(value, "0123456789") && !strings.Contains(value, ".."):
		return tokenContent
	}
	return plainContent
}

// exploitIn returns a value from where its exploit starts, so that what stands before it does not
// make one exploit into many. It returns the whole value if no expression finds that place.
func exploitIn(value string) string {
	if place := exploitText.FindStringIndex(value); place != nil {
		return value[place[0]:]
	}
	return value
}

// injectsSQL reports whether a value ends a string or a number, and goes on with SQL of its own.
// A whole query is not that: people write those into consoles and forums.
func injectsSQL(value string) bool {
	// libinjection's fingerprint has a letter for each of the value's first tokens.
	const (
		stringOrNumber      = "s1"
		functionOrStatement = "fEUTB"
	)
	isSQL, fingerprint := libinjection.IsSQLi(value)
	return isSQL && strings.ContainsAny(fingerprint[:1], stringOrNumber) && strings.ContainsAny(fingerprint, functionOrStatement)
}
