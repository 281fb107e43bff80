package yarn_test

import (
	"fmt"

	"github.com/spindle-yarn/spindle/yarn"
)

func ExampleContainerID() {
	attempt := yarn.AttemptID{App: yarn.AppID{Cluster: 1700000000000, Number: 7}, Number: 2}
	fmt.Println(attempt.App)
	fmt.Println(attempt)
	fmt.Println(yarn.ContainerID{Attempt: attempt, Number: 5})
	fmt.Println(yarn.ContainerID{Attempt: attempt, Number: 3<<40 + 5})
	// Output:
	// application_1700000000000_0007
	// appattempt_1700000000000_0007_000002
	// container_1700000000000_0007_02_000005
	// container_e03_1700000000000_0007_02_000005
}
