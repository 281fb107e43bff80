package test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

// capacity turns blank-separated key=value pairs into keys of the Capacity scheduler, and adds other keys.
func capacity(pairs string, others keys) keys {
	all := keys{}
	for _, pair := range strings.Fields(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		all["yarn.scheduler.capacity."+key] = value
	}
	maps.Copy(all, others)
	return all
}

func check(t *testing.T, code int, args ...string) string {
	t.Helper()
	return start(t, nil, append([]string{spindle, "check"}, args...)...).expect(code).stdout.String()
}

func TestCheck(t *testing.T) {
	good := newCluster(t, capacity("root.queues=default,etl root.default.capacity=75 root.etl.capacity=25 root.etl.maximum-capacity=40",
		keys{"yarn.nodemanager.vmeme-check-enabled": "false"}))
	out := check(t, 0, good.confDir)
	contains(t, strings.Join(strings.Fields(out), " "), "root.etl 25% 40%", "did you mean yarn.nodemanager.vmem-check-enabled?", "No errors")

	bad := newCluster(t, capacity("root.queues=default,etl root.etl.capacity=10", keys{"yarn.nodemanager.resource.cpu-vcores": "many"}))
	contains(t, check(t, 1, bad.confDir), "capacity-scheduler.xml:", "110%", "yarn-site.xml:", `"many"`)
	contains(t, check(t, 1, filepath.Join(bad.dir, "absent")), "absent")
}

func TestCheckAgainstACluster(t *testing.T) {
	c := startCluster(t, ours, 1, nil)
	id := appIn(t, c.startSleeper().stdout.String()).String()
	contains(t, check(t, 0, "--against-cluster", c.confDir), "(8192 MB)", "0 of 1 live application would")

	next := filepath.Join(c.dir, "next")
	maps.Copy(c.keys, capacity("root.queues=default,etl root.default.capacity=5 root.default.maximum-capacity=5 root.etl.capacity=95", nil))
	c.writeConf(next, c.keys)
	contains(t, check(t, 0, "--against-cluster", next), id, "the maximum goes from 8192 MB to 409 MB", "over the maximum")

	maps.Copy(c.keys, capacity("root.queues=etl root.etl.capacity=100", nil))
	c.writeConf(next, c.keys)
	contains(t, check(t, 1, "--against-cluster", next), "root.default would be deleted")
}

func TestWhyNamesWhatItCannotFind(t *testing.T) {
	c := startCluster(t, ours, 0, nil)
	contains(t, start(t, c.env(), spindle, "why", "application_1_0001").expect(1).stderr.String(), "application_1_0001", "doesn't exist")
	contains(t, start(t, c.env(), spindle, "why", "job_1").expect(2).stderr.String(), "job_1")
}
