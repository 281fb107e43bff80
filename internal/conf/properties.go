package conf

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxIncludes counts every include under one site file, so that a few files that include each other twice cannot multiply.
const maxIncludes = 200

// propertyReader collects the properties of a site file and of what it includes.
type propertyReader struct {
	dir      string
	open     []string
	includes int
	settings []setting
}

func readProperties(dir, path string) ([]setting, error) {
	r := &propertyReader{dir: dir}
	err := r.file(path)
	return r.settings, err
}

func (r *propertyReader) file(path string) error {
	top, err := readXML(path)
	if err != nil {
		return err
	}
	r.open = append(r.open, path)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	return r.element(top)
}

func (r *propertyReader) element(e *element) error {
	switch e.name {
	case "property":
		return r.property(e)
	case "include":
		return r.include(e)
	case "name", "value":
		return e.errorf("<%s> stands outside a <property>", e.name)
	}
	for _, child := range e.children {
		if err := r.element(child); err != nil {
			return err
		}
	}
	return nil
}

func (r *propertyReader) property(e *element) error {
	s := setting{key: strings.TrimSpace(field(e, "name")), value: field(e, "value"), origin: e.origin}
	s.final = strings.EqualFold(strings.TrimSpace(field(e, "final")), "true")
	if name := e.child("name"); name != nil {
		s.origin = name.origin
		if e.children[slices.IndexFunc(e.children, func(c *element) bool { return c.name == "name" })] != name {
			return name.errorf("a second <name> in one <property>; each key needs a <property> of its own")
		}
	}
	switch inner := e.child("property"); {
	case inner != nil:
		return inner.errorf("a <property> inside another; close the one at %s first", e.origin)
	case s.key == "" && strings.TrimSpace(s.value) != "":
		return e.errorf("a <property> has a value and no <name>")
	case s.key != "":
		r.settings = append(r.settings, s)
	}
	return nil
}

// field reads part of a property, which may be an element or an attribute.
func field(property *element, name string) string {
	if child := property.child(name); child != nil {
		return string(child.text)
	}
	return property.attr(name)
}

func (r *propertyReader) include(e *element) error {
	path, err := r.locate(e)
	if errors.Is(err, fs.ErrNotExist) {
		if fallback := e.child("fallback"); fallback != nil {
			return r.element(fallback)
		}
		return e.errorf("cannot include %s: it does not exist, and there is no fallback", path)
	}
	if err != nil {
		return err
	}
	if slices.Contains(r.open, path) {
		return e.errorf("a file includes itself: %s", strings.Join(append(r.open, path), " -> "))
	}
	if r.includes++; r.includes > maxIncludes {
		return e.errorf("more than %d includes", maxIncludes)
	}
	return r.file(path)
}

// locate looks in the configuration folder, which is Hadoop's class path, and then beside the including file.
func (r *propertyReader) locate(include *element) (path string, err error) {
	href := strings.TrimSpace(include.attr("href"))
	if href == "" {
		return "", include.errorf("an include has no href")
	}
	if u, err := url.Parse(href); err == nil && u.Scheme == "file" {
		href = u.Path + u.Opaque
	} else if err == nil && u.Scheme != "" {
		return "", include.errorf("cannot include %s: only local files can be included", href)
	}
	for _, base := range []string{r.dir, filepath.Dir(r.open[len(r.open)-1])} {
		if path = filepath.Clean(href); !filepath.IsAbs(path) {
			path = filepath.Join(base, href)
		}
		if _, err = os.Stat(path); err == nil {
			break
		}
	}
	return path, err
}
