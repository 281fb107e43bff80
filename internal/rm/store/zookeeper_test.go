package store

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/spindle-yarn/spindle/internal/rm/store/zktest"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/internal/zookeeper"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	hadoopRoot = "/rmstore/ZKRMStateRoot"
	appRoot    = hadoopRoot + "/RMAppRoot"
	tokenRoot  = hadoopRoot + "/RMDTSecretManagerRoot/RMDelegationTokensRoot"
)

func zooKeeperConfig() ZooKeeperConfig {
	open := zookeeper.Config{ACL: zk.WorldACL(zk.PermAll)}
	return ZooKeeperConfig{Config: open, StorePath: "/rmstore", MaxRecord: 1 << 20, Fences: true}
}

func loadedStore(t *testing.T, conn zookeeper.Conn, config ZooKeeperConfig) *ZooKeeper {
	t.Helper()
	store := NewSession(config, conn).Store()
	mustLoad(t, store)
	return store
}

func encoded(t *testing.T, record rmstate.Record) []byte {
	t.Helper()
	data, err := record.Encode()
	must(t, err)
	return data
}

func TestTheLayoutIsHadoops(t *testing.T) {
	server := zktest.NewServer()
	store := loadedStore(t, server.Connect(), zooKeeperConfig())
	must(t, store.Write(sample()))
	must(t, store.Write(puts(delegationKey(2), delegationToken(5), rmstate.DelegationSequence(5))))

	wantEqual(t, "the znodes", server.Paths("/rmstore"), strings.Fields(`
		SpindleStateRoot
		SpindleStateRoot/labels
		SpindleStateRoot/nodes
		ZKRMStateRoot
		ZKRMStateRoot/AMRMTokenSecretManagerRoot
		ZKRMStateRoot/EpochNode
		ZKRMStateRoot/RMAppRoot
		ZKRMStateRoot/RMAppRoot/application_7_0001
		ZKRMStateRoot/RMAppRoot/application_7_0001/appattempt_7_0001_000002
		ZKRMStateRoot/RMAppRoot/application_7_0002
		ZKRMStateRoot/RMAppRoot/application_7_0002/appattempt_7_0002_000001
		ZKRMStateRoot/RMDTSecretManagerRoot
		ZKRMStateRoot/RMDTSecretManagerRoot/RMDTMasterKeysRoot
		ZKRMStateRoot/RMDTSecretManagerRoot/RMDTMasterKeysRoot/DelegationKey_2
		ZKRMStateRoot/RMDTSecretManagerRoot/RMDTSequentialNumber
		ZKRMStateRoot/RMDTSecretManagerRoot/RMDelegationTokensRoot
		ZKRMStateRoot/RMDTSecretManagerRoot/RMDelegationTokensRoot/RMDelegationToken_5
		ZKRMStateRoot/RMVersionNode`))
	wantEqual(t, "Hadoop's version", server.Data(hadoopRoot+"/RMVersionNode"), []byte{0x08, 1, 0x10, 5})
	wantEqual(t, "Spindle's version", server.Data("/rmstore/SpindleStateRoot"), []byte{0x08, 1, 0x10, 1})
	wantEqual(t, "the next epoch", server.Data(hadoopRoot+"/EpochNode"), []byte{0x08, 1})
}

func TestAnApplicationStaysWhereItsSplitIndexPutIt(t *testing.T) {
	server := zktest.NewServer()
	config := zooKeeperConfig()
	config.SplitIndex = 2
	must(t, loadedStore(t, server.Connect(), config).Write(puts(app(1, 0), app(2, 0), app(101, 0))))

	config.SplitIndex = 0
	store := loadedStore(t, server.Connect(), config)
	must(t, store.Write(puts(attempt(1, 1, 0), app(3, 0))))
	must(t, store.Write([]rmstate.Change{rmstate.Delete(app(2, 0)), rmstate.Delete(app(101, 0))}))

	wantEqual(t, "the znodes", server.Paths(appRoot), strings.Fields(`
		HIERARCHIES
		HIERARCHIES/2
		HIERARCHIES/2/application_7_00
		HIERARCHIES/2/application_7_00/01
		HIERARCHIES/2/application_7_00/01/appattempt_7_0001_000001
		application_7_0003`))
}

func TestAStoreOfHadoopsIsTakenOver(t *testing.T) {
	server := zktest.NewServer()
	server.Put(hadoopRoot+"/RMVersionNode", rmstate.Version{Major: 1, Minor: 6}.Encode())
	server.Put(hadoopRoot+"/EpochNode", rmstate.EncodeEpoch(41))
	server.Put(hadoopRoot+"/AMRMTokenSecretManagerRoot", nil)
	server.Put(hadoopRoot+"/ReservationSystemRoot/plan", []byte("unknown here"))
	server.Put(hadoopRoot+"/RM_ZK_FENCING_LOCK", nil)
	server.Put(appRoot+"/HIERARCHIES/1", nil)
	server.Put(appRoot+"/application_7_0001", encoded(t, app(1, 0)))
	server.Put(appRoot+"/application_7_0001/appattempt_7_0001_000001", encoded(t, attempt(1, 1, yarn.AttemptFailed)))
	server.Put(appRoot+"/application_7_0001/appattempt_7_0001_000002", encoded(t, attempt(1, 2, 0)))
	server.Put(appRoot+"/application_7_0001/unknown", []byte("\xff"))
	// With a split index, Hadoop pads a token's number.
	paddedToken := tokenRoot + "/2/RMDelegationToken_00/05"
	server.Put(paddedToken, encoded(t, delegationToken(5)))

	store := NewSession(zooKeeperConfig(), server.Connect()).Store()
	state := mustLoad(t, store)
	counts := []int{int(state.Epoch), len(state.Apps), len(state.Attempts), len(state.Delegations)}
	wantEqual(t, "the epoch, applications, attempts and tokens", counts, []int{41, 1, 2, 1})
	wantEqual(t, "the keys", state.Keys, nil)

	renewed := delegationToken(5)
	renewed.Expires = renewed.Expires.AddDate(0, 0, 1)
	must(t, store.Write(puts(renewed, &rmstate.AMRMTokenKeys{})))
	wantEqual(t, "the renewed token", server.Data(paddedToken), encoded(t, renewed))

	must(t, store.Write([]rmstate.Change{rmstate.Delete(app(1, 0)), rmstate.Delete(renewed)}))
	wantEqual(t, "the applications", server.Paths(appRoot), []string{"HIERARCHIES", "HIERARCHIES/1"})
	wantEqual(t, "the deleted token", server.Data(paddedToken), nil)
	wantEqual(t, "what is unknown", string(server.Data(hadoopRoot+"/ReservationSystemRoot/plan")), "unknown here")
	wantEqual(t, "the version", server.Data(hadoopRoot+"/RMVersionNode"), rmstate.Version{Major: 1, Minor: 6}.Encode())
}

func TestADamagedOrNewerStoreIsUnusable(t *testing.T) {
	newer := rmstate.Version{Major: 2}.Encode()
	for _, test := range []struct {
		znode string
		data  []byte
		want  string
	}{
		{hadoopRoot + "/RMVersionNode", newer, "version 2.0"},
		{"/rmstore/SpindleStateRoot", newer, "version 2.0"},
		{hadoopRoot + "/RMVersionNode", nil, "it holds no version"},
		{hadoopRoot + "/EpochNode", []byte("\xff"), "damaged (/rmstore/ZKRMStateRoot/EpochNode"},
		{appRoot + "/application_7_0001", nil, "it has no submission"},
		{appRoot + "/application_7_0001", encoded(t, app(2, 0)), "it holds application_7_0002"},
	} {
		server := zktest.NewServer()
		server.Put(test.znode, test.data)
		_, err := NewSession(zooKeeperConfig(), server.Connect()).Store().Load()
		wantError(t, err, test.want)
		wantEqual(t, "unusable with "+test.want, errors.Is(err, ErrUnusable), true)
	}
}

func TestANewLeaderFencesTheOld(t *testing.T) {
	server := zktest.NewServer()
	old := loadedStore(t, server.Connect(), zooKeeperConfig())
	must(t, old.session.Confirm())
	successor := loadedStore(t, server.Connect(), zooKeeperConfig())

	wantError(t, old.Write(puts(app(1, 0))), "another resource manager has taken the store")
	wantError(t, old.session.Confirm(), "another resource manager has taken the store")
	must(t, successor.Write(puts(app(2, 0))))
	wantEqual(t, "the applications", server.Paths(appRoot), []string{"application_7_0002"})
}

func TestAConfiguredRootACLFencesByTheConfiguredCredentials(t *testing.T) {
	server := zktest.NewServer()
	configOf := func(id string) ZooKeeperConfig {
		config := zooKeeperConfig()
		config.Auth = []zookeeper.Auth{{Scheme: "digest", Credentials: id + ":secret"}}
		config.RootACL = slices.Concat(
			zk.WorldACL(zk.PermRead|zk.PermWrite|zk.PermAdmin),
			zk.DigestACL(zk.PermCreate|zk.PermDelete, id, "secret"),
		)
		return config
	}
	first := loadedStore(t, server.Connect(), configOf("rm1"))
	must(t, first.Write(puts(app(1, 0))))
	loadedStore(t, server.Connect(), configOf("rm2"))
	wantError(t, first.Write(puts(app(2, 0))), "another resource manager has taken the store")
}

func TestAWriteWhoseReplyWasLostIsRepeated(t *testing.T) {
	conn := zktest.NewServer().Connect()
	store := loadedStore(t, conn, zooKeeperConfig())

	conn.LoseNextReply()
	wantEqual(t, "a lost reply is an outage", IsOutage(store.Write(sample())), true)
	conn.Disconnect()
	wantEqual(t, "no server is an outage", IsOutage(store.Write(sample())), true)
	conn.Reconnect()
	must(t, store.Write(sample()))
	wantEqual(t, "the state", describe(mustLoad(t, store)), sampleState)
}

func TestALargeWriteIsSplitButALargeRecordIsRefused(t *testing.T) {
	sized := func(number int32, size int) *rmstate.App {
		large := app(number, 0)
		large.Spec.Master.Command = []string{strings.Repeat("x", size)}
		return large
	}
	store := loadedStore(t, zktest.NewServer().Connect(), zooKeeperConfig())
	must(t, store.Write(puts(sized(1, 400<<10), sized(2, 400<<10), sized(3, 400<<10))))
	wantError(t, store.Write(puts(sized(4, 1<<20))), "is over the limit of 1048576")
	wantEqual(t, "the applications", len(mustLoad(t, store).Apps), 3)
}

func TestEveryRecordOfManyBatchesIsLoadedOnce(t *testing.T) {
	var records []rmstate.Record
	var want rmstate.State
	for number := range int32(3*recordsPerRead + 1) {
		records = append(records, app(number+1, 0))
		// An application has no attempt, the likely one, another one, or several.
		for _, attemptNumber := range [][]int32{{}, {1}, {2}, {1, 2, 3}}[number%4] {
			records = append(records, attempt(number+1, attemptNumber, yarn.AttemptFinished))
		}
	}
	for _, record := range records {
		record.AddTo(&want)
	}
	store := loadedStore(t, zktest.NewServer().Connect(), zooKeeperConfig())
	must(t, store.Write(puts(records...)))
	got := mustLoad(t, store)
	wantEqual(t, "the applications", len(got.Apps), len(want.Apps))
	got.Apps, want.Apps, want.Epoch = nil, nil, 1
	wantEqual(t, "the attempts", describe(got), describe(want))
}
