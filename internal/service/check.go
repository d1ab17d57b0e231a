package service

import (
	"context"
	"encoding/json"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A Checkup is what a token can do.
type Checkup struct {
	// User is as much as XC told, also of one who is not admitted.
	User       identity.User `json:"-"`
	Namespaces []Access      `json:"namespaces"`
}

// Access has the code of each read that failed in a namespace. After a Describe that
// is not_found, the others are not tried.
type Access struct {
	Namespace      string     `json:"namespace"`
	Describe       fault.Code `json:"describe,omitempty"`
	LoadBalancers  fault.Code `json:"load_balancers,omitempty"`
	ActivePolicies fault.Code `json:"active_policies,omitempty"`
}

// Check tries some reads in each allowed namespace, as one call named check.
func (s *Service) Check(ctx context.Context, caller Caller) (Checkup, error) {
	c := &call{Request: Request{Caller: caller, Whole: true}, tool: tool.Read("check", "", "", checkNamespaces)}
	result, err := s.call(ctx, c)
	checkup := Checkup{User: c.Caller.user}
	if err == nil {
		err = json.Unmarshal(result.JSON, &checkup)
	}
	return checkup, err
}

func checkNamespaces(ctx context.Context, call *tool.Call, _ struct{}) (checkup Checkup, _ error) {
	for _, r := range fanout.Map(call.XC.Namespaces(), func(namespace string) (Access, error) { return tryReads(ctx, call.XC, namespace), nil }) {
		checkup.Namespaces = append(checkup.Namespaces, r.Value)
	}
	return checkup, nil
}

func tryReads(ctx context.Context, reader *xc.Reader, namespace string) Access {
	access := Access{Namespace: namespace, Describe: codeOf(reader.Namespace(ctx, namespace))}
	if access.Describe != fault.NotFound {
		access.LoadBalancers = codeOf(reader.List(ctx, xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace}))
		access.ActivePolicies = codeOf(reader.ActivePolicies(ctx, namespace))
	}
	return access
}

func codeOf[T any](_ T, err error) fault.Code {
	if err == nil {
		return ""
	}
	return fault.From(err).Code
}
