//go:build peers

package peers

import (
	"strings"
	"testing"

	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
	"github.com/spindle-yarn/spindle/yarn"
)

// startTezCluster starts one node with a shuffle service, through which Tez then makes every fetch.
func startTezCluster(t *testing.T, shuffle string, tezKeys Keys) *Cluster {
	peer.Slow(t)
	c := peer.StartCluster(t, Keys{NM + "aux-services": shuffle, "tez.shuffle.port": "0"}, Spindle(), Spindle())
	Write(t, c.ConfDir+"/tez-site.xml", ConfigurationXML(Merge(Keys{
		"tez.lib.uris":                "file://" + peer.Path("tez/tez.tar"),
		"tez.use.cluster.hadoop-libs": "true",
		"tez.staging-dir":             c.Dir + "/staging",
		"tez.am.launch.cmd-opts":      peer.TezJVM(),
		"tez.task.launch.cmd-opts":    peer.TezJVM(),
		// One task runs at a time.
		"tez.task.resource.memory.mb": "4096",
		"tez.runtime.io.sort.mb":      "10",

		"tez.am.shuffle.auxiliary-service.id": shuffle,
		"tez.runtime.optimize.local.fetch":    "false",
	}, tezKeys)))
	return c
}

func tezJars() []string { return []string{peer.Path("tez/*"), peer.Path("tez/lib/*")} }

// startTezClient runs a class, which is Tez's own or on the further class path.
func startTezClient(c *Cluster, further []string, args ...string) *Process {
	classPath := strings.Join(append(tezJars(), further...), ":")
	env := c.Env("HADOOP_OPTS="+peer.TezJVM()+" -Djava.io.tmpdir="+c.T.TempDir(), "HADOOP_CLASSPATH="+classPath)
	return Start(c.T, env, append([]string{peer.YarnScript()}, args...)...)
}

func TestTezOnItsOwnShuffle(t *testing.T) {
	// With so little data, one reducer takes all four partitions, and asks for them as a range.
	c := startTezCluster(t, "tez_shuffle", Keys{"tez.shuffle-vertex-manager.enable.auto-parallel": "true"})
	input := Write(t, c.Dir+"/in/words", "a b b c c c d d d d e e e e e\n")
	const example = "org.apache.tez.examples.OrderedWordCount"
	job := startTezClient(c, nil, example, "-counter", input, c.Dir+"/out", "4").Expect(0)
	Contains(t, job.Output(), "SHUFFLE_BYTES_DISK_DIRECT=0", "NUM_FAILED_SHUFFLE_INPUTS=0", "TOTAL_LAUNCHED_TASKS=3")
	Equal(t, Read(t, Glob(c.Dir + "/out/part*")[0]), "a\t1\nb\t2\nc\t3\nd\t4\ne\t5\n")
}

func TestATezSessionRunsTwoDAGs(t *testing.T) {
	c := startTezCluster(t, "tez_shuffle", Keys{
		"tez.am.dag.cleanup.on.completion":   "true",
		"tez.am.session.min.held-containers": "1",
	})
	Write(t, c.Dir+"/in1/words", "a b b\n")
	Write(t, c.Dir+"/in2/words", "c c c d\n")
	classes := peer.Compile(t, "tez", append(tezJars(), peer.Path("hadoop/share/hadoop/common/lib/*"))...)
	session := startTezClient(c, []string{classes}, "TezSession", c.Dir)
	session.Await("both DAGs have succeeded", 1)
	Equal(t, Read(t, Glob(c.Dir + "/out1/part*")[0]), "a\t1\nb\t2\n")
	Equal(t, Read(t, Glob(c.Dir + "/out2/part*")[0]), "d\t1\nc\t3\n")

	// A session may last for days, so the node deletes each DAG's shuffle data when the ApplicationMaster says so.
	app := AppIn(t, session.Stdout())
	appDirs := c.NodeDir(1) + "/local*/usercache/*/appcache/" + app.String()
	Eventually(t, "the DAGs' folders to go", func() bool { return len(Glob(appDirs+"/dag_*")) == 0 })
	Equal(t, len(Glob(appDirs)) > 0, true)
	Equal(t, c.Report(app).State, yarn.AppRunning)

	Write(t, c.Dir+"/go", "")
	session.Expect(0)
	report := c.AwaitEnd(app)
	Equal(t, report.FinalStatus, yarn.Succeeded)
	Contains(t, report.Diagnostics, "submittedDAGs=2, successfulDAGs=2")
	c.AwaitNoContainers()
}

func TestHiveOnTez(t *testing.T) {
	// Most sites run Tez on MapReduce's shuffle.
	c := startTezCluster(t, "mapreduce_shuffle", Keys{"tez.am.session.min.held-containers": "1"})
	Write(t, c.ConfDir+"/hive-site.xml", ConfigurationXML(hiveKeys(c.Dir+"/hive")))
	Write(t, c.Dir+"/sales/part", "1,10\n2,5\n1,7\n3,1\n2,20\n")
	Write(t, c.Dir+"/shops/part", "1,north\n2,south\n3,north\n")
	table := func(name, columns string) string {
		return "create external table " + name + " (" + columns + ") row format delimited fields terminated by ',' " +
			"location 'file://" + c.Dir + "/" + name + "'"
	}
	jars := peer.Path("hive/lib/*")
	classes := peer.Compile(t, "hive", jars, peer.Path("hadoop/share/hadoop/common/lib/*"))
	hive := startTezClient(c, []string{classes, jars}, "HiveQueries",
		table("sales", "shop int, amount int"),
		table("shops", "id int, region string"),
		"create table totals stored as orc as "+
			"select region, sum(amount) as total from sales join shops on shop = id group by region",
		"select region, total from totals order by total desc",
	).Expect(0)
	Equal(t, hive.Stdout(), "south\t25\nnorth\t18\n")

	report := c.AwaitEnd(c.AwaitAccepted(1))
	Equal(t, report.Type, "TEZ")
	Equal(t, report.FinalStatus, yarn.Succeeded)
	Contains(t, report.Diagnostics, "submittedDAGs=2, successfulDAGs=2")
	c.AwaitNoContainers()
}

// hiveKeys give Hive a metastore in its own memory, and keep its files under dir.
func hiveKeys(dir string) Keys {
	keys := Keys{
		"hive.execution.engine":          "tez",
		"hive.tez.java.opts":             peer.TezJVM(),
		"hive.tez.container.size":        "4096",
		"javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",

		"datanucleus.schema.autoCreateAll": "true",
	}
	for _, key := range []string{
		"metastore.warehouse.dir", "exec.scratchdir", "exec.local.scratchdir", "downloaded.resources.dir",
		"querylog.location", "user.install.directory",
	} {
		keys["hive."+key] = dir + "/" + key
	}
	for _, key := range []string{
		"metastore.schema.verification", "metastore.try.direct.sql", "cbo.enable", "stats.autogather",
		"auto.convert.join", "query.results.cache.enabled", "scheduled.queries.executor.enabled",
	} {
		keys["hive."+key] = "false"
	}
	return keys
}
