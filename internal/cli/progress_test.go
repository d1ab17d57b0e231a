package cli

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
)

func TestProgressIsDrawnForSlowWorkAndLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		line := &progressLine{terminal: &screen}
		ctx, stop := line.follow(t.Context())
		step := progress.Start(ctx, "reading", 3)
		step()
		time.Sleep(redrawInterval * 3 / 2)
		step()
		_, _ = io.WriteString(line.erasedBy(&screen), "result\n")
		time.Sleep(redrawInterval)
		step()
		time.Sleep(redrawInterval)
		stop()
		erase := "\r" + strings.Repeat(" ", len("reading: 1 of 3")) + "\r"
		if want := "\r\rreading: 1 of 3" + erase + "result\n\r\rreading: 3 of 3" + erase; screen.String() != want {
			t.Errorf("the terminal got %q, want %q", screen.String(), want)
		}
	})
}
