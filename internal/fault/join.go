package fault

import (
	"cmp"
	"slices"
	"strings"
)

// Join makes one error of everything that is wrong with a call's input, so that the caller can
// correct it all at once. If the codes differ, the result has [InvalidArgument]. A failure
// that is not caused by the input is returned alone.
func Join(errs ...error) error {
	var code Code
	var whats, nexts []string
	for _, err := range errs {
		if err == nil {
			continue
		}
		e := From(err)
		if !slices.Contains([]Code{InvalidArgument, NotFound, Conflict, NamespaceForbidden, NamespaceProtected, KindNotWritable}, e.Code) {
			return err
		}
		code = cmp.Or(code, e.Code)
		if code != e.Code {
			code = InvalidArgument
		}
		if !slices.Contains(whats, e.What) {
			whats = append(whats, e.What)
		}
		if e.Next != "" && !slices.Contains(nexts, e.Next) {
			nexts = append(nexts, e.Next)
		}
	}
	if code == "" {
		return nil
	}
	return New(code, "%s", strings.Join(whats, "; ")).Then("%s", strings.Join(nexts, "; "))
}
