package e2e

import (
	"testing"

	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/yarn"
)

// TestARollOutAndItsRollBack takes the steps of docs/upgrading.md, from a node whose recovery is not supervised.
func TestARollOutAndItsRollBack(t *testing.T) {
	release := Release(t, ReleasedCommits(t)[0])
	c := NewCluster(t, nil)
	restartManager := func(product Product) {
		c.ResourceManager.Stop()
		c.ResourceManager.Expect(0)
		c.StartResourceManager(product)
	}
	c.StartResourceManager(release)
	c.AddNodes(release, 1)
	before := NewGates(t)
	oldJob := release.Prepare(t, c.Env(), "run", "--", "sh", "-c", before.Command()).Start()
	before.Await(1)

	restartManager(Spindle())
	c.Nodes[0].Kill()
	env := []string{"HADOOP_CONF_DIR=" + c.NodeDir(1) + "/conf"}
	c.Nodes[0] = StartSpindle(t, env, "nodemanager", "-D"+NM+"recovery.supervised=true")
	c.Nodes[0].Await(NodeRegistered, 1)
	between := NewGates(t)
	newJob := c.StartScript(between.Command())
	between.Await(1)

	c.Nodes[0].Stop()
	c.Nodes[0].Expect(0)
	c.StartNodeAgain(release, 1)
	restartManager(release)

	// The old daemons take an exit code from a supervisor of each version.
	before.Open(1, 0)
	between.Open(1, 42)
	oldJob.Expect(0)
	newJob.Expect(42)
	before.RanOnceEach(1)
	between.RanOnceEach(1)
	Equal(t, c.AwaitEndOf(before.Runs()[0]).FinalStatus, yarn.Succeeded)
	c.AwaitNoContainers()
}

// The fixture is what a crash has left of a busy store, with all its applications in the journal.
func TestARollBackAfterACrashWithAJournal(t *testing.T) {
	release := Release(t, ReleasedCommits(t)[0])
	dir := t.TempDir()
	crashed := Read(t, "../../internal/rm/store/testdata/version2.db")
	file := Write(t, dir+"/spindle-rm.db", crashed)
	c := NewCluster(t, Keys{RM + "store.class": LevelDBStore, RM + "leveldb-state-store.path": dir})

	refused := release.Prepare(t, c.Env(), "resourcemanager").Start().Expect(1)
	Contains(t, refused.Stderr(), "version 2.0", "from a newer release", "left as it is")
	Equal(t, Read(t, file) == crashed, true)

	for _, product := range []Product{Spindle(), release} {
		c.StartResourceManager(product)
		Equal(t, c.Report(yarn.AppID{Cluster: 7, Number: 2}).State, yarn.AppFinished)
		c.ResourceManager.Stop()
		c.ResourceManager.Expect(0)
	}
}
