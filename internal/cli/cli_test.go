package cli

import (
	"os"
	"strings"
	"testing"
)

func TestTheREADMEListsEveryCommand(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range newRootCommand().Commands() {
		if !command.Hidden && !strings.Contains(string(readme), "`"+command.Name()+"`") {
			t.Errorf("the README lacks the command %s", command.Name())
		}
	}
}
