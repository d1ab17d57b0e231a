package plan

// Fits reports whether a batch is small enough to become one plan.
func (b Batch) Fits() bool {
	drafts := b.Merged()
	var p Plan
	for _, d := range drafts {
		p.Steps = append(p.Steps, stepOf(d))
	}
	return CheckCount(len(drafts)) == nil && checkSize(&p, false) == nil
}
