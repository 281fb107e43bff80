package conf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 64 << 20
	maxNesting  = 100
)

// element is a parsed XML element. Names are in lower case and without a namespace.
type element struct {
	name string
	// written is the name as the file has it.
	written string
	// origin is file:line.
	origin   string
	attrs    []xml.Attr
	text     []byte
	children []*element
}

func (e *element) attr(name string) string {
	for _, attr := range e.attrs {
		if strings.EqualFold(attr.Name.Local, name) {
			return attr.Value
		}
	}
	return ""
}

// child returns the last child of the name, or nil.
func (e *element) child(name string) (found *element) {
	for _, child := range e.children {
		if child.name == name {
			found = child
		}
	}
	return found
}

func (e *element) trimmed() string { return strings.TrimSpace(string(e.text)) }

func (e *element) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s", e.origin, fmt.Sprintf(format, args...))
}

// readText reads a file of bounded size, and decodes it by its byte order mark if it has one.
func readText(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("%s has %d bytes, over the limit of %d", path, info.Size(), maxFileSize)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
}

// readXML returns the top element of a file. Entities other than XML's own are errors, so none is ever expanded.
func readXML(path string) (*element, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			// Its byte order mark has had it decoded already.
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	top, err := parseElements(path, decoder)
	if err != nil {
		line, _ := decoder.InputPos()
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			line, err = syntax.Line, fmt.Errorf("not well-formed XML: %s", syntax.Msg)
		}
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return top, nil
}

func parseElements(path string, decoder *xml.Decoder) (*element, error) {
	document := &element{}
	for open := []*element{document}; ; {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && len(document.children) == 0:
			return nil, errors.New("the file holds no XML element")
		case errors.Is(err, io.EOF):
			return document.children[0], nil
		case err != nil:
			return nil, err
		}
		switch parent := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			if len(open) > maxNesting {
				return nil, fmt.Errorf("elements nest more than %d deep", maxNesting)
			}
			if parent == document && len(document.children) > 0 {
				return nil, fmt.Errorf("<%s> stands after the end of <%s>", token.Name.Local, document.children[0].name)
			}
			e := &element{name: strings.ToLower(token.Name.Local), written: token.Name.Local, origin: fmt.Sprintf("%s:%d", path, line), attrs: token.Attr}
			parent.children, open = append(parent.children, e), append(open, e)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.text = append(parent.text, token...)
		}
	}
}
