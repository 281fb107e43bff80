package federation

import (
	"errors"
	"fmt"
	"path"
	"strconv"

	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/yarn"
)

// WhyDirect is the reason in the home of an application that a router has found, and has not sent there.
const WhyDirect = "it was submitted there directly"

// maxSplitIndex is the most digits of an application's id that can make a level of their own.
const maxSplitIndex = 4

// splitFolder returns the folder of the homes that were written with a split index.
func splitFolder(splitIndex int) string {
	if splitIndex == 0 {
		return homesFolder
	}
	return homesFolder + "/HIERARCHIES/" + strconv.Itoa(splitIndex)
}

// homePath is that under this daemon's split index. As with Hadoop, all daemons must have the same.
func (s *Store) homePath(app yarn.AppID) string {
	id := app.String()
	cut := len(id) - s.splitIndex
	return path.Join(splitFolder(s.splitIndex), id[:cut], id[cut:])
}

// AddHome gives an application a home unless it has one, and returns the one that it then has. So of any number of
// routers that get the same submission, all send it to the same cluster.
func (s *Store) AddHome(home fedstate.Home) (fedstate.Home, error) {
	if err := CheckName(home.Cluster); err != nil {
		return fedstate.Home{}, err
	}
	data, err := s.records.Add(s.homePath(home.App), home.Encode())
	if err != nil {
		return fedstate.Home{}, err
	}
	return fedstate.DecodeHome(data)
}

// Home returns an application's home.
func (s *Store) Home(app yarn.AppID) (fedstate.Home, error) {
	folder, name := path.Split(s.homePath(app))
	return read(s, path.Clean(folder), name, fedstate.DecodeHome)
}

// DeleteHome forgets an application, if its home is that cluster or if cluster is empty. Otherwise, and if the
// application has no home, it returns ErrNotFound.
func (s *Store) DeleteHome(app yarn.AppID, cluster string) error {
	name := s.homePath(app)
	err := s.records.Update(name, func(old []byte) ([]byte, error) {
		home, _ := fedstate.DecodeHome(old)
		if old == nil || cluster != "" && home.Cluster != cluster {
			return nil, fmt.Errorf("the home of %v is %w in the federation's store", app, ErrNotFound)
		}
		return nil, nil
	})
	if err != nil {
		return err
	}
	if s.splitIndex > 0 {
		s.records.DeleteIfEmpty(path.Dir(name))
	}
	// This is left only by a master whose node has died. Its tokens are of no use by now.
	_ = s.records.Delete(MastersPath(app))
	return nil
}

// Apps lists the applications that have a home, without reading the homes.
func (s *Store) Apps() ([]yarn.AppID, error) {
	folder := splitFolder(s.splitIndex)
	names, err := s.records.List(folder)
	if s.splitIndex > 0 {
		starts := names
		names = nil
		for _, start := range starts {
			ends, listErr := s.records.List(folder + "/" + start)
			if listErr != nil {
				return nil, listErr
			}
			for _, end := range ends {
				names = append(names, start+end)
			}
		}
	}
	var apps []yarn.AppID
	for _, name := range names {
		if app, err := yarn.ParseAppID(name); err == nil {
			apps = append(apps, app)
		}
	}
	return apps, err
}

// Homes reads every home. That is a call for each application.
func (s *Store) Homes() ([]fedstate.Home, error) {
	apps, err := s.Apps()
	var homes []fedstate.Home
	for _, app := range apps {
		home, err := s.Home(app)
		if errors.Is(err, ErrNotFound) || errors.Is(err, errDamaged) {
			continue
		}
		if err != nil {
			return nil, err
		}
		homes = append(homes, home)
	}
	return homes, err
}

// MastersPath is the record in which AMRMProxy may keep the tokens of an application's masters in other clusters.
func MastersPath(app yarn.AppID) string { return mastersFolder + "/" + app.String() }
