//go:build peers

package test

import (
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const fairScheduler = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler"

// startWith starts a resource manager whose folder also has the files.
func startWith(t *testing.T, p product, extra keys, files map[string]string) *cluster {
	c := newCluster(t, extra)
	for name, text := range files {
		write(t, filepath.Join(c.confDir, name), text)
	}
	c.startManager(p)
	return c
}

func TestCapacity(t *testing.T) {
	me, err := user.Current()
	must(t, err)
	all := capacity(`
		root.queues=default,capped,shared,pair,factor,masters,single,private,brief queue-mappings=u:bob:shared
		root.default.capacity=43.75 root.default.user-limit-factor=10 root.default.accessible-node-labels=*
		root.accessible-node-labels.fast.capacity=100 root.default.accessible-node-labels.fast.capacity=100
		root.capped.capacity=12.5 root.capped.maximum-capacity=12.500 root.capped.user-limit-factor=10 root.capped.state=RUNNING
		root.shared.capacity=12.5 root.factor.capacity=6.25 root.single.capacity=6.25 root.single.max-parallel-apps=1
		root.pair.capacity=6.25 root.pair.minimum-user-limit-percent=50
		root.masters.capacity=6.25 root.masters.maximum-capacity=6.25 root.masters.maximum-am-resource-percent=0.5 root.masters.user-limit-factor=0.5
		root.private.capacity=3.125 root.private.acl_submit_applications=bob root.private.acl_administer_queue=boss
		root.brief.capacity=3.125 root.brief.maximum-application-lifetime=2`, keys{
		"yarn.scheduler.capacity.root.acl_submit_applications":       me.Username,
		"yarn.scheduler.capacity.root.acl_administer_queue":          " ",
		"yarn.scheduler.capacity.root.capped.accessible-node-labels": " ",

		"yarn.acl.enable": "true", "yarn.admin.acl": me.Username, "yarn.node-labels.enabled": "true", "yarn.cluster.max-application-priority": "5",
		"net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
		"net.topology.table.file.name":          write(t, filepath.Join(t.TempDir(), "racks"), "127.0.0.3 /second\n"),

		"yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold": "1",
	})
	files := map[string]string{}
	if !*againstHadoop {
		// Hadoop refuses custom resources under the memory-only calculator.
		files["resource-types.xml"] = "<configuration><property><name>yarn.resource-types</name><value>example.com/gpu</value></property></configuration>"
		all["yarn.nodemanager.resource-type.example.com/gpu"] = "2"
		// The locality delay is at most one heartbeat, and has to last long enough to be seen.
		all["yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"] = "3000"
	}
	for _, queue := range strings.Fields("default capped shared pair factor masters single brief") {
		all["yarn.scheduler.capacity.root."+queue+".acl_submit_applications"] = "*"
	}
	c := startWith(t, subject(), all, files)
	c.startNodes(subject(), 2)
	c.runCases(t, "CapacityCases")
}

func TestFair(t *testing.T) {
	c := startWith(t, subject(), keys{
		"yarn.resourcemanager.scheduler.class": fairScheduler, "yarn.scheduler.increment-allocation-mb": "500",
		"hadoop.user.group.static.mapping.overrides": "bob=staff;alice=other;j.doe=other;solo=other",
	}, map[string]string{"fair-scheduler.xml": `<allocations>
		<queue name="capped"><maxResources>2000 mb, 8 vcores</maxResources><maxAMShare>-1</maxAMShare></queue>
		<queue name="single"><maxRunningApps>1</maxRunningApps></queue>
		<queue name="masters"><maxAMShare>0.1</maxAMShare></queue>
		<queue name="staff" type="parent"/>
		<queue name="etl"/>
		<user name="solo"><maxRunningApps>1</maxRunningApps></user>
		<queuePlacementPolicy>
			<rule name="specified" create="false"/>
			<rule name="nestedUserQueue"><rule name="primaryGroup" create="false"/></rule>
			<rule name="user"/>
		</queuePlacementPolicy>
	</allocations>`})
	c.startNodes(subject(), 1)
	c.runCases(t, "FairCases")
}

func TestRackScriptAndExcludedNodes(t *testing.T) {
	dir := t.TempDir()
	script, excluded := write(t, filepath.Join(dir, "racks.sh"), "#!/bin/sh\nfor host; do echo /rack-of-$host; done\n"), write(t, filepath.Join(dir, "excluded"), "")
	must(t, os.Chmod(script, 0o755))
	c := startSubject(t, 2, keys{"net.topology.script.file.name": script, "yarn.resourcemanager.nodes.exclude-path": excluded})
	write(t, excluded, "# retired\r\n127.0.0.3\r\n")
	c.yarn(t, "rmadmin", "-refreshNodes").expect(0)
	eventually(t, "the node to be retired", func() bool {
		return strings.Contains(c.yarn(t, "node", "-list", "-states", "DECOMMISSIONED").expect(0).stdout.String(), "127.0.0.3:")
	})
	node := regexp.MustCompile(`127\.0\.0\.2:\d+`).FindString(c.yarn(t, "node", "-list").expect(0).stdout.String())
	contains(t, c.yarn(t, "node", "-status", node).expect(0).stdout.String(), "Rack : /rack-of-127.0.0.2")
}

func TestGroupsComeFromTheSystem(t *testing.T) {
	me, err := user.Current()
	must(t, err)
	group, err := user.LookupGroupId(me.Gid)
	must(t, err)
	c := startSubject(t, 1, keys{"hadoop.user.group.static.mapping.overrides": "ann=ops,devs"})
	contains(t, c.yarn(t, "rmadmin", "-getGroups", me.Username, "ann").expect(0).stdout.String(), me.Username+" : "+group.Name, "ann : ops devs")
}
