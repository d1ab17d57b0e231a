package web

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
)

// needsEscape matches a stretch of text without accented Latin letters. Those are shown as
// they are: none can hide or reorder its neighbours, or pass for an ASCII letter.
var needsEscape = regexp.MustCompile(`[^À-ÖØ-öø-İĴ-ķĹ-žƠơƯưȘ-țẠ-ỹ]+`)

// readable writes as \uXXXX whatever could deceive a reader, as [diff.ASCII] does, but
// leaves a word such as München alone.
func readable(text string) string { return needsEscape.ReplaceAllStringFunc(text, diff.ASCII) }

// untrusted is text that a tenant or an attacker may have written.
//
//guard:page-text g.Text( => g.Raw(
func untrusted(text string) g.Node { return g.Text(readable(text)) }

// A tone is the colour of a pill or a notice.
type tone string

const (
	plainTone tone = "plain"
	goodTone  tone = "good"
	warnTone  tone = "warn"
	badTone   tone = "bad"
	// attentionTone is for what is in progress, or waits for the viewer.
	attentionTone tone = "call"
)

// pill is a short label on a coloured background.
func pill(t tone, label string) g.Node { return h.Span(h.Class("pill "+string(t)), g.Text(label)) }

func notice(t tone, children ...g.Node) g.Node {
	return h.P(h.Class("notice "+string(t)), g.Group(children))
}

// quiet is a paragraph in small grey type.
func quiet(children ...g.Node) g.Node { return h.P(h.Class("quiet"), g.Group(children)) }

func command(words string) g.Node { return h.Code(g.Text("f5xc-waap-mcp " + words)) }

// action is a form that the script sends. It ends with an empty paragraph, in which the script shows any error.
func action(name string, children ...g.Node) g.Node {
	problem := h.P(h.ID(name+"-problem"), h.Class("problem"), h.Role("alert"))
	return h.Form(h.Data("action", name), g.Group(children), problem)
}

func hidden(name, value string) g.Node {
	return h.Input(h.Type("hidden"), h.Name(name), h.Value(value))
}

// primary is a form's main button.
func primary(label string) g.Node { return h.Button(h.Class("primary"), g.Text(label)) }

const utcLayout = "2 Jan 15:04 UTC"

// localTime shows a time, which the script puts into the reader's zone.
func localTime(t time.Time) g.Node {
	return h.Time(h.DateTime(t.UTC().Format(time.RFC3339)), g.Text(t.UTC().Format(utcLayout)))
}

// timeLeft is counted down by the script, from the server's clock and not the browser's.
func timeLeft(deadline time.Time) g.Node {
	seconds := max(0, int(time.Until(deadline).Seconds()))
	text := fmt.Sprintf("%d:%02d left", seconds/60, seconds%60)
	return h.Span(h.Class("left"), h.Role("timer"), h.Data("left", strconv.Itoa(seconds)), g.Text(text))
}

// sentence gives a clause its capital and its full stop.
func sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return capitalised(strings.TrimSuffix(clause, ".")) + "."
}

func capitalised(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}
