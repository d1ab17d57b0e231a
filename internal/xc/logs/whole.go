package logs

// Whole returns every item, for a result that is not to be cut.
func (f Few[T]) Whole() any { return []T(f) }
