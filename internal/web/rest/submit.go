package rest

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/units"
	"github.com/spindle-yarn/spindle/internal/web/site"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/yarn"
)

type newApplication struct {
	ID      string       `json:"application-id" xml:"application-id"`
	MaxSize resourceInfo `json:"maximum-resource-capability" xml:"maximum-resource-capability"`
}

func newApp(c call) (site.Document, error) {
	id, maxSize := c.NewApp()
	return site.Bare("NewApplication", newApplication{id.String(), newResourceInfo(maxSize)}), nil
}

func submit(c call) (site.Document, error) {
	b, err := c.body()
	if err != nil {
		return site.Document{}, err
	}
	b = b.inside("application-submission-context")
	id, badID := yarn.ParseAppID(b.word("application-id"))
	spec := readSubmission(b)
	if err := cmp.Or(site.Bad(badID), b.err()); err != nil {
		return site.Document{}, err
	}
	if err := c.SubmitSpec(c.caller, id, spec); err != nil {
		return site.Document{}, err
	}
	c.w.Header().Set("Location", site.At(c.Request, c.Host)+strings.TrimSuffix(c.URL.Path, "/")+"/"+id.String())
	c.w.WriteHeader(http.StatusAccepted)
	return site.Document{}, nil
}

// readSubmission reads Hadoop's ApplicationSubmissionContextInfo.
func readSubmission(b body) yarn.Submission {
	// A longer window would overflow a Duration, and is as good as this one.
	const longestWindowMillis = 1 << 40
	s := yarn.Submission{
		Name:           b.at("application-name").Text,
		Type:           b.word("application-type"),
		Queue:          b.word("queue"),
		Tags:           b.at("application-tags").texts("tag"),
		Priority:       int32(b.number("priority", 32)),
		Label:          b.word("app-node-label-expression"),
		Reservation:    b.reservationID(b.word("reservation-id")),
		Master:         readLaunchContext(b.at("am-container-spec")),
		MasterSize:     readSize(b.at("resource")),
		Unmanaged:      b.flag("unmanaged-AM", false),
		MaxAttempts:    int(b.number("max-app-attempts", 32)),
		KeepContainers: b.flag("keep-containers-across-application-attempts", false),
		KeepTokens:     !b.flag("cancel-tokens-when-complete", true),
		Logs:           readLogAggregationContext(b.at("log-aggregation-context")),
	}
	window := b.number("attempt-failures-validity-interval", 64)
	s.FailureWindow = time.Duration(min(window, longestWindowMillis)) * time.Millisecond
	if label := b.word("am-container-node-label-expression"); label != "" {
		s.MasterAsks = []yarn.Ask{{Place: yarn.AnyPlace, Count: 1, Size: s.MasterSize, Label: label}}
	}
	return s
}

// readSize reads Hadoop's ResourceInfo. Its list repeats the memory and the cores, which count only outside it.
func readSize(b body) yarn.Resources {
	size := yarn.Resources{MemoryMB: b.number("memory", 64), VCores: b.number("vCores", 32)}
	for _, kind := range b.at("resourceInformations").Children {
		if kind.XMLName.Local != "resourceInformation" {
			b.complain(`resourceInformations must hold members "resourceInformation", each with a name and a value`)
			continue
		}
		entry := body{kind, b.problems}
		name := entry.required("name")
		amount, isKnownUnit := units.ToBase(entry.number("value", 64), entry.word("units"))
		if !isKnownUnit {
			b.complain("the units of %.100q are %.100q, which is no unit such as k or Mi", name, entry.word("units"))
		}
		if name == "memory-mb" || name == "vcores" || amount == 0 {
			continue
		}
		if size.Custom == nil {
			size.Custom = map[string]int64{}
		}
		size.Custom[name] = amount
	}
	return size
}

func readLogAggregationContext(b body) yarn.LogRules {
	return yarn.LogRules{
		Include:          b.word("log-include-pattern"),
		Exclude:          b.word("log-exclude-pattern"),
		RolledInclude:    b.word("rolled-log-include-pattern"),
		RolledExclude:    b.word("rolled-log-exclude-pattern"),
		Policy:           b.word("log-aggregation-policy-class-name"),
		PolicyParameters: b.word("log-aggregation-policy-parameters"),
	}
}

// readLaunchContext reads a ContainerLaunchContext.
func readLaunchContext(b body) yarn.LaunchSpec {
	access := b.entries("application-acls")
	spec := yarn.LaunchSpec{
		Command:     b.at("commands").texts("command"),
		ViewACL:     access["VIEW_APP"].Text,
		ModifyACL:   access["MODIFY_APP"].Text,
		Env:         map[string]string{},
		Files:       map[string]yarn.LocalResource{},
		ServiceData: map[string][]byte{},
		Credentials: readCredentials(b.at("credentials")),
	}
	for name, value := range b.entries("environment") {
		spec.Env[name] = value.Text
	}
	for name, value := range b.entries("service-data") {
		spec.ServiceData[name] = value.bytes(name)
	}
	for name, file := range b.entries("local-resources") {
		spec.Files[name] = readLocalResource(name, file)
	}
	return spec
}

func readLocalResource(name string, b body) yarn.LocalResource {
	source, err := url.Parse(b.required("resource"))
	// These lists are in the order of the values on the wire, which begin at 1.
	kind := 1 + slices.Index([]string{"ARCHIVE", "FILE", "PATTERN"}, strings.ToUpper(b.word("type")))
	visibility := 1 + slices.Index([]string{"PUBLIC", "PRIVATE", "APPLICATION"}, strings.ToUpper(b.word("visibility")))
	if err != nil || kind == 0 || visibility == 0 {
		b.complain("the local resource %.100q needs a URL, a type (ARCHIVE, FILE or PATTERN) "+
			"and a visibility (PUBLIC, PRIVATE or APPLICATION)", name)
	}
	return yarn.LocalResource{
		URL:        source,
		Type:       yarn.ResourceType(kind),
		Visibility: yarn.Visibility(visibility),
		Pattern:    b.word("pattern"),
		Size:       b.number("size", 64),
		Modified:   time.UnixMilli(b.number("timestamp", 64)),

		// Hadoop's REST has no such member. It is named after the field on the wire.
		UploadToSharedCache: b.flag("should-be-uploaded-to-shared-cache", false),
	}
}

func readCredentials(b body) []byte {
	credentials := token.Credentials{Tokens: map[string]yarn.Token{}, Secrets: map[string][]byte{}}
	for alias, value := range b.entries("tokens") {
		decoded, err := token.FromURL(value.Text)
		if err != nil {
			b.complain("the token %.100q cannot be read: %v", alias, err)
		}
		credentials.Tokens[alias] = decoded
	}
	for alias, value := range b.entries("secrets") {
		credentials.Secrets[alias] = value.bytes(alias)
	}
	return credentials.Encode()
}

// bytes reads Base64 in either alphabet, as Hadoop does.
func (b body) bytes(name string) []byte {
	normalizer := strings.NewReplacer("+", "-", "/", "_", "=", "", " ", "", "\t", "")
	data, err := base64.RawURLEncoding.DecodeString(normalizer.Replace(b.Text))
	if err != nil {
		b.complain("the value of %.100q is not Base64", name)
	}
	return data
}
