package logs

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// generatedPrefix starts the names that XC makes up, those of virtual hosts among them.
const generatedPrefix = "ves-io-"

const (
	attackPrefix    = "ATTACK_TYPE_"
	violationPrefix = "VIOL_"
)

// storedPrefixes are what XC stores before the part of a field's value that people know.
var storedPrefixes = map[string]string{"load_balancer": waap.VirtualHostPrefix, "attack_type": attackPrefix, "violation": violationPrefix}

// These turn a value as typed into the one that XC stores. They refuse what no
// record could hold, since XC would answer it with no hits.

func upper(value string) pattern { return literal(strings.ToUpper(value)) }
func lower(value string) pattern { return literal(strings.ToLower(value)) }

// converter returns a conversion for values that match the regular expression shape. build gets
// the expression's first group, and want describes a good value, for the error.
func converter(shape, want string, build func(string) pattern) func(string) (pattern, error) {
	re := regexp.MustCompile(`(?i)^(?:` + shape + `)$`)
	return func(value string) (pattern, error) {
		if m := re.FindStringSubmatch(value); m != nil {
			return build(m[1]), nil
		}
		return pattern{}, errors.New("needs " + want)
	}
}

var (
	country = converter(`(?:country_)?([a-z]{2}|private|unknown)`, "a two-letter code such as US",
		func(code string) pattern { return literal(strings.Replace(strings.ToUpper(code), "UK", "GB", 1)) })
	method     = converter(`([a-z_-]+)`, "a method such as POST", upper)
	keyword    = converter(`([\w-]+)`, "one word", lower)
	objectName = converter(`(?:[a-z0-9-]+/)?([a-z0-9.-]+)`, "an object's name", lower)
	// A log has the host as the client wrote it, which is nearly always in lower case.
	hostname = converter(`(?:https?://)?([^\s/?#,]+?)\.?(?:[/?#][^,]*)?`, "a hostname", func(host string) pattern {
		if usual := strings.ToLower(host); usual != host {
			return expression(regexp.QuoteMeta(usual) + "|" + regexp.QuoteMeta(host))
		}
		return literal(host)
	})
	statusClass = converter(`([1-5])(?:xx)?`, "a class such as 5xx (one code goes in status)", func(digit string) pattern { return literal(digit + "xx") })
	tlsVersion  = converter(`(?:tls *v?)?1[._]([0-3])`, "a version such as 1.3", func(minor string) pattern {
		if minor == "0" {
			return expression("TLSv1|TLSv1_0")
		}
		return literal("TLSv1_" + minor)
	})
	rating      = converter(`([0-5])`, "a number from 0 to 5 (for several, use op in)", literal)
	signatureID = converter(`(\d{9})`, "nine digits", literal)
	virtualHost = converter(`([a-z0-9-]+)`, "a name (a hostname, or a name with its namespace, goes in the load_balancer argument)", func(name string) pattern {
		name = strings.ToLower(name)
		if strings.HasPrefix(name, generatedPrefix) {
			return literal(name)
		}
		return literal(waap.VirtualHostPrefix + name)
	})
	// XC writes one as NAME(64500), and PRIVATE for a private address.
	autonomousSystem = converter(`(?:asn? *|[^(]*(?:\([^)]*[^\d)][^)]*\)[^(]*)*\()?(\d{1,10}|private)\)?`, "a number such as AS64500", func(number string) pattern {
		if strings.EqualFold(number, "private") {
			return upper(number)
		}
		return expression(".*[(]" + number + "[)]")
	})
	status = converter(`(0|[1-5](?:\d\d|xx))`, "a code such as 404, or a class such as 5xx", func(code string) pattern {
		if class, ok := strings.CutSuffix(strings.ToLower(code), "xx"); ok {
			return expression(class + "..")
		}
		return literal(code)
	})
	// A path is stored without its host and its query.
	urlPath = converter(`(?:https?://[^/]+)?([/*][^?]*)(?:\?.*)?`, "a path that starts with /", wholePath)
)

func domain(value string) (pattern, error) { return hostname(parse.Refang(value)) }

func oneOf(words ...string) func(string) (pattern, error) {
	return func(value string) (pattern, error) {
		i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, value) })
		if i >= 0 {
			return literal(words[i]), nil
		}
		return pattern{}, fmt.Errorf("needs one of %s", strings.Join(words, ", "))
	}
}

func action(value string) (pattern, error) {
	if strings.EqualFold(value, string(WouldBlock)) {
		return pattern{}, errors.New("has an outcome for its value (use field outcome)")
	}
	verb := strings.TrimSuffix(strings.ToLower(value), "ed") // people write "blocked" too
	return oneOf("block", "allow", "report")(verb)
}

func eventType(value string) (pattern, error) {
	p, err := oneOf(eventTypes...)(strings.TrimSuffix(strings.ToLower(value), typeSuffix))
	return literal(p.text + typeSuffix), err
}

// abbreviations are the everyday names of attack types.
var abbreviations = map[string]string{
	"XSS": "CROSS_SITE_SCRIPTING", "SQLI": "SQL_INJECTION", "RCE": "COMMAND_EXECUTION", "RFI": "REMOTE_FILE_INCLUDE", "DOS": "DENIAL_OF_SERVICE",
}

// constant returns the conversion to one of XC's enums: "sql injection" becomes
// ATTACK_TYPE_SQL_INJECTION. Events hold values that the enum lacks, so one that is
// written out in full is accepted unchecked.
func constant(prefix string, enum func() []string) func(string) (pattern, error) {
	return func(value string) (pattern, error) {
		underscored := strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToUpper(value))
		name, full := strings.CutPrefix(underscored, prefix)
		name = prefix + cmp.Or(abbreviations[name], name)
		isAccepted := full || slices.Contains(enum(), name)
		if strings.Contains(name, ",") || !isAccepted {
			return pattern{}, fmt.Errorf("needs a whole name that starts with %s (for a part of one, use op contains)", prefix)
		}
		return literal(name), nil
	}
}

func requestID(value string) (pattern, error) {
	id, err := parse.RequestID(value)
	if err != nil {
		return pattern{}, errors.New("needs one whole support ID")
	}
	return literal(id), nil
}
