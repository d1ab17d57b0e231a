package sim

import (
	"net/http"
)

// evaluateAccess says which requests the user's role allows, and makes none of them.
func (t *Tenant) evaluateAccess(c call) (Doc, error) {
	var req struct {
		Lists []struct {
			ID    string `json:"list_id"`
			Items []struct{ Method, Path string }
		} `json:"item_lists"`
	}
	if err := decode(c.Body, &req); err != nil {
		return nil, err
	}
	lists := []Doc{}
	for _, list := range req.Lists {
		items := []Doc{}
		allAllowed := true
		for _, item := range list.Items {
			allowed := !c.user.ReadOnly || item.Method == http.MethodGet
			items = append(items, Doc{"method": item.Method, "path": item.Path, "result": allowed})
			allAllowed = allAllowed && allowed
		}
		lists = append(lists, Doc{"list_id": list.ID, "items": items, "result": allAllowed})
	}
	return Doc{"item_lists": lists}, nil
}
