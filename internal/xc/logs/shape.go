package logs

import (
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

// A shape stands for many values of a field: those that show a text, with anything in
// place of its masks, and perhaps anything before or after it.
type shape struct {
	before, text, after string
	// masked is the class of a mask's characters.
	masked string
}

// of returns the shape's expression, with * or + for the length of a mask.
func (s shape) of(repeat string) string {
	return s.before + strings.Join(prose.Each(strings.Split(s.text, secret.Mask), quote), s.masked+repeat) + s.after
}

func (p partFilter) shapeOf(shown string) shape {
	if p.field.hasTokens() {
		return shape{text: shown, masked: "[^/]"}
	}
	return shape{text: shown, masked: "."}
}

// widen leaves out the words at each end of a value that the filter seems not to need, so
// that a few shapes stand for thousands of values. It guesses, and its caller must check.
func (p partFilter) widen(shown string) shape {
	const anything, maxCuts = "\x01/\x01 \x01/\x01", 32
	var cuts []int
	for i := 0; i < len(shown) && len(cuts) < maxCuts; i++ {
		if shown[i] == '/' || (shown[i] == ' ' && !p.field.hasTokens()) {
			cuts = append(cuts, i)
		}
	}
	s, end := p.shapeOf(shown), len(shown)
	for _, cut := range cuts {
		if start := shown[:cut+1]; p.whole.MatchString(start) && p.whole.MatchString(start+anything) {
			s.text, s.after, end = start, ".*", cut+1
			break
		}
	}
	for _, cut := range slices.Backward(cuts) {
		if cut < end && p.whole.MatchString(shown[cut:end]) && p.whole.MatchString(anything+shown[cut:end]) {
			s.before, s.text = ".*", shown[cut:end]
			break
		}
	}
	return s
}
