package proc

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

const (
	shell = "/bin/bash"
	// addOpens is what Hadoop's libraries need on Java 17.
	addOpens = "--add-opens=java.base/java.lang=ALL-UNNAMED " +
		"--add-exports=java.base/sun.net.dns=ALL-UNNAMED --add-exports=java.base/sun.net.util=ALL-UNNAMED"
)

// Script is what goes into launch_container.sh.
type Script struct {
	// Inherited is plain text from the node's own environment. Env may replace it, or build on it.
	Inherited map[string]string
	// Fixed is plain text that the node sets, and that Env cannot change.
	Fixed map[string]string
	// Env and Command are the application's shell text. Frameworks escape for
	// exactly the way in which Hadoop quotes them, so that way is kept.
	Env     map[string]string
	Command []string
	LogDir  string
}

// Render writes the script.
func (s Script) Render() []byte {
	out := []byte("#!" + shell + "\nset -o pipefail -e\n")
	for _, plain := range []map[string]string{s.Inherited, s.Fixed} {
		for _, name := range slices.Sorted(maps.Keys(plain)) {
			out = fmt.Appendf(out, "export %s=%s\n", quoteName(name), shellescape.Quote(plain[name]))
		}
	}
	out = append(out, "export JVM_PID=\"$$\"\n"...)

	placeholders := strings.NewReplacer("<LOG_DIR>", s.LogDir, "<CPS>", ":", "<ADD_OPENS>", addOpens, "{{", "$", "}}", "")
	env := map[string]string{}
	for name, value := range s.Env {
		if _, fixed := s.Fixed[name]; !fixed && name != "JVM_PID" {
			env[name] = placeholders.Replace(value)
		}
	}
	for _, name := range usedFirst(env) {
		out = fmt.Appendf(out, "export %s=\"%s\"\n", quoteName(name), env[name])
	}
	return fmt.Appendf(out, "exec %s -c \"%s\"\n", shell, placeholders.Replace(strings.Join(s.Command, " ")))
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// use finds $NAME, ${NAME and ${#NAME, and steps over what a backslash escapes.
	use = regexp.MustCompile(`(?s)\\.|\$(?:\{#?)?([A-Za-z_]\w*)`)
)

// quoteName keeps a name that is no identifier from being read as code. Bash then refuses it by name.
func quoteName(name string) string {
	if identifier.MatchString(name) {
		return name
	}
	return shellescape.Quote(strings.ReplaceAll(name, "=", `\=`))
}

// usedFirst orders the names so that each comes after those that its value uses.
func usedFirst(env map[string]string) []string {
	var order []string
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		value, set := env[name]
		if !set || seen[name] {
			return
		}
		seen[name] = true
		for _, match := range use.FindAllStringSubmatch(value, -1) {
			visit(match[1])
		}
		order = append(order, name)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		visit(name)
	}
	return order
}
