// Package run is the application behind "spindle run". It has three parts, all in the one binary:
//
//	Submit  on the user's machine: stages the files, submits, and prints what the master sends
//	Master  in the first container: asks for the others, starts them, and relays their output
//	Task    in each of the others: runs the command, and sends its output to the master
//
// The command never passes through a shell. It travels in a file, with the binary, as a local resource.
package run

import (
	"encoding/gob"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/spindle-yarn/spindle/yarn"
)

// The hidden commands that run the two parts on the cluster.
const (
	MasterCommand = "run-master"
	TaskCommand   = "run-task"
)

// MaxCount is the most containers that one job may have.
const MaxCount = 100_000

// Names in a container's working folder.
const (
	binaryLink = ".spindle"
	planLink   = ".spindle-job"
)

// Job is what the user asked for.
type Job struct {
	Command []string
	// Env holds NAME=value.
	Env   []string
	Count int
	Size  yarn.Resources

	Name, Queue string
	// Gang has all the containers start together.
	Gang bool
	// Files and Archives are local paths, each with an optional #name to be linked under.
	Files, Archives []string
	// StagingDir must be the same folder on every node.
	StagingDir string
}

// plan is what the master and the tasks are told.
type plan struct {
	Command, Env []string
	Count        int
	Size         yarn.Resources
	Files        map[string]stagedFile
	// PlanPath is where this plan is staged. It cannot hold its own file's time, so that is fixed: planTime.
	PlanPath string
}

var planTime = time.Unix(1_000_000_000, 0)

type stagedFile struct {
	Path     string
	Size     int64
	Modified time.Time
	Type     yarn.ResourceType
}

func (f stagedFile) resource() yarn.LocalResource {
	return yarn.LocalResource{
		URL: &url.URL{Scheme: "file", Path: f.Path}, Size: f.Size, Modified: f.Modified, Type: f.Type, Visibility: yarn.Application,
	}
}

// launchSpec runs one of the hidden commands, with the user's files or without.
func (p plan) launchSpec(command string, userFiles bool, env map[string]string) yarn.LaunchSpec {
	spec := yarn.LaunchSpec{
		Command: []string{"exec", "./" + binaryLink, command, "1><LOG_DIR>/stdout", "2><LOG_DIR>/stderr"},
		Env:     env,
		Files:   map[string]yarn.LocalResource{planLink: stagedFile{Path: p.PlanPath, Size: -1, Modified: planTime, Type: yarn.File}.resource()},
	}
	for name, file := range p.Files {
		if userFiles || name == binaryLink {
			spec.Files[name] = file.resource()
		}
	}
	return spec
}

func readPlan() (p plan, err error) {
	file, err := os.Open(planLink)
	if err != nil {
		return p, fmt.Errorf("this command runs only in a container of spindle run: %w", err)
	}
	defer file.Close()
	err = gob.NewDecoder(file).Decode(&p)
	return p, err
}
