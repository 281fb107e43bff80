package wire

import (
	"context"
	"net"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/internal/wire/pb"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/yarn"
)

const containerProtocol = "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB"

// ContainerService is what a node manager does for application masters.
type ContainerService interface {
	NodePassword(ctx context.Context, identifier []byte) ([]byte, error)
	Start(msg.NodeAccess, []msg.Start) ([]msg.Outcome, error)
	Stop(msg.NodeAccess, yarn.ContainerID) error
	Status(msg.NodeAccess, yarn.ContainerID) (msg.NodeContainer, error)
}

// NewContainerServer serves ContainerManagementProtocol, to holders of a token for the node.
func NewContainerServer(service ContainerService, options ServerOptions) *hrpc.Server {
	b := containerBinding{service}
	server := newServer(options, containerProtocol, hrpc.Protocol{
		"startContainers":      method(withToken(token.ParseNode, b.start)),
		"stopContainers":       method(withToken(token.ParseNode, b.stop)),
		"getContainerStatuses": method(withToken(token.ParseNode, b.statuses)),
	})
	server.Password = passwords(service.NodePassword)
	return server
}

type containerBinding struct{ service ContainerService }

func (b containerBinding) start(access msg.NodeAccess, x *pb.StartContainersRequest) (proto.Message, error) {
	outcomes, err := b.service.Start(access, each(x.GetStartContainerRequest(), func(x *pb.StartContainerRequest) msg.Start {
		launch := x.GetContainerLaunchContext()
		return msg.Start{Token: x.GetContainerToken().Yarn(), Spec: decodeSpec(launch), Retries: decodeRetries(launch)}
	}))
	response := &pb.StartContainersResponse{}
	response.SucceededRequests, response.FailedRequests = encodeOutcomes(outcomes)
	return response, err
}

func (b containerBinding) stop(access msg.NodeAccess, x *pb.StopContainersRequest) (proto.Message, error) {
	response := &pb.StopContainersResponse{}
	response.SucceededRequests, response.FailedRequests = encodeOutcomes(each(x.GetContainerId(), func(id *pb.ContainerId) msg.Outcome {
		return msg.Outcome{ID: id.Yarn(), Err: b.service.Stop(access, id.Yarn())}
	}))
	return response, nil
}

func (b containerBinding) statuses(access msg.NodeAccess, x *pb.GetContainerStatusesRequest) (proto.Message, error) {
	response := &pb.GetContainerStatusesResponse{}
	for _, id := range x.GetContainerId() {
		if status, err := b.service.Status(access, id.Yarn()); err != nil {
			response.FailedRequests = append(response.FailedRequests, encodeFailure(id.Yarn(), err))
		} else {
			response.Status = append(response.Status, encodeNodeContainer(status))
		}
	}
	return response, nil
}

func encodeOutcomes(outcomes []msg.Outcome) (succeeded []*pb.ContainerId, failed []*pb.ContainerExceptionMap) {
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			failed = append(failed, encodeFailure(outcome.ID, outcome.Err))
		} else {
			succeeded = append(succeeded, pb.FromContainerID(outcome.ID))
		}
	}
	return succeeded, failed
}

func encodeFailure(id yarn.ContainerID, err error) *pb.ContainerExceptionMap {
	e := toException(err)
	return &pb.ContainerExceptionMap{
		ContainerId: pb.FromContainerID(id),
		Exception:   &pb.SerializedException{ClassName: &e.Class, Message: &e.Message, Trace: new(e.Class + ": " + e.Message)},
	}
}

// ContainerStub calls ContainerManagementProtocol.
type ContainerStub struct{ stub }

// DialNode does not connect yet.
func DialNode(node yarn.NodeID, nodeToken yarn.Token, timing hrpc.Timing) ContainerStub {
	addr := net.JoinHostPort(node.Host, strconv.Itoa(int(node.Port)))
	return ContainerStub{stub{hrpc.NewClient(addr, containerProtocol, holderOf(nodeToken), timing)}}
}

// Start runs one container.
func (s ContainerStub) Start(ctx context.Context, containerToken yarn.Token, spec yarn.LaunchSpec) error {
	var x pb.StartContainersResponse
	err := s.call(ctx, "startContainers", &pb.StartContainersRequest{StartContainerRequest: []*pb.StartContainerRequest{
		{ContainerToken: pb.FromToken(containerToken), ContainerLaunchContext: encodeSpec(spec)},
	}}, &x)
	if failed := x.GetFailedRequests(); err == nil && len(failed) > 0 {
		e := failed[0].GetException()
		return fromException(&hrpc.Exception{Class: e.GetClassName(), Message: e.GetMessage()})
	}
	return err
}
