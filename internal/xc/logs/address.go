package logs

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
)

// addresses returns the pattern for an address, or for exactly the addresses of a prefix.
func addresses(value string) (pattern, error) {
	if addr, err := parse.Addr(value); err == nil {
		return literal(addr.String()), nil
	}
	prefix, err := netip.ParsePrefix(parse.Refang(value))
	switch {
	case err != nil:
		return pattern{}, errors.New("needs an address or a prefix")
	case prefix.Addr().Is4():
		return expression(inIPv4Prefix(prefix.Masked())), nil
	}
	return expression(inIPv6Prefix(prefix.Masked())), nil
}

func inIPv4Prefix(prefix netip.Prefix) string {
	var octets []string
	for i, first := range prefix.Addr().As4() {
		freeBits := min(8, max(0, 8*(i+1)-prefix.Bits()))
		octets = append(octets, octet(int(first), 1<<freeBits))
	}
	return strings.Join(octets, "[.]")
}

// octet returns an expression for count numbers from first on: (?:4|5) for 4 and 2.
func octet(first, count int) string {
	if count == 256 {
		return "[0-9]+"
	}
	numbers := make([]string, count)
	for i := range numbers {
		numbers[i] = strconv.Itoa(first + i)
	}
	return "(?:" + strings.Join(numbers, "|") + ")"
}

// inIPv6Prefix returns an expression for the addresses of a prefix.
// It allows for "::" in place of any run of groups that are zero. Only the number of
// groups after it then says where they stand: 2001:db8::1 is in 2001:db8::/64, and
// 2001:db8::1:0:0:0:1 is not.
func inIPv6Prefix(prefix netip.Prefix) string {
	const (
		groupsInAddress = 8
		anyGroup        = "[0-9a-f]+"
	)

	// fixed has an expression for each group about which the prefix says something.
	var fixed []string
	var mayBeZero []bool
	bytes := prefix.Addr().As16()
	for i := 0; 16*i < prefix.Bits(); i++ {
		first := int(bytes[2*i])<<8 | int(bytes[2*i+1])
		fixed = append(fixed, hexGroup(first, max(0, 16*(i+1)-prefix.Bits())))
		mayBeZero = append(mayBeZero, first == 0)
	}
	free := groupsInAddress - len(fixed)
	if len(fixed) == 0 {
		return ".*:.*"
	}

	// What may follow the fixed groups: anything, all the free groups, or the last of them.
	var anything, allFree, lastFree string
	if free > 0 {
		anything = ":.*"
		allFree = fmt.Sprintf("(:%s){%d}", anyGroup, free)
		lastFree = fmt.Sprintf("(%s(:%s){0,%d})?", anyGroup, anyGroup, free-1)
	}
	forms := []string{strings.Join(fixed, ":") + anything}
	for start := range fixed {
		for end := start; end < len(fixed) && mayBeZero[end]; end++ {
			head := strings.Join(fixed[:start], ":") + "::"
			if rest := fixed[end+1:]; len(rest) > 0 {
				forms = append(forms, head+strings.Join(rest, ":")+allFree)
			} else {
				forms = append(forms, head+lastFree)
			}
		}
	}
	return strings.Join(forms, "|")
}

// hexGroup returns an expression for the groups from first on that differ in their last freeBits.
func hexGroup(first, freeBits int) string {
	freeDigits := freeBits / 4
	var choices []string
	for i := range 1 << (freeBits % 4) {
		head := first>>(4*freeDigits) + i
		switch {
		case freeDigits == 0:
			choices = append(choices, fmt.Sprintf("%x", head))
		case head == 0: // leading zeros are not written
			choices = append(choices, fmt.Sprintf("[0-9a-f]{1,%d}", freeDigits))
		default:
			choices = append(choices, fmt.Sprintf("%x[0-9a-f]{%d}", head, freeDigits))
		}
	}
	return "(?:" + strings.Join(choices, "|") + ")"
}
