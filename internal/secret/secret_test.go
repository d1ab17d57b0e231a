package secret_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

func TestATokenShowsOnlyWhenRevealed(t *testing.T) {
	token := secret.New(" hunter2\n")
	if token.Reveal() != "hunter2" || token.Empty() || !(secret.Token{}).Empty() {
		t.Errorf("it holds %q", token.Reveal())
	}
	text, err := json.Marshal(token)
	if got := fmt.Sprintf("%s %d %v %v", text, token, slog.AnyValue(token).Resolve().Kind(), err); got != `"[masked]" [masked] String <nil>` {
		t.Errorf("got %s", got)
	}
	hidden := struct{ token secret.Token }{token} // fmt calls no method of an unexported field
	if got := fmt.Sprintf("%v %+v %#v", hidden, &hidden, hidden); strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
}
