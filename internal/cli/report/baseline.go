package report

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// maxBaselineMiB is the largest baseline file that is read. It has room for about 600,000 findings.
const maxBaselineMiB = 256

// An identity tells a finding from all others, in this run and the next.
type identity [16]byte

// identity hashes a finding. It leaves out the evidence's path, such as rules[3], which changes
// when an earlier rule is removed. The finding's text, which is hashed, names the rule instead.
func (f finding) identity() identity {
	sum := sha256.Sum256(object.Encode([]string{f.Namespace, f.LoadBalancer, f.ID, f.Evidence.String(), f.What}))
	return identity(sum[:])
}

// A Baseline counts the findings of an earlier run, which do not fail this one.
type Baseline map[identity]int

var errNoReport = errors.New("it is not the output of audit --format json")

// LoadBaseline reads an earlier JSON report of the same tenant, one finding at a time.
func LoadBaseline(path, tenant string) (Baseline, error) {
	baseline, err := loadBaseline(path, tenant)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, fmt.Errorf("the baseline cannot be used: %w", err)
	}
	return baseline, nil
}

func loadBaseline(path, tenant string) (Baseline, error) {
	file, err := os.Open(path) //nolint:gosec // the person names the file
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err == nil && info.Size() > maxBaselineMiB<<20 {
		return nil, fmt.Errorf("it is over %d MiB", maxBaselineMiB)
	}
	var earlier struct {
		Version  int      `json:"version"`
		Tenant   string   `json:"tenant"`
		Findings Baseline `json:"findings"`
	}
	err = jsonv2.UnmarshalRead(textOf(file), &earlier, jsonv2.MatchCaseInsensitiveNames(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if syntax.ByteOffset == 0 && errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, errors.New("it is empty, as it will be if this command's output goes to the same file")
		}
		return nil, fmt.Errorf("%sit is not valid JSON: %w", lineAt(file, syntax.ByteOffset), syntax.Err)
	}
	if wrongShape, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		return nil, fmt.Errorf("%s%w", lineAt(file, wrongShape.ByteOffset), errNoReport)
	}
	switch {
	case err != nil:
		return nil, err
	case earlier.Version > jsonVersion:
		return nil, fmt.Errorf("its version is %d, from a later release than this one", earlier.Version)
	case earlier.Version < 1 || earlier.Findings == nil:
		return nil, errNoReport
	case !strings.EqualFold(strings.TrimSpace(earlier.Tenant), tenant):
		return nil, fmt.Errorf("it is of tenant %.100q, and this is %s", earlier.Tenant, tenant)
	}
	return earlier.Findings, nil
}

// textOf reads the file as UTF-8, or as the UTF-16 that PowerShell makes of redirected output.
func textOf(file *os.File) io.Reader {
	return transform.NewReader(io.LimitReader(file, maxBaselineMiB<<20), unicode.BOMOverride(transform.Nop))
}

// lineAt returns "line N: " for a byte offset in the file. A pipe cannot be read again, and gives "".
func lineAt(file *os.File, offset int64) string {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return ""
	}
	line := 1
	text := bufio.NewReader(io.LimitReader(textOf(file), offset))
	for {
		c, err := text.ReadByte()
		if err != nil {
			return fmt.Sprintf("line %d: ", line)
		}
		if c == '\n' {
			line++
		}
	}
}

// UnmarshalJSONFrom keeps only the identity of each finding in a list.
func (b *Baseline) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	open, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if open.Kind() != '[' {
		return errNoReport
	}
	*b = Baseline{}
	for dec.PeekKind() != ']' {
		var f finding
		if err := jsonv2.UnmarshalDecode(dec, &f); err != nil {
			return err
		}
		if f.Namespace == "" || f.LoadBalancer == "" || f.ID == "" || f.What == "" {
			return errNoReport
		}
		(*b)[f.identity()]++
	}
	_, err = dec.ReadToken()
	return err
}
