package rest

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spindle-yarn/spindle/internal/web/webtest"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/yarn"
)

const submitCall = "POST $RM/apps?user.name=$ME "

const submissionJSON = `{"application-id": "$ABSENT", "application-name": " etl ", "queue": "default",
	"priority": "3", "max-app-attempts": 2, "application-tags": {"tag": ["a", "b"]},
	"resource": {"memory": 1024, "vCores": 2, "resourceInformations": {"resourceInformation": [
		{"name": "memory-mb", "units": "Mi", "value": 1024}, {"name": "yarn.io/gpu", "value": 2},
		{"name": "disk", "units": "k", "value": 3}, {"name": "unwanted", "value": 0}]}},
	"attempt-failures-validity-interval": 60000,
	"cancel-tokens-when-complete": false, "am-container-node-label-expression": "fast",
	"log-aggregation-context": {"log-include-pattern": "std.*"},
	"am-container-spec": {
		"commands": {"command": "run.sh"},
		"environment": {"entry": {"key": "A", "value": "1"}},
		"service-data": {"entry": [{"key": "shuffle", "value": "+/8="}]},
		"application-acls": {"entry": [{"key": "VIEW_APP", "value": "bob "}]},
		"credentials": {"secrets": {"entry": {"key": "s", "value": "-_8"}}},
		"local-resources": {"entry": {"key": "job", "value": {"should-be-uploaded-to-shared-cache": true,
			"resource": "hdfs://nn/job.tgz", "type": "archive", "visibility": "PRIVATE", "size": 7, "timestamp": 9}}}}}`

const submissionXML = `<application-submission-context><application-id>$ABSENT</application-id>
	<application-name> etl </application-name><queue>default</queue><priority>3</priority>
	<max-app-attempts>2</max-app-attempts><application-tags><tag>a</tag><tag>b</tag></application-tags>
	<resource><memory>1024</memory><vCores>2</vCores><resourceInformations>
		<resourceInformation><name>yarn.io/gpu</name><units/><value>2</value></resourceInformation>
		<resourceInformation><name>disk</name><units>k</units><value>3</value></resourceInformation>
	</resourceInformations></resource>
	<attempt-failures-validity-interval>60000</attempt-failures-validity-interval>
	<cancel-tokens-when-complete>false</cancel-tokens-when-complete>
	<am-container-node-label-expression>fast</am-container-node-label-expression>
	<log-aggregation-context><log-include-pattern>std.*</log-include-pattern></log-aggregation-context>
	<am-container-spec><commands><command>run.sh</command></commands>
		<environment><entry><key>A</key><value>1</value></entry></environment>
		<service-data><entry><key>shuffle</key><value>+/8=</value></entry></service-data>
		<application-acls><entry><key>VIEW_APP</key><value>bob </value></entry></application-acls>
		<credentials><secrets><entry><key>s</key><value>-_8</value></entry></secrets></credentials>
		<local-resources><entry><key>job</key><value><resource>hdfs://nn/job.tgz</resource><type>ARCHIVE</type>
			<should-be-uploaded-to-shared-cache>true</should-be-uploaded-to-shared-cache>
			<visibility>PRIVATE</visibility><size>7</size><timestamp>9</timestamp></value></entry></local-resources>
	</am-container-spec></application-submission-context>`

func TestASubmissionReadsTheSameInEveryForm(t *testing.T) {
	size := yarn.Resources{MemoryMB: 1024, VCores: 2, Custom: map[string]int64{"yarn.io/gpu": 2, "disk": 3000}}
	credentials := token.Credentials{Secrets: map[string][]byte{"s": {0xfb, 0xff}}}
	want := yarn.Submission{
		Name: " etl ", Queue: "default", Priority: 3, MaxAttempts: 2, Tags: []string{"a", "b"}, MasterSize: size,
		FailureWindow: time.Minute, KeepTokens: true, Logs: yarn.LogRules{Include: "std.*"},
		MasterAsks: []yarn.Ask{{Place: yarn.AnyPlace, Count: 1, Size: size, Label: "fast"}},
		Master: yarn.LaunchSpec{
			Command: []string{"run.sh"}, Env: map[string]string{"A": "1"}, ViewACL: "bob ",
			ServiceData: map[string][]byte{"shuffle": {0xfb, 0xff}}, Credentials: credentials.Encode(),
			Files: map[string]yarn.LocalResource{"job": {
				URL:  &url.URL{Scheme: "hdfs", Host: "nn", Path: "/job.tgz"},
				Type: yarn.Archive, Visibility: yarn.Private, Size: 7, Modified: time.UnixMilli(9),
				UploadToSharedCache: true,
			}},
		},
	}
	for form, body := range map[string]string{
		"JSON": submissionJSON, "XML": submissionXML, "with a BOM": "\ufeff" + submissionJSON,
		"wrapped": `{"application-submission-context": ` + submissionJSON + "}",
	} {
		s := newServer(t)
		answer := s.call(submitCall + body)
		webtest.Expect(t, answer, http.StatusAccepted)
		if got := answer.Header().Get("Location"); !strings.HasSuffix(got, webtest.Expand(":8088$RM/apps/$ABSENT")) {
			t.Errorf("%s: the application is said to be at %s", form, got)
		}
		if diff := cmp.Diff(want, s.cluster.Submitted); diff != "" {
			t.Errorf("%s: %s", form, diff)
		}
	}
}

func TestABadSubmissionIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ good, bad, cause string }{
		{`"priority": "3"`, `"priority": 1.5`, `priority is \"1.5\", which is not a whole number of 32 bits`},
		{`complete": false`, `complete": "no"`, "neither true nor false"},
		{`"units": "k"`, `"units": "kg"`, `the units of \"disk\" are \"kg\"`},
		{`"name": "disk", `, ``, "name is missing"},
		{`"resourceInformation":`, `"entry":`, "resourceInformations must hold members"},
		{`"archive"`, `"zip"`, `the local resource \"job\" needs a URL, a type`},
		{`"+/8="`, `"!"`, `the value of \"shuffle\" is not Base64`},
		{`{"entry": {"key": "A", "value": "1"}}`, `{"A": "1"}`, `environment must hold members \"entry\"`},
		{`"secrets"`, `"tokens"`, `the token \"s\" cannot be read`},
		{`"queue"`, `"reservation-id"`, "which is no id such as"},
		{`9}}}}}`, `9}`, "unexpected end of JSON input"},
	} {
		s := newServer(t)
		webtest.Expect(t, s.call(submitCall+strings.Replace(submissionJSON, c.good, c.bad, 1)), 400, c.cause)
		if len(s.cluster.Changes) > 0 {
			t.Errorf("%s: %v", c.bad, s.cluster.Changes)
		}
	}
	webtest.Expect(t, newServer(t).call(submitCall+strings.Repeat(" ", maxBody+1)), http.StatusRequestEntityTooLarge)
}
