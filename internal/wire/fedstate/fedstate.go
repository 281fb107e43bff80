// Package fedstate has the records of a federation's store, in Hadoop's encoding.
package fedstate

import (
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/pb"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/yarn"
)

// State is a member's. It stands for SubClusterState.
type State int32

// The states. Only a member that is Running gets work.
const (
	New State = iota + 1
	Running
	Unhealthy
	Decommissioning
	Lost
	Unregistered
	Decommissioned
)

// String returns Hadoop's name, such as SC_RUNNING.
func (s State) String() string { return pb.SubClusterState(s).String() }

// Member is a cluster of the federation. It stands for SubClusterInfo.
type Member struct {
	ID string
	// These are the ports of its active ResourceManager, as host:port.
	Scheduler, Client, Admin, Web string

	State              State
	Started, Heartbeat time.Time
	// Capability is what /ws/v1/cluster/metrics gave at the last heartbeat. It is empty before the first.
	Capability string
}

// Encode returns Hadoop's SubClusterInfoProto.
func (m Member) Encode() []byte {
	return marshal(&pb.SubClusterInfo{
		SubClusterId:           &pb.SubClusterId{Id: &m.ID},
		AMRMServiceAddress:     &m.Scheduler,
		ClientRMServiceAddress: &m.Client,
		RMAdminServiceAddress:  &m.Admin,
		RMWebServiceAddress:    &m.Web,
		LastHeartBeat:          record.EncodeTime(m.Heartbeat),
		State:                  pb.SubClusterState(m.State).Enum(),
		LastStartTime:          record.EncodeTime(m.Started),
		Capability:             &m.Capability,
	})
}

// DecodeMember reads what [Member.Encode] wrote.
func DecodeMember(data []byte) (Member, error) {
	x := &pb.SubClusterInfo{}
	err := proto.Unmarshal(data, x)
	return Member{
		ID:         x.GetSubClusterId().GetId(),
		Scheduler:  x.GetAMRMServiceAddress(),
		Client:     x.GetClientRMServiceAddress(),
		Admin:      x.GetRMAdminServiceAddress(),
		Web:        x.GetRMWebServiceAddress(),
		State:      State(x.GetState()),
		Started:    record.DecodeTime(x.GetLastStartTime()),
		Heartbeat:  record.DecodeTime(x.GetLastHeartBeat()),
		Capability: x.GetCapability(),
	}, requireCluster(x.GetSubClusterId(), err)
}

// Home says which cluster an application was submitted to. It stands for ApplicationHomeSubCluster.
type Home struct {
	App     yarn.AppID
	Cluster string
	Created time.Time
	// Submission may be nil. AMRMProxy makes the application's masters in other clusters after it.
	Submission *yarn.Submission
	// Why says why a router of Spindle's has chosen the cluster.
	Why string
}

// Encode returns Hadoop's ApplicationHomeSubClusterProto. Every node reads the store, so of the master's launch
// context only the access lists are kept, and no token, environment or command.
func (h Home) Encode() []byte {
	x := &pb.ApplicationHomeSubCluster{
		ApplicationId:  pb.FromAppID(h.App),
		HomeSubCluster: &pb.SubClusterId{Id: &h.Cluster},
		CreateTime:     record.EncodeTime(h.Created),
		SpindleWhy:     pb.UnlessEmpty(h.Why),
	}
	if h.Submission != nil {
		x.AppSubmitContext = clientrm.EncodeSubmission(h.App, *h.Submission)
		acls := x.AppSubmitContext.GetAmContainerSpec().GetApplication_ACLs()
		x.AppSubmitContext.AmContainerSpec = &pb.ContainerLaunchContext{Application_ACLs: acls}
	}
	return marshal(x)
}

// DecodeHome reads what [Home.Encode] wrote.
func DecodeHome(data []byte) (Home, error) {
	x := &pb.ApplicationHomeSubCluster{}
	err := proto.Unmarshal(data, x)
	home := Home{
		App:     x.GetApplicationId().Yarn(),
		Cluster: x.GetHomeSubCluster().GetId(),
		Created: record.DecodeTime(x.GetCreateTime()),
		Why:     x.GetSpindleWhy(),
	}
	if x.GetAppSubmitContext() != nil {
		_, submission := clientrm.DecodeSubmission(x.GetAppSubmitContext())
		home.Submission = &submission
	}
	return home, requireCluster(x.GetHomeSubCluster(), err)
}

// EncodeClusterID returns Hadoop's SubClusterIdProto, which is all that is stored of a reservation's home.
func EncodeClusterID(id string) []byte { return marshal(&pb.SubClusterId{Id: &id}) }

// DecodeClusterID reads what EncodeClusterID wrote.
func DecodeClusterID(data []byte) (string, error) {
	x := &pb.SubClusterId{}
	err := proto.Unmarshal(data, x)
	return x.GetId(), requireCluster(x, err)
}

func requireCluster(id *pb.SubClusterId, err error) error {
	if err == nil && id.GetId() == "" {
		return errors.New("it names no cluster")
	}
	return err
}

// Policy is a queue's policy as it is stored. It stands for SubClusterPolicyConfiguration.
type Policy struct {
	Queue string
	// Type is the name of the policy manager's class, and Params are its weights in JSON.
	Type   string
	Params []byte
}

// Encode returns Hadoop's SubClusterPolicyConfigurationProto.
func (p Policy) Encode() []byte {
	params := append([]byte{}, p.Params...)
	return marshal(&pb.SubClusterPolicyConfiguration{Queue: &p.Queue, Type: &p.Type, Params: params})
}

// DecodePolicy reads what [Policy.Encode] wrote.
func DecodePolicy(data []byte) (Policy, error) {
	x := &pb.SubClusterPolicyConfiguration{}
	err := proto.Unmarshal(data, x)
	return Policy{Queue: x.GetQueue(), Type: x.GetType(), Params: x.GetParams()}, err
}

func marshal(message proto.Message) []byte {
	// With AllowPartial, a proto2 message always encodes.
	data, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(message)
	return data
}
