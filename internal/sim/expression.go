package sim

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim/automaton"
)

// ExpressionsVariable names the environment variable that may hold a folder. Each process
// then lists there the expressions that it was sent, as quoted lines, for the CI stage "lucene".
const ExpressionsVariable = "SIM_EXPRESSIONS_DIR"

// maxCompiled bounds the automata that are kept.
const maxCompiled = 500

// compiled keeps automata by their expression, since tests send the same few again and again.
var compiled = struct {
	sync.Mutex
	automata map[string]*automaton.Automaton
}{automata: map[string]*automaton.Automaton{}}

func compileExpression(expression string) (*automaton.Automaton, error) {
	compiled.Lock()
	defer compiled.Unlock()
	if a, ok := compiled.automata[expression]; ok {
		return a, nil
	}
	if folder := os.Getenv(ExpressionsVariable); folder != "" { //nolint:forbidigo // a switch of the tests, not a setting of the server
		must(listExpression(folder, expression))
	}
	a, err := automaton.Compile(expression)
	if err != nil {
		return nil, err
	}
	if len(compiled.automata) >= maxCompiled {
		clear(compiled.automata)
	}
	compiled.automata[expression] = a
	return a, nil
}

func listExpression(folder, expression string) error {
	name := filepath.Join(folder, fmt.Sprintf("%d.txt", os.Getpid()))
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600) //nolint:gosec // the caller's own folder
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%q\n", expression)
	return errors.Join(err, file.Close())
}
