package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

func (p Process) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run TOOL [name=value]...",
		Short: "Call a read tool, and print its whole result as JSON",
		Long: fmt.Sprintf(`Calls a read tool as you, with the guards and the audit line that an assistant gets.
A value is text, or JSON for a list or an object; a name given twice makes a list.
A log search reads page after page, up to limit=N records (%d by default, and at most).
Exits with 1 if the tool fails. "run TOOL --help" lists a tool's arguments.`, maxItems),
		Example:           `  f5xc-waap-mcp run trace_request url=https://shop.example.com/login ip=192.0.2.10`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, words []string) error {
			t, err := readTool(words[0])
			if err != nil {
				return misuse{err}
			}
			args, err := parseArguments(words[1:])
			if err != nil {
				return misuse{err}
			}
			return p.inSession(cmd.Context(), func(ctx context.Context, s session) error { return runTool(ctx, s, t, args) })
		},
	}
	usualHelp := cmd.HelpFunc()
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if t, err := readTool(cmd.Flags().Arg(0)); err == nil {
			describeTool(cmd.OutOrStdout(), t)
			return
		}
		usualHelp(cmd, args)
		listTools(cmd.OutOrStdout())
	})
	return cmd
}

func runTool(ctx context.Context, s session, t tool.Tool, args arguments) error {
	if !tool.Among(s.Tools(), t.Name) {
		return misuse{fmt.Errorf("%s is in topic %s, which F5XC_MCP_TOPICS leaves out", t.Name, t.Topic)}
	}
	result, err := wholeResult(ctx, s, t, args)
	if err != nil {
		return withCause(err)
	}
	return result.print(s.stdout)
}

func readTools() []tool.Tool { return slices.DeleteFunc(tools.All(), tool.Tool.Writes) }

// identifier returns a tool's or an argument's name, which may be typed with capitals or dashes.
func identifier(word string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "_")
}

// readTool returns the tool that a word names, provided that it only reads.
func readTool(word string) (tool.Tool, error) {
	all := tools.All()
	i := slices.IndexFunc(all, func(t tool.Tool) bool { return t.Name == identifier(word) })
	if i < 0 {
		return tool.Tool{}, errors.New("there is no such tool; run --help lists them")
	}
	//guard:run-reads-only all[i].Writes() => false
	if all[i].Writes() {
		return tool.Tool{}, fmt.Errorf("%s is not a read tool; a change needs an MCP client, where a person confirms it", all[i].Name)
	}
	return all[i], nil
}

// arguments are a tool's arguments by name. Each value is a string or a list of strings,
// which the tool converts to the type that it needs.
type arguments map[string]any

func parseArguments(words []string) (arguments, error) {
	values := map[string][]string{}
	for i, word := range words {
		name, value, ok := strings.Cut(word, "=")
		name = identifier(name)
		if !ok || name == "" {
			return nil, fmt.Errorf("argument %d is not name=value; put quotes around a value that has spaces", i+1)
		}
		values[name] = append(values[name], value)
	}
	args := arguments{}
	for name, list := range values {
		args[name] = list
		if len(list) == 1 {
			args[name] = list[0]
		}
	}
	return args, nil
}

func listTools(w io.Writer) {
	out := newTable(w)
	out.row()
	out.row("Tools:")
	for _, t := range readTools() {
		out.row("  "+t.Name, t.Title)
	}
	_ = out.Flush() // cobra's help reports no failure
}

func describeTool(w io.Writer, t tool.Tool) {
	const width = 100
	out := newTable(w)
	schema := t.Schema()
	for _, line := range prose.Wrap(t.Description, "", "", width) {
		out.row(line)
	}
	out.row()
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		property := schema.Properties[name]
		takes := property.Type
		if len(property.Enum) > 0 {
			takes = strings.Join(prose.Each(property.Enum, func(v any) string { return fmt.Sprint(v) }), "|")
		}
		if slices.Contains(schema.Required, name) {
			takes += ", required"
		}
		out.row("  "+name, takes, property.Description)
	}
	_ = out.Flush() // cobra's help reports no failure
}

// completeRun gives the shell's completions for run: a tool's name, and then its arguments.
func completeRun(_ *cobra.Command, words []string, typed string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
	directive := cobra.ShellCompDirectiveNoFileComp
	if len(words) == 0 {
		choices = prose.Each(readTools(), func(t tool.Tool) string { return cobra.CompletionWithDesc(t.Name, t.Title) })
	} else if t, err := readTool(words[0]); err == nil {
		choices = prose.Each(slices.Sorted(maps.Keys(t.Schema().Properties)), func(name string) string { return name + "=" })
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed) }), directive
}
