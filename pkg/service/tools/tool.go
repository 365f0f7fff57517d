package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"

// Tool is what a server says about one of its tools. Only the name is checked.
type Tool struct {
	// Name is SERVER.TOOL, and Allowed says that the settings let it be called without asking.
	Name        string          `json:"name"`
	Allowed     bool            `json:"allowed"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	// ReadOnly is only the server's claim, so it must never spare a call its yes.
	ReadOnly bool `json:"read_only,omitempty"`
}

// toolOf rejects a name that could pass for other text in a question or a terminal.
func toolOf(offered *mcp.Tool) (Tool, bool) {
	schema, err := json.Marshal(offered.InputSchema)
	plain := offered.Name != "" && len(offered.Name) <= 128 && strings.Trim(offered.Name, nameCharacters) == ""
	readOnly := offered.Annotations != nil && offered.Annotations.ReadOnlyHint
	tool := Tool{Name: offered.Name, Description: offered.Description, Schema: schema, ReadOnly: readOnly}
	return tool, plain && err == nil
}

// Check validates arguments. It returns them with each key once, so that
// whoever reads them and the server that gets them understand the same.
func (t Tool) Check(arguments json.RawMessage) (json.RawMessage, error) {
	var object map[string]any
	if err := json.Unmarshal(arguments, &object); err != nil || object == nil {
		return nil, errors.New("the arguments are not a JSON object")
	}
	if err := t.validate(object); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber() // a long id would lose digits as a float
	if err := decoder.Decode(&object); err != nil {
		return nil, err
	}
	var checked bytes.Buffer
	encoder := json.NewEncoder(&checked)
	encoder.SetEscapeHTML(false) // the owner reads them
	err := encoder.Encode(object)
	return bytes.TrimSpace(checked.Bytes()), err
}

// validate leaves to the server what it cannot check itself: a schema in a
// dialect that it does not know, or one that may refer to itself without end.
func (t Tool) validate(object map[string]any) error {
	for _, name := range gjson.GetBytes(t.Schema, "required").Array() {
		if _, given := object[name.Str]; !given {
			return fmt.Errorf("the argument %q is missing", name.Str)
		}
	}
	var schema jsonschema.Schema
	if t.mayRecur() || json.Unmarshal(t.Schema, &schema) != nil {
		return nil //nolint:nilerr // the server checks these
	}
	if !strings.Contains(schema.Schema, "draft-07") {
		schema.Schema = ""
	}
	if resolved, err := schema.Resolve(nil); err == nil {
		return resolved.Validate(object)
	}
	return nil
}

// mayRecur is false if every reference leads to a definition, and no definition has one.
func (t Tool) mayRecur() bool {
	schema := string(t.Schema)
	return strings.Count(strings.ToLower(schema), `ref":"`) > strings.Count(schema, `"$ref":"#/$defs/`) ||
		strings.Contains(gjson.Get(schema, "$defs").Raw, `"$ref"`) || strings.Contains(schema, `"$id"`)
}

// Result is a tool's answer. If Failed, Text says why.
type Result struct {
	Text   string
	Files  []File
	Failed bool
}

// File is an image or another file in a result. Its name is the server's, and may be empty.
type File struct {
	Name, Type string
	Data       []byte
}

func resultOf(answer *mcp.CallToolResult) Result {
	result := Result{Failed: answer.IsError}
	var texts []string
	for _, content := range answer.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			texts = append(texts, c.Text)
		case *mcp.ImageContent:
			result.Files = append(result.Files, File{Type: c.MIMEType, Data: c.Data})
		case *mcp.AudioContent:
			result.Files = append(result.Files, File{Type: c.MIMEType, Data: c.Data})
		case *mcp.ResourceLink:
			texts = append(texts, cmp.Or(c.Title, c.Name)+": "+c.URI)
		case *mcp.EmbeddedResource:
			if r := c.Resource; r != nil && r.Blob != nil {
				result.Files = append(result.Files, File{Name: path.Base(r.URI), Type: r.MIMEType, Data: r.Blob})
			} else if r != nil {
				texts = append(texts, r.Text)
			}
		}
	}
	if len(answer.Content) == 0 && answer.StructuredContent != nil {
		data, _ := json.Marshal(answer.StructuredContent) // it came from JSON
		texts = append(texts, string(data))
	}
	result.Text = strings.Join(texts, "\n")
	return result
}
