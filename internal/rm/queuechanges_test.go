package rm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/internal/rm/queueconf"
	"github.com/spindle-yarn/spindle/internal/rm/store/zktest"
	"github.com/spindle-yarn/spindle/internal/wire/admin"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/schedconf"
	"github.com/spindle-yarn/spindle/yarn"
)

const queueStoreIs = "yarn.scheduler.configuration.store.class="

func (r *testRM) queues() QueueConf { return Portal{daemon: r.daemon}.QueueConf() }

func queueWith(path string, pairs ...string) []schedconf.QueueUpdate {
	params := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		params[key] = value
	}
	return []schedconf.QueueUpdate{{Path: path, Params: params}}
}

func (r *testRM) changeQueues(caller acl.Caller, update schedconf.Update) error {
	return errorOf(r.queues().Change(caller, schedconf.Request{Action: schedconf.Change, Update: update}))
}

func (r *testRM) addQueueML() error {
	return r.changeQueues(operator, schedconf.Update{
		Add: queueWith("root.ml", "capacity=40"), Update: queueWith("root.default", "capacity=60"),
	})
}

func (r *testRM) wantQueues(version int64, hasML bool) {
	r.t.Helper()
	snapshot, err := r.queues().Settings(operator, 0)
	must(r.t, err)
	wantEqual(r.t, "the version", snapshot.Version, version)
	_, found := r.active().surveyQueue(clientrm.QueueQuery{Name: "root.ml"})
	wantEqual(r.t, "root.ml is there", found, hasML)
}

func TestAChangeOfQueuesOutlastsAFailover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		zooKeeper := zktest.NewServer()
		a := startOfPair(t, zooKeeper, "a", queueStoreIs+"zk")
		b := startOfPair(t, zooKeeper, "b", queueStoreIs+"zk")
		wantError(t, b.addQueueML(), "not active")
		must(t, a.addQueueML())
		job := etlJob()
		job.Queue = "ml"
		id := a.submit(job)
		must(t, a.stop())
		synctest.Wait()

		b.wantQueues(2, true)
		wantEqual(t, "the application's queue", b.report(ann, id).Queue, "root.ml")
		copied, _, err := zooKeeper.Connect().Get("/confstore/CONF_VERSION")
		must(t, err)
		wantEqual(t, "the version in Hadoop's store", string(copied), "2")
		_, err = b.admin().Refresh(b.ctx, operator, admin.RefreshRequest{Part: admin.RefreshQueues})
		wantError(t, err, "Scheduler configuration is mutable")

		back := schedconf.Request{Action: schedconf.Rollback, To: 1}
		wantError(t, errorOf(b.queues().Change(operator, back)), "root.ml cannot be deleted while it is RUNNING")
		child := schedconf.Request{Action: schedconf.Change, DryRun: true}
		child.Update.Add = queueWith("root.ml.x", "capacity=100")
		wantError(t, errorOf(b.queues().Change(operator, child)), "while it has applications")
		must(t, b.web().Kill(ann, id, ""))
		must(t, errorOf(b.queues().Change(operator, back)))
		b.wantQueues(3, false)
	})
}

func TestAChangeOfQueuesWaitsForItsWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := newFakeStore(t)
		r := newTestRM(t, nil, nil, queueStoreIs+"leveldb").startOn(records)
		release := records.hold()
		outcome := inBackground(r.addQueueML)
		wantEqual(t, "replies before the write", len(outcome), 0)
		release()
		must(t, <-outcome)
		r.wantQueues(2, true)
	})
}

func TestAChangeOfQueuesThatCannotBeStoredIsTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := newFakeStore(t)
		r := newTestRM(t, nil, nil, queueStoreIs+"leveldb").startOn(records)
		records.failWith(errors.New("the disk is full"))
		wantError(t, r.addQueueML(), "has been taken back, since it could not be stored: the disk is full")
		wantError(t, r.addQueueML(), "refused, since it could not be stored")
		r.wantQueues(3, false)

		records.failWith(nil)
		elapse(time.Minute)
		must(t, r.stop())
		restarted := newTestRM(t, nil, nil, queueStoreIs+"leveldb").startOn(records)
		restarted.wantQueues(3, false)
		must(t, restarted.addQueueML())
	})
}

func TestTheAdministratorOfAQueueChangesOnlyThatOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const prefix = queueconf.CapacityPrefix + "root."
		files := conftest.Files{conf.CapacityFile: conftest.Site(
			prefix+"queues=a,ab", prefix+"a.capacity=50", prefix+"ab.capacity=50",
			prefix+"acl_administer_queue=nobody", prefix+"a.acl_administer_queue=x staff")}
		keys := []string{queueStoreIs + "memory", "yarn.admin.acl=yarn", "yarn.acl.enable=true"}
		own := schedconf.Update{Add: queueWith("root.a.x", "capacity=100")}
		wantError(t, newTestRM(t, nil, files, keys...).start().changeQueues(ann, own), "doesn't have permission")

		const policy = "yarn.scheduler.configuration.mutation.acl-policy.class=QueueAdminConfigurationMutationACLPolicy"
		r := newTestRM(t, nil, files, append(keys, policy)...).start()
		wantError(t, r.changeQueues(bob, own), "not admin of all modified queues: not of root.a.x")
		for want, update := range map[string]schedconf.Update{
			"not of root.ab":  {Update: queueWith("root.ab", "state=STOPPED")},
			"not of root.new": {Add: queueWith("root.new", "capacity=0")},
			"global settings": {Global: map[string]string{"k": "v"}},
			"${...}":          {Update: queueWith("root.a", "capacity=${env.SECRET}")},
		} {
			wantError(t, r.changeQueues(ann, update), want)
		}
		wantError(t, errorOf(r.queues().History(ann, 1)), "doesn't have permission")
		must(t, r.changeQueues(ann, own))
		history, err := r.queues().History(operator, 9)
		must(t, err)
		wantEqual(t, "the last author", []any{history.Version, history.Revisions[0].User}, []any{int64(2), "ann"})
	})
}

func TestHadoopsStoreOfQueuesIsNeverPassedOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		keys := []string{
			queueStoreIs + "fs", "hadoop.tmp.dir=" + dir, "yarn.scheduler.configuration.fs.path=file://" + dir,
		}
		spoilt := filepath.Join(dir, conf.CapacityFile+".9")
		must(t, os.WriteFile(spoilt, []byte("<configuration"), 0o600))
		wantError(t, newTestRM(t, nil, nil, keys...).start().stop(), "-format-conf-store")

		// Once Spindle has queues of its own, that store cannot keep it from a change. The copy is made up for.
		must(t, os.Remove(spoilt))
		r := newTestRM(t, nil, nil, keys...).start()
		must(t, os.WriteFile(spoilt+"99999999999999", []byte("<configuration"), 0o600))
		must(t, r.addQueueML())
		wantEqual(t, "the metric of the copy", r.queues().Counts().Uncopied.Load(), 1)
		must(t, os.Remove(spoilt+"99999999999999"))
		elapse(copyInterval)
		wantEqual(t, "the metric of the copy", r.queues().Counts().Uncopied.Load(), 0)
		must(t, r.stop())

		newTestRM(t, nil, nil, append(keys, "~recovery.enabled=false")...).start().wantQueues(2, true)
	})
}

// startWithReservableML gives root.ml 3276 MB of one node.
func startWithReservableML(t *testing.T) *testRM {
	const enabled = "yarn.resourcemanager.reservation-system.enable=true"
	r := newTestRM(t, nil, nil, queueStoreIs+"memory", enabled).start()
	r.addNode("n1")
	must(t, r.changeQueues(operator, schedconf.Update{
		Add: queueWith("root.ml", "capacity=40", "reservable=true"), Update: queueWith("root.default", "capacity=60"),
	}))
	return r
}

// reserveInML reserves 2 GiB for ten minutes from now. A period of 0 does not repeat.
func (r *testRM) reserveInML(number int64, period time.Duration) (yarn.ReservationID, error) {
	const length = 10 * time.Minute
	request := clientrm.SubmitReservationRequest{ID: yarn.ReservationID{Cluster: 1, Number: number}, Queue: "ml"}
	request.Definition = clientrm.ReservationDefinition{
		Arrival: time.Now().UnixMilli(), Deadline: time.Now().Add(length).UnixMilli(),
		Recurrence: fmt.Sprint(period.Milliseconds()), Interpreter: clientrm.AllStages,
		Stages: []clientrm.Stage{{Size: gigabytes(1), Containers: 2, Gang: 2, Duration: length.Milliseconds()}},
	}
	return request.ID, errorOf(r.clients().SubmitReservation(r.ctx, ann, request))
}

func TestAChangeOfQueuesSaysWhatItDoesToReservations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startWithReservableML(t)
		id, err := r.reserveInML(1, 0)
		must(t, err)
		job := etlJob()
		job.Queue, job.Reservation = "ml", id
		r.submit(job)
		resize := func(percent int, isDryRun bool) string {
			request := schedconf.Request{Action: schedconf.Change, DryRun: isDryRun}
			request.Update.Update = append(queueWith("root.ml", fmt.Sprint("capacity=", percent)),
				queueWith("root.default", fmt.Sprint("capacity=", 100-percent))...)
			outcome, err := r.queues().Change(operator, request)
			must(t, err)
			if isDryRun {
				wantText(t, strings.Join(outcome.Impact.Lines(), "\n"), "root.ml: the guarantee goes from 3276 MB to")
			}
			return strings.Join(outcome.Warnings, "\n")
		}
		wantEqual(t, "the warnings while it fits", resize(25, true), "")
		wantText(t, resize(10, true), "the reservations of root.ml hold 2 GiB at")
		wantText(t, resize(10, false), "the queue has only 819 MiB, so some will be moved or dropped")
		wantEqual(t, "the warnings once it fits again", resize(40, false), "")

		plain := schedconf.Update{Update: queueWith("root.ml", "reservable=false")}
		wantError(t, r.changeQueues(operator, plain), "must stay reservable while it has 1 reservation")
	})
}

func TestTheMaximumPeriodChangesAtOnceAndLosesNoReservation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startWithReservableML(t)
		setMaxPeriod := func(period time.Duration) error {
			const key = "yarn.resourcemanager.reservation-system.max-periodicity"
			settings := map[string]string{key: fmt.Sprint(period.Milliseconds())}
			return r.changeQueues(operator, schedconf.Update{Global: settings})
		}
		const day = 24 * time.Hour
		wantError(t, errorOf(r.reserveInML(1, 2*day)), "must be divisible")
		must(t, setMaxPeriod(2*day))
		must(t, errorOf(r.reserveInML(1, 2*day)))
		wantError(t, setMaxPeriod(day), "reservation_1_0001 could not be kept")
		must(t, setMaxPeriod(4*day))
		wantError(t, errorOf(r.reserveInML(2, 0)), "has no room for it")
	})
}
