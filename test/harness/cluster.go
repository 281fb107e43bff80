package harness

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Product is an implementation of YARN's daemons: Spindle, one of its releases, or Hadoop with some JVM settings.
type Product struct {
	Name string
	// Command returns the program that takes "resourcemanager" or "nodemanager", and the environment that it needs.
	Command func(testing.TB) (program string, env []string)
	// RegisteredLine is what the product's NodeManager logs once it has registered.
	RegisteredLine string
	// ResourceManagerOptions come before the other arguments of that command.
	ResourceManagerOptions []string
}

// NodeRegistered is what Spindle's NodeManager logs each time that it registers.
const NodeRegistered = "msg=registered"

// Spindle is the binary under test.
func Spindle() Product {
	return Product{
		Name:           "spindle",
		Command:        func(testing.TB) (string, []string) { return Binary(), nil },
		RegisteredLine: NodeRegistered,
	}
}

// IsSpindle reports whether the product is the binary under test.
func (p Product) IsSpindle() bool { return p.Name == Spindle().Name }

// Prepare makes a process that runs one of the product's commands.
func (p Product) Prepare(t testing.TB, env []string, args ...string) *Process {
	program, ownEnv := p.Command(t)
	if len(args) > 0 && args[0] == "resourcemanager" {
		args = slices.Concat(args[:1], p.ResourceManagerOptions, args[1:])
	}
	return Prepare(t, slices.Concat(ownEnv, env), append([]string{program}, args...)...)
}

// Cluster is a ResourceManager and NodeManagers, each in a process of its own, on loopback.
type Cluster struct {
	T testing.TB
	// Dir holds everything that the daemons write. ConfDir is the HADOOP_CONF_DIR of the ResourceManager and clients.
	Dir, ConfDir string
	// Keys is what ConfDir holds. A change reaches it through SaveKeys, and reaches the nodes that are added later.
	Keys Keys

	ResourceManager *Process
	// RMProduct is the product of the ResourceManager that was started last.
	RMProduct Product
	// Nodes are the NodeManagers. Tests number them from 1: node n is Nodes[n-1], on the host 127.0.0.n+1.
	Nodes []*Process
	// NodeEnv is added to the environment of NodeManagers, and NodeFiles go into their configuration folders.
	NodeEnv   []string
	NodeFiles map[string]string
	// NodeKeys, if set, gives keys that only the node on that host has. HostOffset moves the nodes' hosts up.
	NodeKeys   func(host string) Keys
	HostOffset int
}

// NewCluster writes the configuration of a small, quick cluster with the extra keys, and starts nothing.
func NewCluster(t testing.TB, extra Keys) *Cluster {
	dir := OpenDir(t)
	if strings.Contains(dir, ",") {
		t.Fatal("the test's name has a comma, which would split its folder in two in a list such as local-dirs")
	}
	defaults := Keys{
		"hadoop.tmp.dir":                       filepath.Join(dir, "tmp"),
		"yarn.scheduler.minimum-allocation-mb": "128",

		RM + "hostname": "127.0.0.1",
		RM + "nodemanagers.heartbeat-interval-ms": "100",
		RM + "connect.retry-interval.ms":          "200",
		RM + "connect.max-wait.ms":                "60000",

		NM + "resource.memory-mb":  "8192",
		NM + "resource.cpu-vcores": "8",
		NM + "disk-health-checker.max-disk-utilization-per-disk-percentage": "100",
		NM + "env-whitelist": "JAVA_HOME,HADOOP_CONF_DIR,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,HADOOP_YARN_HOME," +
			"PATH,LANG,SPARK_LOCAL_IP,PASSED_ON",
	}
	for _, key := range RMAddressKeys() {
		defaults[key] = FreeAddr("127.0.0.1")
	}
	queues := CapacityKeys("root.queues=default root.default.capacity=100 maximum-am-resource-percent=1")
	c := &Cluster{T: t, Dir: dir, ConfDir: filepath.Join(dir, "conf"), Keys: Merge(defaults, queues, extra)}
	c.SaveKeys()
	t.Cleanup(c.showMastersIfFailed)
	return c
}

// showMastersIfFailed prints the end of what the last ApplicationMasters wrote, which no daemon's log has.
func (c *Cluster) showMastersIfFailed() {
	if !c.T.Failed() {
		return
	}
	const most = 6
	paths := Glob(filepath.Join(c.Dir, "node*/logs/*/*_000001/*stderr"))
	for _, path := range paths[max(len(paths)-most, 0):] {
		if written, _ := os.ReadFile(path); len(written) > 0 {
			c.T.Logf("%s:\n%s", path, tail(string(written)))
		}
	}
}

// StartCluster starts Spindle's ResourceManager and so many of its NodeManagers.
func StartCluster(t testing.TB, nodes int, extra Keys) *Cluster {
	c := NewCluster(t, extra)
	c.StartResourceManager(Spindle())
	c.AddNodes(Spindle(), nodes)
	return c
}

// In returns the cluster as a subtest uses it: the processes that it starts and its failures belong to that subtest.
func (c *Cluster) In(subtest testing.TB) *Cluster {
	view := *c
	view.T = subtest
	return &view
}

// SaveKeys writes Keys to ConfDir.
func (c *Cluster) SaveKeys() { WriteConf(c.T, c.ConfDir, c.Keys) }

// Env is the environment that leads a client to the cluster, followed by more.
func (c *Cluster) Env(more ...string) []string {
	return append([]string{"HADOOP_CONF_DIR=" + c.ConfDir}, more...)
}

// Spindle starts a command of the binary under test against the cluster.
func (c *Cluster) Spindle(args ...string) *Process {
	c.T.Helper()
	if len(args) > 0 && args[0] == "run" {
		return StartSpindle(c.T, c.submitterEnv(), args...)
	}
	return StartSpindle(c.T, c.Env(), args...)
}

// submitterEnv has what "spindle run" stages go with the test.
func (c *Cluster) submitterEnv(more ...string) []string {
	return append(c.Env(more...), "TMPDIR="+c.Dir)
}

// Listening reports whether the address that a key holds accepts connections.
func (c *Cluster) Listening(key string) bool {
	conn, err := net.Dial("tcp", c.Keys[key])
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}

// StartResourceManager starts one, and waits until it listens for clients.
func (c *Cluster) StartResourceManager(product Product) {
	c.T.Helper()
	c.ResourceManager = product.Prepare(c.T, c.Env(), "resourcemanager").Start()
	c.RMProduct = product
	Eventually(c.T, "the ResourceManager to listen", func() bool { return c.Listening(RM + "address") })
	if product.IsSpindle() {
		// Hadoop opens its web port first, and Spindle last.
		Eventually(c.T, "its web port", func() bool {
			return c.Listening(RM+"webapp.address") || c.Listening(RM+"webapp.https.address")
		})
	}
}

// RestartResourceManager kills it with SIGKILL, calls whileDown unless that is nil, and starts it again.
func (c *Cluster) RestartResourceManager(whileDown func()) {
	c.T.Helper()
	c.ResourceManager.Kill()
	if whileDown != nil {
		whileDown()
	}
	c.StartResourceManager(c.RMProduct)
}

// AddNodes starts so many more NodeManagers, and waits until they have registered.
func (c *Cluster) AddNodes(product Product, count int) {
	c.T.Helper()
	existing := len(c.Nodes)
	for number := existing + 1; number <= existing+count; number++ {
		c.ConfigureNode(number)
		c.Nodes = append(c.Nodes, c.launchNode(product, number))
	}
	for _, node := range c.Nodes[existing:] {
		node.Await(product.RegisteredLine, 1)
	}
}

// StartNodeAgain starts a NodeManager in the place of one that has exited, and waits until it has registered.
func (c *Cluster) StartNodeAgain(product Product, number int) {
	c.T.Helper()
	c.Nodes[number-1] = c.launchNode(product, number)
	c.Nodes[number-1].Await(product.RegisteredLine, 1)
}

// RestartNode kills a NodeManager with SIGKILL, calls whileDown unless that is nil, and starts Spindle's in its place.
func (c *Cluster) RestartNode(number int, whileDown func()) {
	c.T.Helper()
	c.Nodes[number-1].Kill()
	if whileDown != nil {
		whileDown()
	}
	c.StartNodeAgain(Spindle(), number)
}

// NodeDir holds a node's folders: conf, local1, local2 and logs.
func (c *Cluster) NodeDir(number int) string {
	return filepath.Join(c.Dir, fmt.Sprintf("node%d", number))
}

// ConfigureNode writes a node's configuration folder. It gives the node a loopback address of its own, so that the
// scheduler takes it for another host.
func (c *Cluster) ConfigureNode(number int) {
	host := fmt.Sprintf("127.0.0.%d", c.HostOffset+number+1)
	dir := c.NodeDir(number)
	own := Keys{
		NM + "address":           FreeAddr(host),
		NM + "webapp.address":    FreeAddr(host),
		NM + "localizer.address": FreeAddr(host),
		NM + "local-dirs":        dir + "/local1," + dir + "/local2",
		NM + "log-dirs":          dir + "/logs",
	}
	if strings.Contains(c.Keys[NM+"aux-services"], "mapreduce_shuffle") {
		own["mapreduce.shuffle.port"] = PortOf(FreeAddr(host))
	}
	own = Merge(own, c.Keys)
	if c.NodeKeys != nil {
		own = Merge(own, c.NodeKeys(host))
	}
	WriteConf(c.T, dir+"/conf", own)
	for name, content := range c.NodeFiles {
		Write(c.T, filepath.Join(dir, "conf", name), content)
	}
}

func (c *Cluster) launchNode(product Product, number int) *Process {
	// The whitelist lets containers inherit PASSED_ON, and not KEPT_BACK.
	env := []string{"HADOOP_CONF_DIR=" + c.NodeDir(number) + "/conf", "PASSED_ON=from the node", "KEPT_BACK=secret"}
	return product.Prepare(c.T, append(env, c.NodeEnv...), "nodemanager").Start()
}

// KillSupervisors sends SIGKILL to the supervisor of each container on a node whose id has the suffix.
func (c *Cluster) KillSupervisors(number int, idSuffix string) {
	c.T.Helper()
	killed := 0
	for _, process := range ProcessesUnder(c.NodeDir(number)) {
		args, _ := process.CmdLine()
		if len(args) > 1 && args[0] == "spindle-supervisor" && strings.HasSuffix(args[1], idSuffix+"/status") {
			Must(c.T, syscall.Kill(process.PID, syscall.SIGKILL))
			killed++
		}
	}
	if killed == 0 {
		c.T.Fatalf("node %d has no supervisor of a container *%s", number, idSuffix)
	}
}

// AwaitNoContainers waits until no node has a container's process or an application's folder.
func (c *Cluster) AwaitNoContainers() {
	c.T.Helper()
	Eventually(c.T, "every container's processes and folders to go", func() bool {
		folders := Glob(c.Dir + "/node*/local*/usercache/*/appcache/*")
		return len(folders) == 0 && len(ProcessesUnder(c.Dir+"/node")) == 0
	})
}
