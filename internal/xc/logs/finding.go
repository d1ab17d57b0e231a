package logs

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// maxMatched and maxAround bound the characters that tripped the WAF, and those on each side.
const (
	maxMatched = 80
	maxAround  = 30
)

// A Finding is a signature or a violation that a request tripped.
type Finding struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// Context is where, such as "parameter (q)".
	Context    Text   `json:"context,omitempty"`
	AttackType string `json:"attack_type,omitempty"`
	Accuracy   string `json:"accuracy,omitempty"`
	State      string `json:"state,omitempty"`
	// Match has the characters that tripped it between « and », and around them
	// the shape of the rest: q=aaa 99«' or »aaaa.
	Match string `json:"match,omitempty"`

	context sealed[string]
	excerpt sealed[excerpt]
}

// An excerpt is the piece of a request that XC quotes, cut where the match starts and ends.
type excerpt struct{ before, matched, after string }

func (x excerpt) whole() string { return x.before + x.matched + x.after }

var (
	matchingInfo = regexp.MustCompile(`(?s)^Matched (\d+) characters? on offset (\d+) against value: '(.*?)(?:'\.?\s*)?$`)
	quoted       = regexp.MustCompile(`"[^"]*"?|\B'[^']*'?`)
)

func parseExcerpt(info string) excerpt {
	m := matchingInfo.FindStringSubmatch(info)
	if m == nil {
		return excerpt{before: info}
	}
	length, _ := strconv.Atoi(m[1])
	offset, _ := strconv.Atoi(m[2])
	value := m[3]
	start := min(offset, len(value))
	end := start + min(length, len(value)-start)
	return excerpt{value[:start], value[start:end], value[end:]}
}

func (r record) finding() Finding {
	context := r.raw("context")
	x := parseExcerpt(cmp.Or(r.raw("matching_info"), r.raw("value")))
	if field := r.raw("field"); field != "" {
		context = r.raw("property") + " (" + field + ")" // as API validation has it
	}
	f := Finding{
		ID: r.text("id"), Name: cmp.Or(r.text("name"), r.validationMessage()), Context: Text(context),
		AttackType: r.text("attack_type"), Accuracy: strings.TrimSuffix(r.text("accuracy"), "_accuracy"), State: r.text("state"),
		context: seal(context), excerpt: seal(x),
	}
	if part, name := f.splitContext(); sanitize.Name(name) != name {
		f.Context = Text(part + " (" + secret.Mask + ")")
	}
	f.Match = f.match(sanitize.Shape)
	return f
}

// validationMessage returns what API validation found, without the value that it goes on to quote.
func (r record) validationMessage() string {
	field := r.raw("field")
	sentence, _, _ := strings.Cut(r.raw("description"), ":")
	sentence = quoted.ReplaceAllStringFunc(sentence, func(q string) string {
		if strings.Trim(q, `"'`) == sanitize.Name(field) {
			return q
		}
		return secret.Mask
	})
	// A shorter value would be found inside words, and gives nothing away.
	if value := r.raw("value"); len(value) > 2 {
		sentence = maskIn(sentence, value)
	}
	return Text(sentence).String()
}

// match returns what may be shown of the excerpt. The text around the matched
// characters goes through show.
func (f Finding) match(show func(string) string) string {
	part, name := f.splitContext()
	x := f.excerpt.open()
	// Nothing is shown of a cookie, which is a credential, or of a body, where the matched field is unknown.
	named := (part == "parameter" || part == "header") && name != ""
	inURL := part == "url" || part == "uri"
	secretInput := sanitize.Credential(name) || sanitize.Name(name) != name
	if secretInput || (!named && !inURL) {
		return ""
	}
	if part != "parameter" {
		// The excerpt runs on into other headers, so only the matched characters are shown.
		survivesMasking := strings.Contains(sanitize.Secrets(sanitize.Paths(x.whole())), x.matched)
		if x.matched == "" || !survivesMasking || sanitize.Value(x.matched) != x.matched {
			return ""
		}
		return "«" + sanitize.Text(x.matched, maxMatched) + "»"
	}
	// A match that takes in the name, or a violation of the whole value, points at no characters.
	if strings.HasPrefix(x.matched, name+"=") || (f.ID == "" && x.matched == f.RawValue()) {
		x = excerpt{before: x.whole()}
	}
	label := ""
	if rest, ok := strings.CutPrefix(x.before, name+"="); ok {
		label = name + "="
		x.before = rest
	}
	if sanitize.Value(x.whole()) != x.whole() {
		return ""
	}
	if x.matched == "" {
		return sanitize.Text(label+show(x.whole()), maxMatched)
	}
	before := []rune(show(x.before))
	if len(before) > maxAround {
		before = append([]rune("..."), before[len(before)-maxAround:]...)
	}
	return sanitize.Text(label+string(before), maxText) + "«" + sanitize.Text(x.matched, maxMatched) + "»" + sanitize.Text(show(x.after), maxAround)
}

func (f *Finding) showValue() { f.Match = f.match(strings.Clone) }

// RawValue returns all that XC quotes of the input that tripped the finding, without a
// parameter's name. Like [Request.RawPath], it is for the server's own judgement.
func (f Finding) RawValue() string {
	_, name := f.splitContext()
	return strings.TrimPrefix(f.excerpt.open().whole(), name+"=")
}

// StartsMidValue reports whether XC may have cut off the start of [Finding.RawValue]. It quotes
// only 20 to 30 characters before the match.
func (f Finding) StartsMidValue() bool {
	const minQuotedBefore = 20
	before := f.excerpt.open().before
	return len(before) >= minQuotedBefore && f.RawMatched() != "" && f.RawValue() == f.excerpt.open().whole()
}

// RawMatched returns the characters of [Finding.RawValue] that tripped it, if XC says which.
func (f Finding) RawMatched() string { return f.excerpt.open().matched }

// splitContext takes the context apart: "Parameter (q)" is parameter and q.
func (f Finding) splitContext() (part, name string) {
	part, name, _ = strings.Cut(cmp.Or(f.context.open(), string(f.Context)), "(")
	return strings.ToLower(strings.TrimSpace(part)), strings.TrimSuffix(name, ")")
}

// Enabled reports whether the finding counts towards blocking. One that F5 has
// suppressed or staged does not.
func (f Finding) Enabled() bool { return f.State == "" || strings.EqualFold(f.State, "enabled") }
