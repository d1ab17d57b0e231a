package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/joint"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// removeExclusion removes one rule of a list, and the joint rules that repeat it.
func (d *Draft) removeExclusion(l List, name string) error {
	before, err := view[[]waap.Exclusion](d, l...)
	if err != nil {
		return err
	}
	i := position(before, name)
	if i >= 0 && joint.Is(before[i]) && before[i].Live(d.now) && joint.MatchesParts(before[i], before) {
		parts := filter(before, func(e waap.Exclusion) bool { return joint.Repeats(before[i], e.Name()) })
		return fault.New(fault.Conflict, "%q only lets %s apply together", name, quoted(parts)).Then("remove one of those, and it goes too")
	}
	docs := slices.Clone(d.items(l))
	if err := d.remove(l, name); err != nil {
		return err
	}
	if joint.Is(before[i]) {
		d.warnOfRemoval(before, before[i])
		return d.checkNotEmpty(l)
	}
	return d.rejoin(l, before, docs)
}

// rejoin brings a list's joint rules into line, once its own rules have been changed.
// before and docs are the list as it was.
func (d *Draft) rejoin(l List, before []waap.Exclusion, docs []any) error {
	if err := d.dropOlderCopies(l, before); err != nil {
		return err
	}
	edited, err := view[[]waap.Exclusion](d, l...)
	if err != nil {
		return err
	}
	own := joint.OwnRules(edited)
	after, err := joint.Rejoin(before, own, d.now)
	if err != nil {
		return d.arrangementError(err)
	}
	for _, old := range joint.OwnRules(before) {
		if position(own, old.Name()) < 0 {
			d.warnOfRemoval(before, old)
		}
	}
	d.warnOfRestoredRules(before, after)
	if len(after) > 0 {
		docs = append(slices.Clip(docs), d.items(l)...)
		// The list is put back as it was, so that store sees whether it grows.
		object.Set(d.spec(), docs[:len(before)], l...)
		err = d.store(l, before, after, docs)
	} else if len(edited) > 0 {
		object.Set(d.spec(), []any{}, l...)
	}
	return cmp.Or(err, d.checkNotEmpty(l))
}

func (d *Draft) checkNotEmpty(l List) error {
	if d.schema(l).CheckOwn(d.items(l)) != nil && len(d.items(l)) == 0 {
		return fault.New(fault.Conflict, "that takes the last rule of %s, and XC does not take an empty policy", d.Base.Ref).
			Then("this server never detaches a policy: do that in the XC console")
	}
	return nil
}

// dropOlderCopies is for lists that the first release wrote. That release had no joint rules.
// It copied the detections of one rule (the source) into an earlier rule (the copy), and said
// so in the copy's description. Detections that a source has lost are taken out of its copies too.
func (d *Draft) dropOlderCopies(l List, before []waap.Exclusion) error {
	isCopyOf := func(copied, source waap.Exclusion) bool {
		return strings.HasSuffix(copied.Metadata.Description, fmt.Sprintf("Includes the exclusions of %s.", source.Name()))
	}
	list, err := view[[]waap.Exclusion](d, l...)
	if err != nil {
		return err
	}
	for _, source := range slices.Backward(before) { // a copy stands before its source
		// If the source is gone, what it had itself copied from another rule stays.
		stays := position(list, source.Name())
		if stays < 0 {
			stays = slices.IndexFunc(list, func(e waap.Exclusion) bool { return isCopyOf(source, e) })
		}
		lost := source.Control
		if stays >= 0 {
			lost = lost.Without(list[stays].Control)
		}
		if len(lost.All()) == 0 {
			continue
		}
		for i, e := range list {
			if e.Skip == nil && isCopyOf(e, source) {
				list[i].Control = e.Control.Without(lost)
				doc := object.Clone(object.At[object.Doc](d.items(l)[i]))
				setEffect(doc, list[i].Effect)
				d.items(l)[i] = doc
			}
		}
	}
	return nil
}

func (d *Draft) warnOfRemoval(list []waap.Exclusion, removed waap.Exclusion) {
	if !removed.Live(d.now) {
		return
	}
	d.Warn("Requests that %q let through can be blocked again.", removed.Name())
	next := joint.Successors(list, removed.Name(), d.now)
	if len(next) > 0 {
		d.Warn("The later %s takes over requests of %q.", quoted(next), removed.Name())
	}
}

// warnOfRestoredRules warns if a rule that is put back takes requests from later rules, which
// exclude more than it does.
func (d *Draft) warnOfRestoredRules(before, after []waap.Exclusion) {
	for _, back := range joint.OwnRules(after) {
		if position(before, back.Name()) >= 0 {
			continue
		}
		hidden := slices.DeleteFunc(joint.Successors(after, back.Name(), d.now), func(e waap.Exclusion) bool { return back.Includes(e.Effect) })
		if len(hidden) > 0 {
			d.Warn("Rule %q returns before %s, and the requests that it takes from there lose those exclusions.", back.Name(), quoted(hidden))
		}
	}
}
