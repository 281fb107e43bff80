//go:build peers

package peers

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spindle-yarn/spindle/internal/wire/entity"
	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
)

// runTimelineUser runs test/peers/java/timeline with the jars of the peer "hadoop" or "hadoop34".
func runTimelineUser(c *Cluster, hadoop string, steps ...string) string {
	classes := peer.Compile(c.T, "timeline", peer.Path("hadoop34/share/hadoop/common/lib/*"))
	env := c.Env("HADOOP_CLASSPATH="+classes, "HADOOP_OPTS="+peer.QuickJVM)
	command := append([]string{peer.Path(hadoop + "/bin/yarn"), "TimelineUser"}, steps...)
	return Start(c.T, env, command...).Expect(0).Stdout()
}

// timelinePuts are each a user, a method, a path and a body. The times are ahead, since Hadoop refuses old ones.
var timelinePuts = [][4]string{
	{"ann", "PUT", "/domain", `{"id":"d","description":"Ann's","readers":"bob","writers":"ann"}`},
	{"eve", "PUT", "/domain", `{"id":"d","description":"Eve's","readers":"*","writers":"*"}`},
	{"ann", "POST", "", `{"entities":[
		{"entitytype":"T","entity":"a","starttime":4000000000001,"primaryfilters":{"n":[1,"1"],"u":["ann"]},
		 "otherinfo":{"k":"x","o":{"p":[1,2.5,true]}},"relatedentities":{"P":["p","q"]},
		 "events":[{"timestamp":4000000000001,"eventtype":"A","eventinfo":{"v":1}}]},
		{"entitytype":"T","entity":"b","primaryfilters":{"n":["1"],"k":["x"]},"relatedentities":{"P":["p"]},
		 "events":[{"timestamp":4000000000009,"eventtype":"B"},{"timestamp":4000000000002,"eventtype":"A"}]},
		{"entitytype":"T","entity":"c","starttime":4000000000002,"primaryfilters":{"k":["x"]},"otherinfo":{"k":"y"}},
		{"entitytype":"T","entity":"hidden","starttime":4000000000003,"domain":"d","primaryfilters":{"u":["ann"]}}]}`},
	{"ann", "POST", "", `{"entities":[
		{"entitytype":"T","entity":"a","starttime":4000000000007,"primaryfilters":{"n":[1,"1"],"u":["ann"]},
		 "otherinfo":{"k":"x","more":7},"events":[{"timestamp":4000000000005,"eventtype":"B"}]}]}`},
	{"eve", "POST", "", `{"entities":[{"entitytype":"T","entity":"e","starttime":4000000000001,"domain":"d"}]}`},
	{"ann", "POST", "", `{"entities":[{"entitytype":"T","entity":"a","starttime":4000000000001,"domain":"d"}]}`},
	{"eve", "POST", "", `{"entities":[{"entitytype":"R","entity":"r","starttime":4000000000003,
		"relatedentities":{"T":["hidden"]}}]}`},
}

const timelineQueries = `/T /T?limit=2 /T?windowStart=4000000000001 /T?windowEnd=4000000000002 /T?fromId=c /T?fromId=z
	/T?fromTs=1 /T?primaryFilter=n:1 /T?primaryFilter=n:%221%22 /T?primaryFilter=u:ann&fromId=a /T?secondaryFilter=k:x
	/T?secondaryFilter=k:x,more:7 /T?primaryFilter=k:x&secondaryFilter=k:y /T?fields=events /T?fields=lastEventOnly
	/T?fields=primaryFilters,otherInfo /T?secondaryFilter=k:x&fields=events /T?fields=nonsense /T?limit=x
	/NONE /P /P/p /R /T/a /T/a?fields=relatedEntities /T/hidden /T/absent /T/events
	/T/events?entityId=a,b,c,hidden,absent /T/events?entityId=a,b&eventType=B /T/events?entityId=a,b&limit=1
	/T/events?entityId=a,b&windowStart=4000000000002&windowEnd=4000000000005
	/domain /domain?owner=ann /domain/d /domain/absent /JAVA /JAVA?primaryFilter=number:7 /JAVA/parent`

const genericQueries = `/apps /apps?states=FINISHED&user=ann /apps?finalStatus=SUCCEEDED /apps/$APP
	/apps/application_1_0001 /apps/$APP/appattempts /apps/$APP/appattempts/$ATTEMPT
	/apps/$APP/appattempts/$ATTEMPT/containers /apps/$APP/appattempts/$ATTEMPT/containers/$MASTER`

// agreedPart leaves of an answer what both servers must agree on. The lists that are sets are sorted.
func agreedPart(c *Cluster, reply Reply) any {
	if reply.Status != 200 {
		return reply.Status
	}
	text := strings.ReplaceAll(reply.Body, c.TimelineWeb(), "$SERVER")
	text = regexp.MustCompile(`(?i)("(created|modified)time"):\d+`).ReplaceAllString(text, "$1:0")
	var body any
	Must(c.T, json.Unmarshal([]byte(text), &body))
	sortSets(body, false)
	return body
}

func sortSets(value any, isSet bool) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			sortSets(member, isSet || strings.EqualFold(name, "primaryfilters") ||
				strings.EqualFold(name, "relatedentities"))
		}
	case []any:
		if isSet {
			slices.SortFunc(value, func(a, b any) int {
				return strings.Compare(fmt.Sprintf("%#v", a), fmt.Sprintf("%#v", b))
			})
		}
		for _, item := range value {
			sortSets(item, false)
		}
	}
}

// askTimeline fills a server, and returns all its answers by their questions.
func askTimeline(t *testing.T, server Product, client string, dialect entity.Dialect) map[string]any {
	c := peer.NewCluster(t, Merge(TimelineKeys("1.0"), Keys{
		"yarn.acl.enable": "true", "yarn.admin.acl": "admin",
		"spindle.timeline.dialect": []string{entity.Documented: "3.4", entity.CamelCase: "3.5"}[dialect],
	}))
	defer c.StartTimelineServer(server).Stop()
	AwaitReply(t, c.TimelineV1(), "Timeline API")
	answers := map[string]any{}
	published := Read(t, SourcePath("internal/timeline/testdata/published.json"))
	for i, put := range append(slices.Clone(timelinePuts), [4]string{"admin", "POST", "", published}) {
		body := put[3]
		if dialect == entity.CamelCase {
			body = camelCase.Replace(body)
		}
		reply := Call(t, put[1], c.TimelineV1()+put[2]+"?user.name="+put[0], body)
		answers[fmt.Sprint("put ", i)] = agreedPart(c, reply)
	}
	answers["Java"] = runTimelineUser(c, client, "put", "history")
	ids := strings.NewReplacer("$APP", "application_1700000000000_0001",
		"$ATTEMPT", "appattempt_1700000000000_0001_000001", "$MASTER", "container_1700000000000_0001_01_000001")
	for root, queries := range map[string]string{"timeline": timelineQueries, "applicationhistory": genericQueries} {
		for query := range strings.FieldsSeq(ids.Replace(queries)) {
			path, parameters, _ := strings.Cut(query, "?")
			for _, user := range []string{"ann", "bob", "eve"} {
				url := c.TimelineWeb() + "/ws/v1/" + root + path + "?user.name=" + user + "&" + parameters
				answers[root+query+" as "+user] = agreedPart(c, Get(t, url, "Accept", "application/json"))
			}
		}
	}
	return answers
}

var camelCase = strings.NewReplacer(
	`"entitytype"`, `"entityType"`, `"entity"`, `"entityId"`, `"starttime"`, `"startTime"`,
	`"domain"`, `"domainId"`, `"primaryfilters"`, `"primaryFilters"`, `"otherinfo"`, `"otherInfo"`,
	`"relatedentities"`, `"relatedEntities"`, `"eventtype"`, `"eventType"`, `"eventinfo"`, `"eventInfo"`)

func TestTimelineAnswersAsHadoopsDoes(t *testing.T) {
	peer.Slow(t)
	for hadoop, dialect := range map[string]entity.Dialect{"hadoop34": entity.Documented, "hadoop": entity.CamelCase} {
		t.Run(hadoop, func(t *testing.T) {
			theirs := askTimeline(t, peer.HadoopOf(hadoop, peer.QuickJVM), hadoop, dialect)
			ours := askTimeline(t, Spindle(), hadoop, dialect)
			Contains(t, ours["Java"].(string), "errors 0\nerror 4 JAVA child\n",
				"root.moved", "ApplicationNotFoundException")
			// Hadoop 3.5 wraps its other answers in the names of their classes, and drops the brackets of a list
			// of one. Its own client then misses the errors of a put.
			wrapped := regexp.MustCompile(`^(put|Java|applicationhistory|timeline/domain|timeline/T/events)`)
			for _, question := range slices.Sorted(maps.Keys(theirs)) {
				diff := cmp.Diff(theirs[question], ours[question])
				if diff != "" && (dialect == entity.Documented || !wrapped.MatchString(question)) {
					t.Errorf("%s (-Hadoop +Spindle):\n%s", question, diff)
				}
			}
		})
	}
}

// folderKeys put version 1.5's folders under a root.
func folderKeys(root string) Keys {
	const prefix = Timeline + "entity-group-fs-store."
	return Keys{
		prefix + "active-dir": root + "/active", prefix + "done-dir": root + "/done",
		prefix + "scan-interval-seconds":   "1",
		prefix + "summary-entity-types":    "DS_APP_ATTEMPT,TEZ_APPLICATION",
		prefix + "group-id-plugin-classes": "org.apache.tez.dag.history.logging.ats.TimelineCachePluginImpl",
		Timeline + "store-class":           "org.apache.hadoop.yarn.server.timeline.EntityGroupFSTimelineStore",
	}
}

func startShellWithDomain(c *Cluster) *Process {
	return peer.Yarn(c, "shell", "-master_memory", "512", "-container_memory", "256", "-shell_command", "true",
		"-domain", "shell", "-create", "-view_acls", "viewer")
}

// runTezWithTimeline runs a DAG of three vertices on the older Tez, which has a plug-in for the timeline service.
func runTezWithTimeline(c *Cluster) {
	t := c.T
	jars := peer.Path("tez09/*")
	asJava8 := peer.TezJVM() + " -Djava.system.class.loader=OldSystemLoader -Xbootclasspath/a:" +
		peer.Compile(t, "tez09", jars)
	Write(t, c.ConfDir+"/tez-site.xml", ConfigurationXML(Keys{
		"tez.lib.uris":                "file://" + peer.Path("tez09/tez.tar"),
		"tez.use.cluster.hadoop-libs": "true",
		"tez.staging-dir":             c.Dir + "/staging",
		"tez.am.launch.cmd-opts":      asJava8,
		"tez.task.launch.cmd-opts":    asJava8,
		"tez.task.resource.memory.mb": "4096",
		"tez.runtime.io.sort.mb":      "10",

		"tez.am.shuffle.auxiliary-service.id": "tez_shuffle",
		"tez.am.tez-ui.webservice.enable":     "false",
		"tez.history.logging.service.class":   "org.apache.tez.dag.history.logging.ats.ATSHistoryLoggingService",
		"tez.allow.disabled.timeline-domains": "true",
	}))
	input := Write(t, c.Dir+"/in/words", "a b b\n")
	env := c.Env("HADOOP_OPTS="+peer.TezJVM(), "HADOOP_CLASSPATH="+jars+":"+peer.Path("tez09/lib/*"))
	Start(t, env, peer.YarnScript(), "org.apache.tez.examples.OrderedWordCount", input, c.Dir+"/out", "1").Expect(0)
}

func TestFrameworksWriteToTheTimeline(t *testing.T) {
	peer.Slow(t)
	start := func(t *testing.T, keys Keys) *Cluster {
		c := peer.NewCluster(t, keys)
		c.StartTimelineServer(Spindle())
		c.StartResourceManager(Spindle())
		c.AddNodes(Spindle(), 1)
		return c
	}
	root := t.TempDir()
	for version, keys := range map[string]Keys{"1.0": nil, "1.5": folderKeys(root)} {
		t.Run("shell "+version, func(t *testing.T) {
			withACLs := Keys{"yarn.acl.enable": "true", "yarn.admin.acl": "admin"}
			c := start(t, Merge(TimelineKeys(version), keys, withACLs))
			app := AppIn(t, startShellWithDomain(c).Expect(0).Stderr())
			AwaitReply(t, c.TimelineV1()+"/DS_APP_ATTEMPT/"+FirstAttempt(app).String()+"?user.name=viewer",
				"DS_APP_ATTEMPT_END")
			containers := c.TimelineV1() + "/DS_CONTAINER?primaryFilter=appId:" + app.String()
			Contains(t, AwaitReply(t, containers+"&user.name=viewer", "DS_CONTAINER_END").Body, "DS_CONTAINER_START")
			Equal(t, Get(t, containers+"&user.name=eve").Body, `{"entities":[]}`)
			if version == "1.5" {
				AwaitFile(t, fmt.Sprintf("%s/done/%d/0000/000/%v/%v", root, app.Cluster, app, FirstAttempt(app)))
				Equal(t, len(Glob(root+"/done/*/*/*/*/*/entitylog-*")), 1)
			}
		})
	}
	t.Run("Tez", func(t *testing.T) {
		c := start(t, Merge(TimelineKeys("1.0"), Keys{NM + "aux-services": "tez_shuffle", "tez.shuffle.port": "0"}))
		runTezWithTimeline(c)
		// These are the queries of Tez's UI.
		dags := AwaitReply(t, c.TimelineV1()+"/TEZ_DAG_ID?limit=11&primaryFilter=status:SUCCEEDED", "DAG_FINISHED")
		Equal(t, dags.StringAt("entities", 0, "primaryfilters", "dagName", 0), "OrderedWordCount")
		dag := dags.StringAt("entities", 0, "entity")
		for _, entityType := range []string{"TEZ_VERTEX_ID", "TEZ_TASK_ID", "TEZ_TASK_ATTEMPT_ID"} {
			query := c.TimelineV1() + "/" + entityType +
				"?secondaryFilter=status:SUCCEEDED&primaryFilter=TEZ_DAG_ID:" + dag
			Equal(t, len(Get(t, query).At("entities").([]any)), 3)
		}
		Equal(t, len(dags.At("entities", 0, "relatedentities", "TEZ_VERTEX_ID").([]any)), 3)
	})
}

func TestTimelineUnderKerberos(t *testing.T) {
	peer.Slow(t)
	shareJDK(t)
	k := startKDC(t)
	h := k.startHDFS()
	hadoopHome := copyForAllUsers(t, "hadoop")
	k.kinit("alice")
	files, _ := openFileSystem(NewCluster(t, h.clientKeys), "/")
	Must(t, files.Mkdir("/user/games", 0o755))
	c := startSecureRM(t, hadoopHome, h.clientKeys, TimelineKeys("1.5"), folderKeys("/user/games/ats"), Keys{
		Timeline + "address":            "localhost:" + PortOf(FreeAddr("127.0.0.1")),
		Timeline + "webapp.address":     "localhost:" + PortOf(FreeAddr("127.0.0.1")),
		Timeline + "client.max-retries": "0",
		// HDFS's superuser can read what the masters write.
		Timeline + "principal": "hdfs/_HOST@" + realmName,
		Timeline + "keytab":    k.keytab("hdfs"),

		Timeline + "http-authentication.type":               "kerberos",
		Timeline + "http-authentication.kerberos.principal": "HTTP/_HOST@" + realmName,
		Timeline + "http-authentication.kerberos.keytab":    k.keytab("HTTP"),
	})
	server := c.StartTimelineServer(Spindle())
	c.AddNodes(Spindle(), 1)
	Get(t, c.TimelineV1()+"/JAVA?user.name=games").Expect(t, 401)
	ask := func(path string) string { return curl(t, c.TimelineWeb()+"/ws/v1/"+path) }

	for _, hadoop := range []string{"hadoop34", "hadoop"} {
		t.Run("the client of "+hadoop, func(t *testing.T) {
			Equal(t, runTimelineUser(c.In(t), hadoop, "tokens"),
				"TIMELINE_DELEGATION_TOKEN of games\nrenewed true\nerrors by token 0\nrefused once cancelled\n")
		})
	}
	t.Run("the shell writes to HDFS", func(t *testing.T) {
		app := AppIn(t, startShellWithDomain(c.In(t)).Expect(0).Stderr())
		Eventually(t, "the shell's folder to be moved", func() bool {
			left, err := files.List("/user/games/ats/active")
			return err == nil && len(left) == 0
		})
		Contains(t, ask("timeline/DS_CONTAINER"), "DS_CONTAINER_END")
		Contains(t, ask("applicationhistory/apps/"+app.String()), `"user":"games"`)
		Contains(t, peer.Yarn(c.In(t), "container", "-list", FirstAttempt(app).String()).Expect(0).Stdout(),
			MasterContainer(app).String())
	})
	t.Run("Spark", func(t *testing.T) {
		const renewal = "USER=yarn\tIP=127.0.0.1\tOPERATION=Renew Delegation Token\t" +
			"TARGET=TIMELINE_DELEGATION_TOKEN\tRESULT=SUCCESS"
		before := strings.Count(server.Stderr(), renewal)
		// The Hadoop that comes with Spark cannot load its timeline client, whatever the server. So this Spark
		// submits with the cluster's jars, as a distribution's does.
		submitter := copyForAllUsers(t, "spark")
		for _, prefix := range []string{"hadoop-client-", "jersey-", "hk2-", "jakarta.ws.rs", "jakarta.inject"} {
			for _, jar := range Glob(submitter + "/jars/" + prefix + "*") {
				Must(t, os.Remove(jar))
			}
		}
		t.Setenv("SPARK_DIST_CLASSPATH",
			hadoopHome+"/share/hadoop/common/lib/*:"+hadoopHome+"/share/hadoop/mapreduce/*")
		checkSecureSpark(c.In(t), submitter, "/user/games/timeline",
			"spark.yarn.jars=local:"+copyForAllUsers(t, "spark")+"/jars/*")
		server.Await(renewal, before+1)
	})
}
