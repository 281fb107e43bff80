//go:build peers

package peers

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/spindle-yarn/spindle/internal/replay"
	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
)

func TestReplayReadsHadoopsLogAndNodes(t *testing.T) {
	peer.Slow(t)
	const name = "a,b=c\\d\nnext line"
	c := peer.StartCluster(t, nil, peer.Hadoop(), peer.Hadoop())
	job := c.StartScript("echo $CONTAINER_ID; sleep 10", "--name", name, "-n", "4", "--memory", "1g").Expect(0)
	ended := c.AwaitEndOf(job.Stdout())
	c.ResourceManager.Await("totalAllocatedContainers=", 1)
	log := TempFile(t, "resourcemanager.log", c.ResourceManager.Output())

	var report replay.Report
	out := c.Spindle("replay", "--json", "--nodes", "1:2g:8", "--summaries", log).Expect(0).Stdout()
	Must(t, json.Unmarshal([]byte(out), &report))
	Equal(t, fmt.Sprint(report.Jobs, report.Present.Capacity, report.Present.Unfinished), "1 {8192 8} 0")
	Equal(t, report.Losses[0].Name, name)
	ran := ended.Finished.Sub(ended.Launched).Seconds()
	if replayed := report.Total.Present.MeanDuration; math.Abs(replayed-ran) > 1 {
		t.Errorf("the job ran for %v s, and for %v s in the replay", ran, replayed)
	}
	waited := ended.Launched.Sub(ended.Submitted).Seconds()
	if recorded := report.Total.Recorded.MeanWait; math.Abs(recorded-waited) > 1 {
		t.Errorf("the job waited for %v s, and for %v s by its summary", waited, recorded)
	}
	Equal(t, report.Containers >= 5, true)
	Lacks(t, fmt.Sprint(report.Remarks), "Left out", "launchTime")
	Contains(t, c.Spindle("replay").Expect(1).Stderr(), "it is Hadoop's", "--summaries")
}
