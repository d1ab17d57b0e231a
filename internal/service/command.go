package service

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// callCommand runs the reads of a command, such as probe, with the same checks and audit as a
// tool's call. It decodes the whole result into the value that into points to.
func (s *Service) callCommand(ctx context.Context, caller Caller, name string, into any, read func(context.Context, *tool.Call) (any, error)) error {
	result, err := s.call(ctx, &call{Request: Request{Caller: caller, Whole: true}, tool: commandTool(name, read)})
	if err != nil {
		return err
	}
	return object.Decode(result.JSON, into)
}

// commandTool declares the read of a command as a tool without arguments.
func commandTool[Out any](name string, read func(context.Context, *tool.Call) (Out, error)) tool.Tool {
	const unlisted = "" // no client sees its title or description
	handler := func(ctx context.Context, call *tool.Call, _ struct{}) (Out, error) { return read(ctx, call) }
	return tool.Read(name, unlisted, unlisted, handler)
}
