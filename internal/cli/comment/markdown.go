package comment

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/review"
)

const (
	// MaxMarkdownBytes keeps a comment under GitHub's limit of 65,536 characters.
	MaxMarkdownBytes = 60_000
	// maxSectionBytes leaves room for every section, however long an earlier one is.
	maxSectionBytes = 6_000
	// closingBytes is the room for what follows the last line of the diff.
	closingBytes = 2_000
	// maxDiffLineBytes keeps one large new object from crowding out the others.
	maxDiffLineBytes = 2_000
)

const seeTheRest = "Run the review with `--format text` to see them."

func asMarkdown(report *review.Report) string {
	var page strings.Builder
	fmt.Fprintf(&page, "## WAF review: %s\n", strings.ToLower(verdict(report)))
	if sentence := headline(report); sentence != "" {
		fmt.Fprintf(&page, "\n%s\n", inert(sentence))
	}
	for _, s := range sectionsOf(report) {
		writeSection(&page, s)
	}
	writeDiff(&page, diffLines(report))
	fmt.Fprintf(&page, "\n%s\n", inert(tally(report)))
	return page.String()
}

func writeSection(page *strings.Builder, s section) {
	fmt.Fprintf(page, "\n### %s\n\n", s.heading)
	end := page.Len() + maxSectionBytes
	for i, item := range s.items {
		line := "- " + inert(item.Text) + "\n"
		if subject(item) != "" {
			line = "- " + codeSpan(subject(item)) + ": " + inert(item.Text) + "\n"
		}
		if page.Len()+len(line) > end {
			fmt.Fprintf(page, "- %d more do not fit. %s\n", len(s.items)-i, seeTheRest)
			return
		}
		page.WriteString(line)
	}
}

// writeDiff writes the diff as a code block. Each line starts with +, -, ! or @@, so no
// text from the plan can close the block.
func writeDiff(page *strings.Builder, lines []string) {
	if len(lines) == 0 {
		return
	}
	page.WriteString("\n<details><summary>Changes</summary>\n\n```diff\n")
	written := 0
	for _, line := range lines {
		if len(line) > maxDiffLineBytes {
			line = strings.ToValidUTF8(line[:maxDiffLineBytes], "") + " ...[cut]"
		}
		if page.Len()+len(line) > MaxMarkdownBytes-closingBytes {
			break
		}
		page.WriteString(line + "\n")
		written++
	}
	page.WriteString("```\n")
	if written < len(lines) {
		fmt.Fprintf(page, "\n%d more lines do not fit. %s\n", len(lines)-written, seeTheRest)
	}
	page.WriteString("\n</details>\n")
}

var (
	// plainWord matches a word that means nothing to Markdown or to GitHub. GitHub makes
	// links of far more than Markdown does: host names, user@host, owner/repo#1, GH-1, commit hashes.
	plainWord  = regexp.MustCompile(`^(?:[A-Za-z]+(?:['-][A-Za-z]+)*|\d{1,4}(?:[,.:-]\d{1,3})*%?)$`)
	commitHash = regexp.MustCompile(`^[A-Fa-f]{7,}$`)
	// punctuatedWord splits a word into its opening punctuation, its core and its closing punctuation.
	punctuatedWord = regexp.MustCompile(`^([("]*)(.*?)([)".,:;]*)$`)
)

// inert returns a sentence as Markdown that shows just its text. A backslash does not
// stop GitHub from linking or from notifying a user, so every word that is not plain
// goes into a code span.
func inert(sentence string) string {
	words := strings.Fields(sentence)
	for i, word := range words {
		parts := punctuatedWord.FindStringSubmatch(word)
		opening := parts[1]
		core := parts[2]
		closing := parts[3]
		if core == "" {
			continue
		}
		isNumber := strings.Trim(core, "0123456789") == ""
		startsList := i == 0 && isNumber && strings.ContainsAny(closing, ".)")
		if !plainWord.MatchString(core) || commitHash.MatchString(core) || startsList {
			words[i] = opening + codeSpan(core) + closing
		}
	}
	return strings.Join(words, " ")
}

// codeSpan puts a text between more backticks than it holds in a row.
func codeSpan(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence == "`" {
		return fence + text + fence
	}
	return fence + " " + text + " " + fence
}
