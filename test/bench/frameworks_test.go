//go:build peers

package bench

import (
	"testing"

	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
)

// smallJob counts the words of the cluster's folder "in". The frameworks poll at their default intervals. Their JVMs
// are tuned to start soon, which makes the daemons' share larger.
type smallJob struct {
	name string
	// prepare makes the client, which is to leave the counts in the folder out.
	prepare func(c *jobCluster, out string) *Process
	// once says that the first round is enough, since the node's cache cannot help the job.
	once bool
}

func smallJobs(b *testing.B) []smallJob {
	sparkJars := peer.Path("spark/jars/*")
	jar := b.TempDir() + "/words.jar"
	Start(b, nil, "jar", "-cfM", jar, "-C", peer.Compile(b, "sparkwords", sparkJars), ".").Expect(0)
	return []smallJob{
		{name: "MapReduce", prepare: prepareMapReduce},
		{name: "Tez", prepare: prepareTez},
		{name: "Spark", prepare: sparkPreparer(jar, "--conf", "spark.yarn.jars=local:"+sparkJars)},
		// Unless it is told where its jars are, Spark packs them all anew for each job.
		{name: "Spark+jars", prepare: sparkPreparer(jar), once: true},
	}
}

func frameworkKeys() Keys {
	return Keys{
		NM + "aux-services":                  "mapreduce_shuffle",
		"mapreduce.framework.name":           "yarn",
		"mapreduce.task.io.sort.mb":          "10",
		"mapreduce.map.java.opts":            peer.QuickJVM,
		"mapreduce.reduce.java.opts":         peer.QuickJVM,
		"yarn.app.mapreduce.am.command-opts": peer.QuickJVM,
	}
}

func prepareMapReduce(c *jobCluster, out string) *Process {
	args := []string{peer.YarnScript(), "example", "wordcount"}
	for _, key := range []string{"yarn.app.mapreduce.am.env", "mapreduce.map.env", "mapreduce.reduce.env"} {
		args = append(args, "-D"+key+"="+c.stampedEnv()+",HADOOP_MAPRED_HOME="+peer.Path("hadoop"))
	}
	return Prepare(c.T, c.Env("HADOOP_OPTS="+peer.QuickJVM), append(args, c.Dir+"/in", out)...)
}

func tezKeys(clusterDir string) Keys {
	return Keys{
		"tez.lib.uris":                "file://" + peer.Path("tez/tez.tar"),
		"tez.use.cluster.hadoop-libs": "true",
		"tez.staging-dir":             clusterDir + "/staging",
		"tez.am.launch.cmd-opts":      peer.TezJVM(),
		"tez.task.launch.cmd-opts":    peer.TezJVM(),
		"tez.runtime.io.sort.mb":      "10",
	}
}

func prepareTez(c *jobCluster, out string) *Process {
	env := c.Env("HADOOP_OPTS="+peer.TezJVM(), "HADOOP_CLASSPATH="+peer.Path("tez/*")+":"+peer.Path("tez/lib/*"))
	return Prepare(c.T, env, peer.YarnScript(), "org.apache.tez.examples.WordCount",
		"-Dtez.am.launch.env="+c.stampedEnv(), "-Dtez.task.launch.env="+c.stampedEnv(), c.Dir+"/in", out, "1")
}

func sparkPreparer(jar string, flags ...string) func(*jobCluster, string) *Process {
	home := peer.Path("spark")
	return func(c *jobCluster, out string) *Process {
		args := []string{home + "/bin/spark-submit", "--master", "yarn", "--deploy-mode", "cluster", "--class", "Words"}
		for _, setting := range []string{
			"spark.yarn.stagingDir=file://" + c.Dir + "/staging",
			"spark.ui.enabled=false",
			"spark.executor.instances=1",
			"spark.driver.extraJavaOptions=" + peer.QuickJVM,
			"spark.executor.extraJavaOptions=" + peer.QuickJVM,
			"spark.yarn.appMasterEnv." + c.stampedEnv(),
			"spark.executorEnv." + c.stampedEnv(),
		} {
			args = append(args, "--conf", setting)
		}
		args = append(args, flags...)
		env := c.Env("SPARK_HOME="+home, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_SUBMIT_OPTS="+peer.QuickJVM)
		return Prepare(c.T, env, append(args, jar, c.Dir+"/in", out)...)
	}
}
