package config

import (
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
		p.refuse(&p.Token, "required over stdio: your own XC API token, or F5XC_API_TOKEN_FILE with a file that holds it")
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
	case len(text) >= maxTokenFile || strings.ContainsFunc(token.Reveal(), outsideToken):
		p.refuse(&p.TokenFile, "the file must hold the token alone, as plain text with no name, quotes or comment")
	}
	return token
}

func outsideToken(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'\`, r) }

// readText reads the start of a text file, with or without a byte order mark.
func readText(path string, limit int64) (string, error) {
	file, err := os.Open(path) //nolint:gosec // the operator names the file
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit))
	return string(text), err
}
