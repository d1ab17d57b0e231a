package tool

// A Next is a call that a result recommends, ready to be made as it stands.
type Next struct {
	Tool      string         `json:"tool"`
	Arguments map[string]any `json:"arguments"`
	Why       string         `json:"why,omitempty"`
}

// Next returns a call to recommend, or nil if the tool is not offered. Give it the
// member `json:"next,omitempty"`, and use [cmp.Or] to fall back on another.
func (c *Call) Next(tool, why string, arguments map[string]any) *Next {
	if !c.Offers(tool) {
		return nil
	}
	return &Next{tool, arguments, why}
}
