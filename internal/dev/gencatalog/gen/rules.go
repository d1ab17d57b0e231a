package gen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
)

// applyRules translates x-ves-validation-rules. It leaves out the rules of
// enums, which speak of numbers that the files do not map to names, and the
// rules of map keys.
func applyRules(n *data.Node, rules map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		target := n
		rule := strings.TrimPrefix(key, rpcPrefix+"rules.")
		if rest, ok := strings.CutPrefix(rule, "repeated.items."); ok {
			target = n.Item
			rule = rest
		} else if rest, ok := strings.CutPrefix(rule, "map.values.string."); ok {
			n.Item = cmp.Or(n.Item, &data.Node{Type: data.String})
			target = n.Item
			rule = "string." + rest
		}
		if target == nil || target.Ref != "" {
			continue
		}
		if err := applyRule(target, rule, rules[key]); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func applyRule(n *data.Node, rule, value string) error {
	// numberErr counts only for the rules whose value is a number.
	number, numberErr := strconv.ParseInt(value, 10, 64)
	var err error
	switch rule {
	case "string.min_len", "string.min_bytes", "repeated.min_items", "uint32.gte", "int32.gte":
		n.Min = &number
		err = numberErr
	case "string.max_len", "repeated.max_items", "map.max_pairs", "uint32.lte", "int32.lte":
		n.Max = &number
		err = numberErr
	case "uint32.gt":
		n.Min = new(number + 1)
		err = numberErr
	case "string.len":
		n.Min = &number
		n.Max = &number
		err = numberErr
	case "string.max_bytes":
		n.MaxBytes = int(number)
		err = numberErr
	case "timestamp.within.seconds":
		n.WithinSeconds = number
		err = numberErr
	case "uint32.ranges":
		n.Ranges, err = parseRanges(value)
	case "string.in": // a JSON array with backslashes before its quotes
		err = json.Unmarshal([]byte(strings.ReplaceAll(value, `\"`, `"`)), &n.Enum)
	case "string.pattern":
		n.Pattern = value
		_, err = regexp.Compile(value)
	case "string.not_empty":
		forbidEmpty(n)
	case "repeated.unique":
		n.Unique = value == "true"
	case "repeated.unique_metadata_name":
		n.UniqueNames = value == "true"
	default:
		if format, ok := strings.CutPrefix(rule, "string."); ok && value == "true" {
			n.Format = format
		}
	}
	return err
}

// parseRanges reads a list such as "0,10-604800".
func parseRanges(list string) ([][2]int64, error) {
	var ranges [][2]int64
	for part := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(strings.TrimSpace(part), "-")
		low, errLow := strconv.ParseInt(from, 10, 64)
		high, errHigh := strconv.ParseInt(cmp.Or(to, from), 10, 64)
		if err := cmp.Or(errLow, errHigh); err != nil {
			return nil, err
		}
		ranges = append(ranges, [2]int64{low, high})
	}
	return ranges, nil
}
