package traffic

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

// A signature is a stand-in for one of F5's, whose patterns are not published. As
// there, each has one ID for parameters and bodies, one for headers and one for URLs.
type signature struct {
	name       string
	attackType string
	accuracy   string
	pattern    *regexp.Regexp
}

const (
	high   = "high_accuracy"
	medium = "medium_accuracy"

	sqlInjection  = "ATTACK_TYPE_SQL_INJECTION"
	scripting     = "ATTACK_TYPE_CROSS_SITE_SCRIPTING"
	commands      = "ATTACK_TYPE_COMMAND_EXECUTION"
	codeInjection = "ATTACK_TYPE_SERVER_SIDE_CODE_INJECTION"
	traversal     = "ATTACK_TYPE_PATH_TRAVERSAL"
	predictable   = "ATTACK_TYPE_PREDICTABLE_RESOURCE_LOCATION"
	fileInclude   = "ATTACK_TYPE_REMOTE_FILE_INCLUDE"
	otherAttacks  = "ATTACK_TYPE_OTHER_APPLICATION_ATTACKS"
)

func newSignature(name, attackType, accuracy, pattern string) signature {
	return signature{name, attackType, accuracy, regexp.MustCompile("(?i)" + pattern)}
}

// probeSignatures look at the path only.
var probeSignatures = []signature{
	newSignature("Environment file access", predictable, high, `/\.env`),
	newSignature("Repository metadata access", predictable, high, `/\.(git|svn)/`),
	newSignature("Hidden settings access", predictable, high, `/\.(aws|ssh|vscode|s3cfg|ftpconfig|DS_Store|gitlab-ci|circleci)`),
	newSignature("WordPress configuration access", predictable, high, `wp-config`),
	newSignature("Server configuration access", predictable, medium, `/(web\.config|server\.xml|server-status|global\.asa|manager/html)`),
	newSignature("phpinfo access", predictable, medium, `php.?info`),
	newSignature("phpMyAdmin access", predictable, medium, `php-?my-?admin|/pma/`),
	newSignature("Administration page access", predictable, medium, `/(wp-admin/|wp-login\.php|administrator/|admin\.php)`),
	newSignature("FCKeditor access", predictable, high, `/fckeditor/`),
	newSignature("Spring Boot Actuator access", predictable, medium, `/actuator/`),
	newSignature("CGI directory access", predictable, medium, `/cgi-bin/`),
	newSignature("Backup or log file access", predictable, medium, `\.(bak|old|swp|sql|log)$`),
	newSignature("PHPUnit eval-stdin access", codeInjection, high, `eval-stdin\.php`),
}

// valueSignatures look at every input.
var valueSignatures = []signature{
	newSignature("SQL-INJ union select", sqlInjection, high, `union(\s+all)?\s+select`),
	newSignature("SQL-INJ select from", sqlInjection, medium, `\bselect\b.{1,40}\bfrom\b`),
	newSignature("SQL-INJ drop table", sqlInjection, medium, `\bdrop\b.{1,12}\btable`),
	newSignature("SQL-INJ insert into", sqlInjection, medium, `\binsert\s+into\b`),
	newSignature("SQL-INJ quote and operator", sqlInjection, medium, `['"]\)?\s+(or|and)\s+\S`),
	newSignature("SQL-INJ expression like or 1=1", sqlInjection, high, `\b(or|and)\s+'?\d+'?\s*=\s*'?\d+`),
	newSignature("SQL-INJ delay function", sqlInjection, high, `sleep\(\d+\)|waitfor\s+delay`),
	newSignature("SQL-INJ schema table", sqlInjection, high, `information_schema|__schema`),
	newSignature("SQL-INJ comment sequence", sqlInjection, medium, `[\w')]--|'\s*(#|;|--)`),
	newSignature("XSS script tag", scripting, high, `<script`),
	newSignature("XSS script tag end", scripting, high, `</script`),
	newSignature("XSS iframe tag", scripting, high, `<iframe`),
	newSignature("XSS link or source attribute", scripting, medium, `\b(href|src)\s*=\s*\\?["']?(http|//|x)`),
	newSignature("XSS event handler", scripting, medium, `\bon(error|load|click|[a-z]{2}[0-9])\s*=`),
	newSignature("XSS style or meta tag", scripting, medium, `<(style|meta)`),
	newSignature("XSS script function", scripting, medium, `\b(alert|eval)\(|document\.cookie`),
	newSignature("Shell command after separator", commands, medium, "[;|`&]\\s*(cat|id|ls|sh|rm|cd|wget|curl|echo|sudo|top|ps|time|date)\\b"),
	newSignature("Shell command substitution", commands, medium, `\$\(\w+`),
	newSignature("Shell path", commands, high, `/bin/(ba)?sh`),
	newSignature("Bash function definition", commands, high, `\(\) \{ :`),
	newSignature("Directory traversal", traversal, medium, `\.\./`),
	newSignature("System file access", traversal, high, `/etc/(passwd|shadow|hosts)|win\.ini`),
	newSignature("JNDI lookup", codeInjection, high, `\$\{(jndi|\$\{)`),
	newSignature("Template expression", codeInjection, medium, `\{\{.{1,40}\}\}`),
	newSignature("PHP opening tag", codeInjection, medium, `<\?(php|=|x[p])`),
	newSignature("PHP command function", codeInjection, high, `\b(system|shell_exec|passthru)\(`),
	newSignature("PHP serialized object", codeInjection, high, `O:\d+:"\w+"`),
	newSignature("Java class name", codeInjection, medium, `java\.lang\.\w+`),
	newSignature("PHP stream wrapper", fileInclude, high, `php://\w+`),
	newSignature("Remote address as a value", fileInclude, medium, `(=|,")https?://`),
	newSignature("Loopback address", otherAttacks, medium, `//(localhost|127\.0\.0\.1)`),
	newSignature("XML document type or CDATA", otherAttacks, medium, `<!(DOCTYPE|ENTITY|\[CDATA)`),
}

// These signatures look only at the inputs that a kind gives them.
var (
	noSQLOperator  = newSignature("NoSQL injection operator", otherAttacks, medium, `"\$\w+"\s*:`)
	ognlExpression = newSignature("OGNL expression", codeInjection, high, `%\{\(#|@ognl\.`)
	xmlNamespace   = newSignature("XSS xmlns attribute", scripting, medium, `\bxmlns(:\w+)?=`)
	webShellName   = newSignature("Web shell access", otherAttacks, high, `/(wso|c99|r57|alfa|b374k|shell)\w*\.php`)
	windowsCommand = newSignature("Windows command execution", commands, high, `cmd\.exe|powershell(\.exe)?\s+-`)
	archiveName    = newSignature("Site archive access", predictable, medium, `/(backup|www|site|db|shop)[\w.-]*\.(zip|tar\.gz|rar)$`)
)

// inURL is the context of a detection in the path.
const inURL = "url"

func detectInPath(path string) []sim.Signature {
	return slices.Concat(detect(inURL, path, probeSignatures), detect(inURL, path, valueSignatures))
}

// detect returns the signatures that an input trips. Its context is as XC writes it,
// such as "cookie (session)".
func detect(context, input string, signatures []signature) []sim.Signature {
	variants := []string{"Parameter", "Header", "URI"}
	variant := "Parameter"
	switch place, _, _ := strings.Cut(context, " "); place {
	case "header", "cookie":
		variant = "Header"
	case inURL:
		variant = "URI"
	}
	var found []sim.Signature
	for _, s := range signatures {
		match := s.pattern.FindString(input)
		if match == "" {
			continue
		}
		found = append(found, sim.Signature{
			ID:         strconv.Itoa(200_000_000 + hash(s.name)%30_000*len(variants) + slices.Index(variants, variant)),
			Name:       fmt.Sprintf("%s (%s)", s.name, variant),
			Context:    context,
			AttackType: s.attackType,
			Accuracy:   s.accuracy,
			Match:      match,
			Value:      input,
		})
	}
	return found
}

// rating stands in for XC's violation rating. It rises with the number and accuracy of
// the detections, and knows nothing of the label. In published events, one accurate
// signature is rated 3, a script tag 5, and a reported bot 2.
func rating(v sim.Visit) int {
	points := 1 + len(v.Violations) + 4*len(v.Campaigns)
	for _, s := range v.Signatures {
		points++
		if s.Accuracy == high {
			points++
		}
	}
	return min(max(points, 2), 5)
}
