package federation

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/internal/zookeeper"
)

// The folders under the store's root.
const (
	membersFolder      = "memberships"
	homesFolder        = "applications"
	policiesFolder     = "policies"
	reservationsFolder = "reservation"
	// mastersFolder is Spindle's own. It takes the place of Hadoop's registry.
	mastersFolder = "spindle_masters"
)

// maxReply is the size in bytes of the longest list of names that is read: some 400,000 applications.
const maxReply = 16 << 20

// Store is a federation's state. It stands for FederationStateStore, and is safe for concurrent use. While ZooKeeper
// is away its calls fail, each within about a session's time-out, with an error that passes [zookeeper.IsOutage].
type Store struct {
	records    Records
	splitIndex int
}

// Open does not wait for a connection.
func Open(config Config, log *slog.Logger) (*Store, error) {
	if !config.InZooKeeper {
		return cmp.Or(config.Shared, NewMemoryStore()), nil
	}
	var err error
	config.ZooKeeper, err = config.ZooKeeper.WithSecrets()
	if err != nil {
		return nil, err
	}
	conn, err := zookeeper.Dial(config.ZooKeeper, maxReply, nil, log)
	if err != nil {
		return nil, err
	}
	return NewStore(config, conn), nil
}

// NewStore returns a store that takes over a connection.
func NewStore(config Config, conn zookeeper.Conn) *Store {
	return &Store{
		records:    Records{tree: &zooKeeperTree{conn: conn, config: config}, where: config.Where()},
		splitIndex: config.SplitIndex,
	}
}

// NewMemoryStore returns a store for the daemons of one process. It outlasts its Close, so they can share it.
func NewMemoryStore() *Store {
	return &Store{records: Records{tree: newMemoryTree(), where: Config{}.Where()}}
}

// Close fails the calls in flight.
func (s *Store) Close() { s.records.tree.close() }

// Records returns the store's bytes.
func (s *Store) Records() *Records { return &s.records }

// errDamaged marks a record that cannot be decoded.
var errDamaged = errors.New("cannot be read")

func read[T any](s *Store, folder, name string, decode func([]byte) (T, error)) (value T, err error) {
	if err := CheckName(name); err != nil {
		return value, fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	data, err := s.records.Get(folder + "/" + name)
	if err != nil {
		return value, err
	}
	value, err = decode(data)
	if err != nil {
		return value, s.records.explain(folder+"/"+name, fmt.Errorf("it %w: %w", errDamaged, err))
	}
	return value, nil
}

// readAll passes over a damaged record, which must not hide all others. It is counted as a failure.
func readAll[T any](s *Store, folder string, decode func([]byte) (T, error)) ([]T, error) {
	names, err := s.records.List(folder)
	if err != nil {
		return nil, err
	}
	var values []T
	for _, name := range names {
		value, err := read(s, folder, name, decode)
		if errors.Is(err, ErrNotFound) || errors.Is(err, errDamaged) {
			continue
		}
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func (s *Store) put(folder, name string, data []byte) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return s.records.Put(folder+"/"+name, data)
}

func (s *Store) delete(folder, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return s.records.Delete(folder + "/" + name)
}

// PutMember registers a cluster, or is its heartbeat.
func (s *Store) PutMember(member fedstate.Member) error {
	return s.put(membersFolder, member.ID, member.Encode())
}

// ReplaceMember is PutMember, unless allow fails. That is shown the record to be replaced, which may be zero, and is
// asked again if another has written meanwhile.
func (s *Store) ReplaceMember(member fedstate.Member, allow func(old fedstate.Member) error) error {
	if err := CheckName(member.ID); err != nil {
		return err
	}
	return s.records.Update(membersFolder+"/"+member.ID, func(data []byte) ([]byte, error) {
		old, _ := fedstate.DecodeMember(data)
		return member.Encode(), allow(old)
	})
}

// UpdateMember changes a member's record, unless change returns false. It is called again if another has written
// meanwhile, so that marking a cluster as lost never undoes a heartbeat that it has not seen.
func (s *Store) UpdateMember(id string, change func(*fedstate.Member) bool) error {
	if err := CheckName(id); err != nil {
		return err
	}
	unchanged := errors.New("unchanged")
	err := s.records.Update(membersFolder+"/"+id, func(old []byte) ([]byte, error) {
		member, err := fedstate.DecodeMember(old)
		if err != nil {
			return nil, fmt.Errorf("the cluster %s is %w in the federation's store", id, ErrNotFound)
		}
		if !change(&member) {
			return nil, unchanged
		}
		return member.Encode(), nil
	})
	if errors.Is(err, unchanged) {
		return nil
	}
	return err
}

// Member returns a cluster, in whatever state.
func (s *Store) Member(id string) (fedstate.Member, error) {
	return read(s, membersFolder, id, fedstate.DecodeMember)
}

// Members returns all clusters, in whatever state, in the order of their ids.
func (s *Store) Members() ([]fedstate.Member, error) {
	return readAll(s, membersFolder, fedstate.DecodeMember)
}

// PutPolicy sets a queue's policy.
func (s *Store) PutPolicy(policy fedstate.Policy) error {
	return s.put(policiesFolder, policy.Queue, policy.Encode())
}

// Policy returns the policy that is stored for just that queue.
func (s *Store) Policy(queue string) (fedstate.Policy, error) {
	return read(s, policiesFolder, queue, fedstate.DecodePolicy)
}

// Policies returns all policies, in the order of their queues.
func (s *Store) Policies() ([]fedstate.Policy, error) {
	return readAll(s, policiesFolder, fedstate.DecodePolicy)
}

// DeletePolicy removes a queue's policy.
func (s *Store) DeletePolicy(queue string) error { return s.delete(policiesFolder, queue) }

// AddReservationHome gives a reservation a home unless it has one, and returns the one that it then has. The id is
// written as Hadoop does: reservation_1700000000000_0007.
func (s *Store) AddReservationHome(id, cluster string) (string, error) {
	if err := errors.Join(CheckName(id), CheckName(cluster)); err != nil {
		return "", err
	}
	data, err := s.records.Add(reservationsFolder+"/"+id, fedstate.EncodeClusterID(cluster))
	if err != nil {
		return "", err
	}
	return fedstate.DecodeClusterID(data)
}

// ReservationHome returns a reservation's cluster.
func (s *Store) ReservationHome(id string) (string, error) {
	return read(s, reservationsFolder, id, fedstate.DecodeClusterID)
}

// Reservations lists the ids of the reservations that have a home.
func (s *Store) Reservations() ([]string, error) { return s.records.List(reservationsFolder) }

// DeleteReservationHome forgets a reservation.
func (s *Store) DeleteReservationHome(id string) error { return s.delete(reservationsFolder, id) }
