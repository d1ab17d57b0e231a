package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// choiceFlag adds a flag that takes one of a few words, in any letter case.
func choiceFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, choices []T) {
	words := prose.Each(choices, func(c T) string { return string(c) })
	cmd.Flags().Var(choice[T]{value, choices}, name, usage+": "+strings.Join(words, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// A choice is the value of a flag that [choiceFlag] added. It implements pflag.Value.
type choice[T ~string] struct {
	value   *T
	choices []T
}

func (c choice[T]) String() string { return string(*c.value) }

func (choice[T]) Type() string { return "word" }

func (c choice[T]) Set(text string) error {
	word := T(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(c.choices, word) {
		return errors.New("not one of its choices")
	}
	*c.value = word
	return nil
}
