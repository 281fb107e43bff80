// Package docs holds the manual to the product.
package docs

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spindle-yarn/spindle/internal/check"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/internal/settings"
)

var update = flag.Bool("update", false, "write the output of spindle check into the examples anew")

// pages returns the text of each page by its path.
func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "../README.md", "../CONTRIBUTING.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

var (
	// A block of configuration names its file in a comment on its first line.
	fileBlock = regexp.MustCompile("(?s)```(?:xml|ini)\n((?:<!-- (\\S+) -->|# (\\S+))?.*?)```")
	// A block that shows the command has its output.
	checkBlock = regexp.MustCompile("(?s)```console\n\\$ spindle check\n.*?```")
)

// The files under one heading make one configuration folder.
func TestEveryExamplePassesCheck(t *testing.T) {
	examples := 0
	for path, text := range pages(t) {
		sections := strings.Split(text, "\n## ")
		for i, section := range sections {
			heading, _, _ := strings.Cut(section, "\n")
			if fileBlock.MatchString(section) {
				examples++
				t.Run(path+"/"+heading, func(t *testing.T) { sections[i] = checkExample(t, section) })
			}
		}
		if checked := strings.Join(sections, "\n## "); *update {
			_ = os.WriteFile(path, []byte(checked), 0o644)
		} else if checked != text {
			t.Errorf("%s shows output that spindle check does not give; run this test with -update", path)
		}
	}
	if examples < 10 {
		t.Errorf("only %d examples were found", examples)
	}
}

// checkExample returns the section with the output that the command really gives.
func checkExample(t *testing.T, section string) string {
	files := conftest.Files{}
	for _, block := range fileBlock.FindAllStringSubmatch(section, -1) {
		name := block[2] + block[3]
		if name == "" || files[name] != "" {
			t.Fatalf("this block names no file, or one that another has:\n%s", block[1])
		}
		files[name] = block[1]
	}
	var output strings.Builder
	err := check.Folder(t.Context(), &output, conftest.Folder(t, files), check.Options{})
	if err != nil || !strings.HasSuffix(output.String(), "No errors, and 0 warnings.\n") {
		t.Errorf("%v\n%s", err, &output)
	}
	return checkBlock.ReplaceAllLiteralString(section, "```console\n$ spindle check\n"+output.String()+"```")
}

// A key that is cut short, or misspelt, cannot be searched for.
func TestKeysAreWrittenInFull(t *testing.T) {
	dotted := regexp.MustCompile("`(\\.?[a-z][\\w-]*(?:\\.[\\w-]*)+)`")
	// These are files, hosts, Go's names, and keys that Hadoop's list of yarn.* keys does not cover.
	other := regexp.MustCompile(`\.(xml|json|cfg|sh|go|db|sqlite|md|txt|yml|conf|info|com|proto|mod|log|properties)$|` +
		`^\w+\.[A-Z]|^(hadoop|ipc|fs|dfs|ssl|security|spark|livy|mapreduce|spindle|user|root)\.|` +
		`^(tez|hive|taskmanager|jobmanager|cluster-manager|yarn\.am\.container)\.|` +
		`^(min\.user\.id|banned\.users|runc\.binary|` +
		`(privileged-containers|host-pid-namespace)\.enabled|allowed\.system)`)
	declared := conf.Declared()
	for path, text := range pages(t) {
		if path == "keys.md" {
			continue
		}
		for _, match := range dotted.FindAllStringSubmatch(text, -1) {
			key := strings.TrimSuffix(match[1], ".rm1")
			_, isDeclared := declared[key]
			if !isDeclared && !settings.IsHadoopKey(key) && !other.MatchString(key) {
				t.Errorf("%s: %s is no whole key", path, key)
			}
		}
	}
}

// The manual names source files and packages by their paths, from the top of the module or from internal.
func TestPathsExist(t *testing.T) {
	path := regexp.MustCompile("`((?:internal|test|rm|nm|wire|web)/[\\w/.]+)`")
	for page, text := range pages(t) {
		for _, match := range path.FindAllStringSubmatch(text, -1) {
			_, notAtTop := os.Stat("../" + match[1])
			_, notInternal := os.Stat("../internal/" + match[1])
			if notAtTop != nil && notInternal != nil {
				t.Errorf("%s: there is no %s", page, match[1])
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for path, text := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if err := findAnchor(target, match[2]); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	texts := pages(t)
	for path := range texts {
		if filepath.Dir(path) == "." && !strings.Contains(texts["../README.md"], "](docs/"+path+")") {
			t.Errorf("the README has no link to %s", path)
		}
	}
}

// findAnchor takes the empty anchor for the file or folder itself.
func findAnchor(path, anchor string) error {
	if _, err := os.Stat(path); err != nil || anchor == "" {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var anchors []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(string(text), -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	if !slices.Contains(anchors, anchor) {
		return fmt.Errorf("%s has no heading #%s", path, anchor)
	}
	return nil
}
