//go:build peers

package peers

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/internal/wire/jhist"
	"github.com/spindle-yarn/spindle/internal/wire/scm"
	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
)

// startHadoopsCacheManager starts that of 3.4, since 3.5 has published no jar of it. The root must exist.
func startHadoopsCacheManager(c *Cluster) *Process {
	const class = "org.apache.hadoop.yarn.server.sharedcachemanager.SharedCacheManager"
	manager := peer.HadoopOf("hadoop34", peer.QuickJVM).Prepare(c.T, c.Env(), class).Start()
	for _, port := range []string{"client-server", "uploader.server", "admin"} {
		Eventually(c.T, "Hadoop's cache manager", func() bool { return c.Listening(SharedCache + port + ".address") })
	}
	return manager
}

// startCacheCluster starts a ResourceManager and a node, and returns them with the root of their empty cache.
func startCacheCluster(t *testing.T, resourceManager, node Product) (c *Cluster, root string) {
	root = OpenDir(t)
	keys := Merge(SharedCacheKeys(root), Keys{
		"yarn.admin.acl": conf.LoginName(),
		// Hadoop's node tells of an upload only once, and loses that on a connection to a manager that has gone.
		"ipc.client.connection.maxidletime": "500",
	})
	return peer.StartCluster(t, keys, resourceManager, node), root
}

// checkCacheClient runs java/sharedcache/CacheClient.java, whose answers are the same whatever the daemons are.
func checkCacheClient(c *Cluster, root string) {
	t := c.T
	content := "offered by " + t.Name()
	classes := peer.Compile(t, "sharedcache", peer.Path("hadoop/share/hadoop/common/lib/*"))
	env := c.Env("HADOOP_CLASSPATH=" + classes)
	client := peer.Hadoop().Prepare(t, env, "CacheClient", TempFile(t, "tool.jar", content)).Start().Expect(0)
	cached := CachePath(root, content, "tool.jar")
	const accepted = "request accepted by shared cache manager\n"
	Equal(t, client.Stdout(), "before: null\nafter: "+cached+"\n"+accepted+"administrator: 0\nstranger: -1\n")
	Contains(t, client.Stderr(), "User eve doesn't have permission to call 'runCleanerTask'")
	Equal(t, Read(t, cached), content)
	info, err := os.Stat(cached)
	Must(t, err)
	Equal(t, info.Mode(), 0o555)
	Equal(t, c.Spindle("scmadmin", "-runCleanerTask").Expect(0).Stdout(), accepted)
}

// checkRunUsesTheCache has a second job start from the binary that the first one's node has uploaded.
func checkRunUsesTheCache(c *Cluster) {
	Eventually(c.T, "a job with a PUBLIC binary", func() bool {
		// Hadoop's node uploads only while the job's files are there.
		inNode := c.StartScript("readlink .spindle; sleep 3").Expect(0).Stdout()
		// Only a PUBLIC copy is outside usercache/USER.
		return !strings.Contains(inNode, "/usercache/")
	})
}

func TestSharedCacheThroughHadoopsClient(t *testing.T) {
	c, root := startCacheCluster(t, Spindle(), Spindle())
	c.StartCacheManager()
	checkCacheClient(c, root)
	c.ExpectCacheMetrics("hits_total 1", "releases_total 1", "accepted_uploads_total 1", "claims 0")
}

func TestSharedCacheBesideHadoop(t *testing.T) {
	peer.Slow(t)
	t.Run("our node with Hadoop's manager", func(t *testing.T) {
		c, root := startCacheCluster(t, Spindle(), Spindle())
		hadoops := startHadoopsCacheManager(c)
		checkCacheClient(c, root)
		checkRunUsesTheCache(c)

		// Hadoop's own manager would not start again after this.
		hadoops.Kill()
		Equal(t, Exists(root+"/.cleaner_pid"), true)
		c.StartCacheManager()
		c.RunScript("true")
		c.ExpectCacheMetrics("files 2", "hits_total 1")
	})
	t.Run("Hadoop's node with our manager and then with Hadoop's", func(t *testing.T) {
		c, root := startCacheCluster(t, peer.Hadoop(), peer.Hadoop())
		ours := c.StartCacheManager()
		checkCacheClient(c, root)
		checkRunUsesTheCache(c)
		c.ExpectCacheMetrics("files 2", "healthy 1")
		ours.Stop()
		t.Run("all is Hadoop's", func(t *testing.T) {
			startHadoopsCacheManager(c.In(t))
			checkCacheClient(c.In(t), root)
		})
	})
}

func TestASecondMapReduceJobUploadsNoJar(t *testing.T) {
	peer.Slow(t)
	h := startHDFS(t, hdfsOptions{noStandby: true})
	c := peer.StartCluster(t, Merge(h.clientKeys, mapReduceKeys(), SharedCacheKeys("/sharedcache"), Keys{
		"mapreduce.job.sharedcache.mode":    "enabled",
		"mapreduce.job.maps":                "1",
		"yarn.app.mapreduce.am.staging-dir": "/staging",
		// This leaves each job's staging folder behind.
		"mapreduce.task.files.preserve.filepattern": ".*",
	}), Spindle(), Spindle())
	manager := c.StartCacheManager()
	files, _ := openFileSystem(c, "/")
	stagedJar := func(output string) error {
		job := peer.Yarn(c, "example", "teragen", "10", output).Expect(0)
		folder := "/staging/" + clientConfig(c).User + "/.staging/" + jhist.JobID(AppIn(t, job.Stderr())).String()
		_, err := files.Stat(folder + "/job.xml")
		Must(t, err)
		_, err = files.Stat(folder + "/job.jar")
		return err
	}
	Must(t, stagedJar("/first"))
	c.Nodes[0].Await(`msg="uploaded to the shared cache"`, 1)
	manager.Kill()
	c.StartCacheManager()
	Equal(t, errors.Is(stagedJar("/second"), fs.ErrNotExist), true)
	c.ExpectCacheMetrics("files 1", "hits_total 1", "misses_total 0")

	jar := Read(t, Glob(peer.Path("hadoop/share/hadoop/mapreduce/hadoop-mapreduce-examples-*.jar"))[0])
	cached := CachePath("/sharedcache", jar, "job.jar")
	Equal(t, peer.Yarn(c, "fs", "-stat", "%r %a", cached).Expect(0).Stdout(), "10 555\n")
	Equal(t, errors.Is(dfs.RenameToNew(files, "/second/_SUCCESS", cached), fs.ErrExist), true)
}

func TestTheSharedCacheOnASecureHDFS(t *testing.T) {
	peer.Slow(t)
	k := startKDC(t)
	h := startHDFS(t, hdfsOptions{realm: k, noStandby: true})
	const root = "/user/sharedcache"
	c := startSecureRM(t, peer.Path("hadoop"), h.clientKeys, SharedCacheKeys(root), Keys{
		"hadoop.rpc.protection":                            "privacy",
		"dfs.data.transfer.protection":                     "authentication",
		"security.sharedcache.client.protocol.acl.blocked": "hdfs",
	})
	c.AddNodes(Spindle(), 1)
	c.StartCacheManager()
	use := func() error {
		config := clientConfig(c)
		stub := scm.DialClient(config.SharedCache.Client.Addr(), config.Identity(), hrpc.Timing{})
		defer stub.Close()
		_, err := stub.Use(t.Context(), acl.Caller{}, scm.Claim{})
		return err
	}
	ErrorContains(t, use(), "denied by configured ACL")

	k.kinit("alice")
	ErrorContains(t, use(), "no application id")
	Contains(t, c.StartScript("readlink .spindle").Expect(0).Stdout(), "/usercache/games/filecache/")
	c.Nodes[0].Await(`msg="uploaded to the shared cache"`, 1)
	files, _ := openFileSystem(c, "/")
	kept, err := files.List("/user/games/.spindle/spindle-kept-games")
	Must(t, err)
	Equal(t, len(kept), 1)

	k.kinit("bob")
	Lacks(t, c.StartScript("readlink .spindle").Expect(0).Stdout(), "usercache")
	c.ExpectCacheMetrics("hits_total 1", "files 1")
	files, _ = openFileSystem(c, "/")
	Equal(t, errors.Is(files.RemoveAll(CachePath(root, Read(t, Binary()), "spindle")), fs.ErrPermission), true)
	config := clientConfig(c)
	asNode := scm.DialUploader(config.SharedCache.Uploader.Addr(), config.Identity(), hrpc.Timing{})
	defer asNode.Close()
	_, err = asNode.Notify(t.Context(), acl.Caller{}, scm.Upload{Key: CacheKey(""), Name: "f"})
	ErrorContains(t, err, "only NodeManagers upload")
	Contains(t, c.Spindle("scmadmin", "-runCleanerTask").Expect(255).Stderr(), "User daemon doesn't have permission")
	// Hadoop's classes name no principal for these protocols, so its client gives up before it has tried a ticket.
	Contains(t, peer.Yarn(c, "org.apache.hadoop.yarn.client.SCMAdmin", "-runCleanerTask").Expect(255).Stderr(),
		"Client cannot authenticate via:[KERBEROS]")

	k.kinit("rm/" + k.host)
	c.Spindle("scmadmin", "-runCleanerTask").Expect(0)
}
