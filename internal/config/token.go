package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

// maxTokenFile is far more than a token needs, in any encoding.
const maxTokenFile = 4 << 10

// serverToken returns the user's token over stdio. Over HTTP a server must have none.
func (p *parser) serverToken() secret.Token {
	if !p.OverHTTP() {
		return p.userToken()
	}
	const perCaller = "must not be set over HTTP, where each caller sends X-F5XC-API-Token"
	token := secret.New(p.Token)
	switch {
	case strings.TrimSpace(p.TokenFile) != "":
		p.refuse(&p.TokenFile, perCaller)
	case !token.Empty():
		p.refuse(&p.Token, perCaller)
	}
	return token
}

// userToken returns the token of the person who runs the program, from its variable or its file.
func (p *parser) userToken() secret.Token {
	token := secret.New(p.Token)
	inFile := strings.TrimSpace(p.TokenFile) != ""
	switch {
	case inFile && !token.Empty():
		p.refuse(&p.TokenFile, "is set beside F5XC_API_TOKEN; set only one, so that it is clear whose token is used")
	case inFile:
		return p.tokenFromFile()
	case token.Empty():
		p.refuse(&p.Token, "required over stdio and by commands: your own XC API token, or F5XC_API_TOKEN_FILE with a file that holds it")
	case strings.HasPrefix(token.Reveal(), "$"):
		p.refuse(&p.Token, "holds an unexpanded $variable; export the variable before starting the MCP client")
	}
	return token
}

func (p *parser) tokenFromFile() secret.Token {
	path := p.path(&p.TokenFile)
	if path == "" {
		return secret.Token{}
	}
	text, err := readText(path, maxTokenFile)
	token := secret.New(text)
	switch {
	case err != nil:
		p.refuse(&p.TokenFile, "must name a readable file") // the error would quote the name, which may be the token itself
	case token.Empty():
		p.refuse(&p.TokenFile, "the file is empty")
	case !onlyToken(text):
		p.refuse(&p.TokenFile, "the file must hold the token alone, as plain text with no name, quotes or comment")
	}
	return token
}

// WithTokenFrom returns the settings with the token that stdin holds, in place of any that they had.
func (s Settings) WithTokenFrom(stdin io.Reader) (Settings, error) {
	text, err := decodeText(stdin, maxTokenFile)
	switch {
	case err != nil:
		return s, fmt.Errorf("reading the token from stdin: %w", err)
	case secret.New(text).Empty():
		return s, errors.New("stdin holds no token; in a pod, use kubectl exec -i")
	case !onlyToken(text):
		return s, errors.New("stdin must hold the token alone, as plain text with no name, quotes or comment")
	}
	s.Token, s.TokenFile = text, ""
	return s, nil
}

// onlyToken reports whether text was read to its end, and could be a token with nothing else.
func onlyToken(text string) bool {
	return len(text) < maxTokenFile && !strings.ContainsFunc(secret.New(text).Reveal(), outsideToken)
}

func outsideToken(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'\`, r) }

// readText reads the start of a text file, with or without a byte order mark.
func readText(path string, limit int64) (string, error) {
	file, err := os.Open(path) //nolint:gosec // the operator names the file
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return decodeText(file, limit)
}

func decodeText(r io.Reader, limit int64) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit))
	return string(text), err
}
