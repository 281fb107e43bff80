package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/federation/policy"
	"github.com/spindle-yarn/spindle/internal/rm/store/zktest"
	. "github.com/spindle-yarn/spindle/test/harness"
)

// startDevFederation returns "spindle dev --clusters 2" as its clients see it.
func startDevFederation(t *testing.T, tmpDir string, more ...string) (*Process, *Cluster) {
	args := []string{"--clusters", "2"}
	for key, value := range Merge(ReservationKeys(), CapacityKeys("root.acl_administer_queue=boss"),
		Keys{"yarn.acl.enable": "true", "yarn.admin.acl": "boss", "yarn.node-labels.enabled": "true"}) {
		args = append(args, "-D"+key+"="+value)
	}
	dev := startDev(t, tmpDir, append(args, more...)...)
	Eventually(t, "the folder to be named", func() bool { return strings.HasSuffix(dev.Stdout(), "\n") })
	dir := strings.Trim(strings.TrimPrefix(dev.Stdout(), "export HADOOP_CONF_DIR="), "'\n")
	raw, err := conf.Load(dir, nil)
	Must(t, err)
	return dev, &Cluster{T: t, ConfDir: dir, Keys: Keys{RM + "webapp.address": raw.Written(RM + "webapp.address")}}
}

// checkFederatedReservation makes one by RPC, and reads and deletes it over REST.
func checkFederatedReservation(c *Cluster) {
	t := c.T
	id := c.Reserve("--at +1h --for 1h -n 1 --memory 1g").String()
	Contains(t, c.Reservations(), id)
	list := c.REST() + "/reservation/list?queue=root.planned&user.name=boss"
	Get(t, list).Expect(t, http.StatusOK, id)
	deletion := `{"reservation-id": "` + id + `"}`
	Call(t, "POST", c.REST()+"/reservation/delete?user.name=boss", deletion).Expect(t, http.StatusOK)
	Lacks(t, Get(t, list).Body, id)
	Get(t, c.REST()+"/scheduler/activities").Expect(t, http.StatusBadRequest, "subClusterId")
}

// checkTagsChooseTheHome expects the policy to allow both clusters, and to prefer the first.
func checkTagsChooseTheHome(c *Cluster) {
	c.Spindle("nodeattributes", "-add", "127.0.0.1:disk=ssd", "-subClusterId", "cluster2").Expect(0)
	job := c.StartScript("echo $CONTAINER_ID", "--gang", "--spread", "node", "--attribute", "disk=ssd")
	Contains(c.T, job.Expect(0).Stdout(), "container_e200")
}

func TestARunIsNotDelayedByAnotherClusterThatIsFrozen(t *testing.T) {
	f := NewFederation(t, zktest.NewServer().Listen(t), Keys{"spindle.router.silent-after": "1h"})
	f.UseProxy()
	f.NewMember("east", nil)
	west := f.NewMember("west", nil)
	f.Start("east", Spindle(), 1)
	f.Start("west", Spindle(), 0)
	f.SetPolicy(policy.Policy{Manager: policy.WeightedHome, Router: policy.Weights{"east": 1}})
	f.StartRouter(Spindle(), "router")
	west.ResourceManager.Freeze()
	defer west.ResourceManager.Kill()
	job := f.Front.StartScript("echo $CONTAINER_ID", "--gang", "--spread", "node").Expect(0)

	west.ResourceManager.Kill()
	logs := f.Front.Spindle("logs", "-applicationId", AppIn(t, job.Stdout()).String())
	logs.ExitCode()
	Contains(t, logs.Stderr(), "may be missing: The cluster west does not answer")
}

func TestAJobSpansTheClustersOfDev(t *testing.T) {
	dev, c := startDevFederation(t, t.TempDir(), "-Dyarn.nodemanager.amrmproxy.enabled=true",
		"-Dyarn.nodemanager.resource.memory-mb=8192")
	// No cluster has room for both, and neither ends before the other has begun.
	begun := t.TempDir()
	script := "echo $CONTAINER_ID; touch " + begun + "/$SPINDLE_TASK_INDEX; " +
		"until [ -e " + begun + "/0 -a -e " + begun + "/1 ]; do sleep 0.05; done"
	job := c.StartScript(script, "-n", "2", "--memory", "5g")
	Contains(t, job.Expect(0).Stdout(), "container_e100", "container_e200")
	dev.Stop()
}

func TestDevFederation(t *testing.T) {
	tmpDir := t.TempDir()
	dev, c := startDevFederation(t, tmpDir)
	routerAdmin := func(args ...string) *Process { return c.Spindle(append([]string{"routeradmin"}, args...)...) }
	Contains(t, routerAdmin("-subCluster", "-getSubClusters").Expect(0).Stdout(), "cluster1", "cluster2")

	for home, epoch := range map[string]string{"cluster1": "e100", "cluster2": "e200"} {
		routerAdmin("-policy", "-s", "*;"+home+":1").Expect(0)
		Contains(t, c.StartScript("echo $CONTAINER_ID").Expect(0).Stdout(), "container_"+epoch)
	}
	file := TempFile(t, "weights.xml", `<federationWeights><weight><queue>
		<name>default</name><headroomAlpha>1.0</headroomAlpha><routerPolicyWeights>
		<subClusterIdInfo><id>cluster2</id><weight>1</weight></subClusterIdInfo>
		</routerPolicyWeights></queue></weight></federationWeights>`)
	routerAdmin("-policy", "-bs", "--format", "xml", "-f", file).Expect(0)
	Contains(t, routerAdmin("-policy", "-l", "--queue", "default").Expect(0).Stdout(), "cluster2:1.0")

	// The cluster decides what a caller may do, and the router keeps out the pages of other sites.
	app := c.SubmitByREST("ann", "sleep 600", `"queue": "default"`)
	Contains(t, c.Spindle("why", app).Expect(0).Stdout(), "Its home is the cluster cluster2", "of the queue default")
	state, kill := c.REST()+"/apps/"+app+"/state", `{"state": "KILLED"}`
	Call(t, "PUT", state+"?user.name=bob", kill).Expect(t, http.StatusForbidden)
	Call(t, "PUT", state+"?user.name=ann", kill, "Sec-Fetch-Site", "cross-site").Expect(t, http.StatusForbidden)
	Call(t, "PUT", state+"?user.name=ann", kill)
	c.AwaitStateByREST(app, "KILLED")
	Contains(t, Get(t, c.Web()+"/cluster/app/"+app).Header.Get("Location"), "/cluster/app/"+app)

	Contains(t, c.Spindle("rmadmin", "-addToClusterNodeLabels", "gpu").Expect(255).Stderr(), "-subClusterId")
	c.Spindle("rmadmin", "-addToClusterNodeLabels", "gpu", "-subClusterId", "cluster1").Expect(0)
	Get(t, c.REST()+"/get-node-labels").Expect(t, http.StatusOK, "gpu")
	Lacks(t, Get(t, c.REST()+"/get-node-labels?subClusterId=cluster2").Body, "gpu")
	Get(t, c.REST()+"/metrics").Expect(t, http.StatusOK, `"appsSubmitted":3,`, `"activeNodes":2,`)
	Get(t, c.REST()+"/apps/application_1_1").Expect(t, http.StatusNotFound, "in any cluster")
	Get(t, c.Web()+"/ws/spindle/v1/usage?format=csv&user.name=boss").Expect(t, http.StatusOK, `"root.default",3,`)
	Get(t, c.Web()+"/cluster").Expect(t, http.StatusOK, "cluster1", "cluster2:1.0")
	Get(t, c.Web()+"/metrics").Expect(t, http.StatusOK, `spindle_router_cluster_homes_total{cluster="cluster2"} 2`)

	checkFederatedReservation(c)
	routerAdmin("-policy", "-d", "--queue", "default").Expect(0)
	routerAdmin("-application", "--delete", app).Expect(0)
	Contains(t, c.Spindle("why", app).Expect(0).Stdout(), "Its home is the cluster cluster2.")
	routerAdmin("-policy", "-s", "*;cluster1:9,cluster2:1", "-manager", "PriorityBroadcast").Expect(0)
	checkTagsChooseTheHome(c)
	dev.Stop()
	LeftNothingIn(t, tmpDir)
}
