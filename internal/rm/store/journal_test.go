package store

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
)

const (
	smallJournal   = 8 * frameAlignment
	journalFixture = "version2.db"
	// childFileVariable has the test binary act as a daemon with that store.
	childFileVariable = "SPINDLE_TEST_STORE"
)

var writeJournalFixture = flag.Bool("write-journal-fixture", false, "write the fixture of a crash with a journal")

// openBusy returns a file whose next write goes to a small journal.
func openBusy(t *testing.T, path string) *File {
	t.Helper()
	file := openLoaded(t, path)
	file.journalSize = smallJournal
	file.recentWrites = busyWrites
	return file
}

func bytesOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func fileWith(t *testing.T, content []byte) string {
	t.Helper()
	path := t.TempDir() + "/state.db"
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// afterCrash returns a copy of an open file, as a crash would leave it.
func afterCrash(t *testing.T, file *File) string { return fileWith(t, bytesOf(t, file.path)) }

func versionOf(t *testing.T, path string) string {
	t.Helper()
	version, err := rmstate.DecodeVersion([]byte(fileEntries(t, path)[versionKey]))
	must(t, err)
	return fmt.Sprint(version)
}

func appNumbers(t *testing.T, path string) []int32 {
	t.Helper()
	file, err := OpenFile(path)
	must(t, err)
	defer file.Close()
	var numbers []int32
	for _, stored := range mustLoad(t, file).Apps {
		numbers = append(numbers, stored.ID.Number)
	}
	slices.Sort(numbers)
	return numbers
}

func largeApp(number int32, size int) *rmstate.App {
	stored := app(number, 0)
	stored.Spec.Master.Command = []string{strings.Repeat("x", size)}
	return stored
}

// writeSampleToJournal leaves the sample in three frames.
func writeSampleToJournal(t *testing.T) *File {
	t.Helper()
	file := openBusy(t, t.TempDir()+"/state.db")
	for changes := range slices.Chunk(sample(), 5) {
		must(t, file.Write(changes))
	}
	wantEqual(t, "the frames", file.journal.frames, 3)
	return file
}

func TestTheFileOfACrashWithAJournalOpens(t *testing.T) {
	if *writeJournalFixture {
		must(t, os.WriteFile("testdata/"+journalFixture, bytesOf(t, writeSampleToJournal(t).path), 0o600))
	}
	fixture := fileWith(t, bytesOf(t, "testdata/"+journalFixture))
	for _, path := range []string{fixture, afterCrash(t, writeSampleToJournal(t))} {
		wantEqual(t, "the version after the crash", versionOf(t, path), "2.0")
		state, err := loadFile(path)
		must(t, err)
		wantEqual(t, "the state", state, sampleState)
		wantEqual(t, "the version after the next run", versionOf(t, path), fmt.Sprint(ownVersion))
	}
}

func TestOnlyABusyFileHasAJournal(t *testing.T) {
	file := openLoaded(t, t.TempDir()+"/state.db")
	file.journalSize = smallJournal
	wantVersion := func(when, want string) {
		t.Helper()
		wantEqual(t, "the version "+when, versionOf(t, afterCrash(t, file)), want)
	}
	file.recentWrites = busyWrites - 2
	must(t, file.Write(puts(app(1, 0))))
	wantVersion("after few writes", "1.1")
	must(t, file.Write(puts(app(2, 0))))
	wantVersion("after many", "2.0")
	must(t, file.Verify())
	wantVersion("while they go on", "2.0")
	must(t, file.Write(puts(app(3, 0))))
	must(t, file.Verify())
	wantVersion("once they are few again", "1.1")
	wantEqual(t, "the applications", appNumbers(t, afterCrash(t, file)), []int32{1, 2, 3})
}

func TestAClosedFileHasTheSameEntriesWithAJournalAsWithout(t *testing.T) {
	journaled := writeSampleToJournal(t)
	must(t, journaled.Close())
	plain := t.TempDir() + "/state.db"
	writeSample(t, plain)
	wantEqual(t, "the entries", fileEntries(t, journaled.path), fileEntries(t, plain))
}

func TestAJournalIsUsedAgainAndAgain(t *testing.T) {
	file := openBusy(t, t.TempDir()+"/state.db")
	// Each application replaces the one before, so a frame of an earlier journal would bring one back.
	for number := range int32(12) {
		sizes := []int{10, frameAlignment, 10, 2 * frameAlignment, 10, 10, 10, 2 * smallJournal}
		next := rmstate.Put(largeApp(number+1, sizes[int(number)%len(sizes)]))
		must(t, file.Write([]rmstate.Change{rmstate.Delete(app(number, 0)), next}))
		wantEqual(t, "the applications", appNumbers(t, afterCrash(t, file)), []int32{number + 1})
	}
}

func TestATornWriteLosesOnlyItself(t *testing.T) {
	const sector = 512
	file := openBusy(t, t.TempDir()+"/state.db")
	must(t, file.Write(puts(app(1, 0))))
	must(t, file.Write(puts(app(2, 0), largeApp(3, frameAlignment))))
	whole := bytesOf(t, file.path)
	start := int(file.journal.lastOffset)
	// A disk writes sectors in any order, and may leave rubbish in the block that it was writing.
	for _, lost := range [][2]int{
		{0, sector}, {stampSize, editsStart}, {lengthStart, editsStart}, {sector, 2 * sector},
		{0, frameAlignment}, {frameAlignment, 2 * frameAlignment},
	} {
		for _, filling := range []byte{0, 0xff} {
			torn := slices.Clone(whole)
			copy(torn[start+lost[0]:], bytes.Repeat([]byte{filling}, lost[1]-lost[0]))
			wantEqual(t, fmt.Sprint("without the bytes ", lost), appNumbers(t, fileWith(t, torn)), []int32{1})
		}
	}
}

func TestDamageInAJournalIsReported(t *testing.T) {
	file := writeSampleToJournal(t)
	for _, offset := range []int64{0, stampSize, lengthStart, editsStart + 3} {
		content := bytesOf(t, file.path)
		content[file.journal.lastOffset-frameAlignment+offset] ^= 1
		path := fileWith(t, content)
		_, err := loadFile(path)
		wantError(t, err, "the journal: its write number 2 cannot be read")
		wantEqual(t, "unusable", errors.Is(err, ErrUnusable), true)
		wantEqual(t, "left as it is", bytes.Equal(bytesOf(t, path), content), true)
	}
}

func TestAJournalOutlastsDamageToEitherOfTheFirstPages(t *testing.T) {
	file := writeSampleToJournal(t)
	for page := range 2 {
		content := bytesOf(t, file.path)
		content[page*os.Getpagesize()+40] ^= 1
		state, err := loadFile(fileWith(t, content))
		must(t, err)
		wantEqual(t, "the state", state, sampleState)
	}
}

func TestAFileWithAJournalIsWrittenAnewOrFoundOverwritten(t *testing.T) {
	file := writeSampleToJournal(t)
	must(t, os.Remove(file.path))
	must(t, file.Write(puts(app(4, 0))))
	wantEqual(t, "the applications", appNumbers(t, afterCrash(t, file)), []int32{1, 2, 4})

	file = writeSampleToJournal(t)
	older := bytesOf(t, file.path)
	must(t, file.Write(puts(app(4, 0))))
	must(t, os.WriteFile(file.path, older, 0o600))
	wantError(t, file.Write(puts(app(5, 0))), "something else has written over the file")
	must(t, file.Close())
	wantEqual(t, "left as it is", bytes.Equal(bytesOf(t, file.path), older), true)
}

func TestMaintenanceSeesTheJournal(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	file := writeSampleToJournal(t)
	must(t, file.Write(puts(&rmstate.QueueConf{SeenInHadoops: "digest"})))

	config := Config{File: afterCrash(t, file)}
	state, err := PeekQueues(config.File)
	must(t, err)
	wantEqual(t, "the queues", state.QueueConf.SeenInHadoops, "digest")
	wantError(t, RemoveApp(t.Context(), config, appID(3), log), "no such application")
	must(t, RemoveApp(t.Context(), config, appID(1), log))
	wantEqual(t, "what is left", appNumbers(t, config.File), []int32{2})

	config = Config{File: afterCrash(t, file)}
	must(t, Format(t.Context(), config, log))
	formatted, err := loadFile(config.File)
	must(t, err)
	wantEqual(t, "the formatted store", formatted, "0 <nil> &{[{gpu false}] [{n:0 gpu}] digest} <nil>")
}

// child runs this test again in a process of its own, with a store.
func child(t *testing.T, path string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), childFileVariable+"="+path)
	return command
}

func TestAKillAtAnyMomentLosesNothingAcknowledged(t *testing.T) {
	if path := os.Getenv(childFileVariable); path != "" {
		file := openBusy(t, path)
		for number := int32(len(mustLoad(t, file).Apps)) + 1; ; number++ {
			must(t, file.Write(puts(app(number, 0))))
			fmt.Println(number)
		}
	}
	path := t.TempDir() + "/state.db"
	// A journal has room for seven writes, so some of these kills meet its end and its beginning.
	for _, writes := range []int{1, 5, 7, 8, 9} {
		daemon := child(t, path)
		output, err := daemon.StdoutPipe()
		must(t, errors.Join(err, daemon.Start()))
		var acknowledged int
		for lines := bufio.NewScanner(output); lines.Scan(); writes-- {
			_, err := fmt.Sscan(lines.Text(), &acknowledged)
			must(t, err)
			if writes == 1 {
				must(t, daemon.Process.Kill())
			}
		}
		wantError(t, daemon.Wait(), "killed")
		stored := appNumbers(t, path)
		if len(stored) < acknowledged || int(stored[len(stored)-1]) != len(stored) {
			t.Fatalf("%d were acknowledged, and the store has %v", acknowledged, stored)
		}
	}
}

// The limit on the size of files stands for a full disk. It holds for a whole process.
func TestAFullDiskLosesNothingAcknowledged(t *testing.T) {
	path := os.Getenv(childFileVariable)
	if path == "" {
		if output, err := child(t, t.TempDir()+"/state.db").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	signal.Ignore(syscall.SIGXFSZ)
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	file := openBusy(t, path)
	writeWithin := func(limit int64, records ...rmstate.Record) error {
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(limit), Max: usual.Max}))
		defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
		return file.Write(puts(records...))
	}
	const plenty = 1 << 20

	file.journalSize = 2 * plenty
	must(t, writeWithin(plenty, app(1, 0)))
	wantEqual(t, "a journal without room for it", file.journal != nil, false)

	file.journalSize = smallJournal
	file.recentWrites = busyWrites
	must(t, file.Write(puts(app(2, 0))))
	wantEqual(t, "the frames", file.journal.frames, 1)
	wantError(t, writeWithin(plenty, largeApp(3, 2*plenty)), "file too large")
	wantEqual(t, "after a journal that could not be ended", appNumbers(t, afterCrash(t, file)), []int32{1, 2})

	must(t, file.Write(puts(app(4, 0))))
	must(t, file.Write(puts(app(5, 0))))
	wantError(t, writeWithin(file.journal.next+editsStart+1, largeApp(6, smallJournal/2)), "file too large")
	wantEqual(t, "after a part of a frame", appNumbers(t, afterCrash(t, file)), []int32{1, 2, 4, 5})
	must(t, file.Write(puts(app(7, 0))))
	wantEqual(t, "once there is room", appNumbers(t, afterCrash(t, file)), []int32{1, 2, 4, 5, 7})
}
