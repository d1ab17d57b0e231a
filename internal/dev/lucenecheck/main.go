// Command lucenecheck compares the simulator's regular expressions with Lucene's.
//
//	lucenecheck -jar lucene-core.jar FOLDER
//
// Lucene must take every expression that the tests listed in the folder, and every one that
// the server writes for a random source. On sample values, it must match what the simulator
// matches. Both must also agree about random text, most of which is no valid expression.
package main

import (
	"context"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim/automaton"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/regextest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/lucene"
)

const (
	javaSource = "internal/dev/lucenecheck/Match.java"
	refused    = "refused"
)

// A question is one expression, with the simulator's answer in the words of Match.java.
type question struct {
	expression string
	values     []string
	answer     string
	// sendable says that the server sends it, so that it must not be refused.
	sendable bool
	// hasTooManyStates says that the simulator refuses it for that reason.
	hasTooManyStates bool
}

func main() {
	jar := flag.String("jar", "", "the path of Lucene's core jar")
	count := flag.Int("random", 3000, "how many random expressions of each kind to add")
	seed := flag.Uint64("seed", 1, "of the random expressions and values")
	flag.Parse()
	random := rand.New(rand.NewPCG(*seed, 0)) //nolint:gosec // repeatable on purpose
	if err := run(context.Background(), *jar, flag.Arg(0), *count, random); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, jar, folder string, count int, random *rand.Rand) error {
	sent, err := readSent(folder)
	if err != nil {
		return err
	}
	// The random expressions come first, so that they depend on the seed and not on what the tests sent.
	var questions []question
	for range count {
		if written, err := lucene.Translate(regextest.GoExpression(random)); err == nil {
			questions = append(questions, newQuestion(written.Text, true, random))
		}
		questions = append(questions, newQuestion(regextest.Text(random), false, random))
	}
	for _, expression := range sent {
		questions = append(questions, newQuestion(expression, true, random))
	}
	answers, err := askLucene(ctx, jar, questions)
	if err != nil {
		return err
	}
	var problems []error
	for i, q := range questions {
		problems = append(problems, q.compare(answers[i]))
	}
	all := strings.Join(answers, "")
	fmt.Fprintf(os.Stdout, "%d expressions from the tests and %d random ones: Lucene refused %d, matched %d values and missed %d\n",
		len(sent), len(questions)-len(sent), strings.Count(all, refused), strings.Count(all, "1"), strings.Count(all, "0"))
	return errors.Join(problems...)
}

// readSent returns the expressions that simulated tenants listed in a folder.
func readSent(folder string) ([]string, error) {
	files, err := filepath.Glob(filepath.Join(folder, "*.txt"))
	if err != nil {
		return nil, err
	}
	var expressions []string
	for _, file := range files {
		data, err := os.ReadFile(file) //nolint:gosec // the caller's own folder
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(data)) {
			expression, err := strconv.Unquote(strings.TrimSpace(line))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			expressions = append(expressions, expression)
		}
	}
	if len(expressions) == 0 {
		return nil, fmt.Errorf("%q lists no expressions; run the stage test first", folder)
	}
	slices.Sort(expressions)
	return slices.Compact(expressions), nil
}

func newQuestion(expression string, sendable bool, random *rand.Rand) question {
	q := question{expression: expression, sendable: sendable}
	a, err := automaton.Compile(expression)
	if err != nil {
		q.answer = refused
		q.hasTooManyStates = errors.Is(err, automaton.ErrTooComplex)
		return q
	}
	q.values = regextest.Values(random, a)
	digits := map[bool]byte{false: '0', true: '1'}
	answer := make([]byte, len(q.values))
	for i, value := range q.values {
		answer[i] = digits[a.Matches(value)]
	}
	q.answer = string(answer)
	return q
}

func askLucene(ctx context.Context, jar string, questions []question) ([]string, error) {
	var input strings.Builder
	for _, q := range questions {
		input.WriteString(hex.EncodeToString([]byte(q.expression)))
		for _, value := range q.values {
			input.WriteString("," + hex.EncodeToString([]byte(value)))
		}
		input.WriteString("\n")
	}
	java := exec.CommandContext(ctx, "java", "-cp", jar, javaSource) //nolint:gosec // the caller's own jar
	java.Stdin = strings.NewReader(input.String())
	java.Stderr = os.Stderr
	output, err := java.Output()
	if err != nil {
		return nil, fmt.Errorf("running Lucene: %w", err)
	}
	answers := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if len(answers) != len(questions) {
		return nil, fmt.Errorf("got %d answers to %d questions", len(answers), len(questions))
	}
	return answers, nil
}

// compare returns what is wrong, given Lucene's answer.
func (q question) compare(answer string) error {
	switch {
	case answer == refused && (q.sendable || q.answer != refused):
		return fmt.Errorf("%q: Lucene refuses it", q.expression)
	case q.hasTooManyStates:
		// The simulator builds nested repeats in other stages than Lucene, and can need more states
		// on the way. To be stricter than XC there is safe.
		return nil
	case answer != refused && q.answer == refused:
		return fmt.Errorf("%q: only the simulator refuses it", q.expression)
	}
	for i, value := range q.values {
		if answer[i] != q.answer[i] {
			return fmt.Errorf("%q on %q: Lucene gives %c and the simulator %c", q.expression, value, answer[i], q.answer[i])
		}
	}
	return nil
}
