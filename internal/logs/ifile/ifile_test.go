package ifile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/logs/source"
	"github.com/spindle-yarn/spindle/yarn"
)

var (
	app       = yarn.AppID{Cluster: 1700000000000, Number: 12345}
	container = yarn.ContainerID{Attempt: yarn.AttemptID{App: app, Number: 1}, Number: 1}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture returns a file that test/peers/java/IndexedLogs.java had Hadoop 3.5.0 write.
func fixture(t testing.TB, name string) []byte {
	content, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return content
}

// describe gives the viewers, and then each log as "round name size beginning".
func describe(file []byte) ([]string, error) {
	r, err := Open(source.InMemory(file), app, Unbounded)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	found := []string{r.ViewACL}
	for i, round := range r.Rounds {
		for _, l := range round.Logs {
			content, err := io.ReadAll(io.LimitReader(r.Content(l), 1<<20))
			if err != nil {
				return nil, err
			}
			found = append(found, fmt.Sprintf("%d %s %d %.7q", i, l.Name, len(content), content))
		}
	}
	slices.Sort(found[1:])
	return found, nil
}

func expectLogs(t *testing.T, file []byte, want ...string) {
	t.Helper()
	got, err := describe(file)
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("got %.100q, want %.100q", got, want)
	}
}

func TestHadoopsFilesAreRead(t *testing.T) {
	expectLogs(t, fixture(t, "once"), "bob readers", `0 gc.log 15 "line\nli"`, `0 stderr 0 ""`, `0 stdout 6 "plain\n"`)

	rolled := fixture(t, "rolled")
	if _, err := describe(rolled); !errors.Is(err, ErrDamaged) {
		t.Errorf("the unfinished round gave %v", err)
	}
	name, size, err := ReadChecksum(bytes.NewReader(fixture(t, "rolled-checksum")))
	must(t, err)
	if !strings.HasPrefix(name, "node2_8041_") {
		t.Errorf("the checksum is of %q", name)
	}
	expectLogs(t, rolled[:size], "bob readers",
		`0 stderr 0 ""`, `0 stdout 8 "round 1"`, `1 stdout 800000 "round 2"`, `2 stdout 8 "round 3"`)
}

func TestARoundCanBeAddedToHadoopsFile(t *testing.T) {
	earlier := fixture(t, "once")
	r, err := Open(source.InMemory(earlier), app, Unbounded)
	must(t, err)
	defer r.Close()
	// This is too long for a string of the usual kind.
	r.ViewACL = strings.Repeat("bob,", 20_000)
	var file bytes.Buffer
	w := NewWriter(&file, app, earlier, r.Index, Round{Time: time.Now()})
	must(t, w.Append(Log{Container: container, Name: "more", Size: 1}, func(w io.Writer) error {
		_, err := io.WriteString(w, "x")
		return err
	}))
	must(t, w.Close())
	expectLogs(t, file.Bytes(), r.ViewACL,
		`0 gc.log 15 "line\nli"`, `0 stderr 0 ""`, `0 stdout 6 "plain\n"`, `1 more 1 "x"`)
}

func TestAFileCutAnywhereIsDamaged(t *testing.T) {
	whole := fixture(t, "once")
	for size := range len(whole) {
		if _, err := describe(whole[:size]); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%d bytes gave %v", size, err)
		}
	}
	index := indexOf(whole)
	for size := range len(index) {
		if _, err := describe(fileWith(index[:size])); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%d bytes of the index gave %v", size, err)
		}
	}
}

func indexOf(file []byte) []byte {
	end := len(file) - trailerSize
	return file[end-int(binary.BigEndian.Uint32(file[end:])) : end]
}

// fileWith returns a file whose logs are 100 zeros.
func fileWith(index []byte) []byte {
	size := binary.BigEndian.AppendUint32(nil, uint32(len(index)))
	return slices.Concat(markOf(app), make([]byte, 100), index, size, markOf(app))
}

func TestAWrongIndexIsRefusedWithItsCause(t *testing.T) {
	withLog := func(compression string, l Log) []byte {
		l.Container = container
		return fileWith(Index{Compression: compression, Rounds: []Round{{Logs: []Log{l}}}}.encode())
	}
	nested := newList(nil)
	for range maxDepth {
		nested = newList([]any{nested})
	}
	ownParent := &class{name: "Loop", flags: flagSerializable}
	ownParent.parent = ownParent
	// The writer stores each object once, so these lists are short in the stream and vast when they are followed.
	thousand := func(value any) *object { return newList(slices.Repeat([]any{value}, 1000)) }
	log := &object{class: logClass, values: []any{int64(0), int64(0), int64(0), int64(0), container.String(), ""}}
	round := &object{class: roundClass, values: []any{int64(0), newMap("c", thousand(log)), ""}}
	vast := &object{class: indexClass, values: []any{int64(1), nil, Uncompressed, thousand(round), "", ""}}
	whole := Log{Container: container, offset: markSize, storedSize: 100}
	later := &object{class: indexClass, values: []any{int64(2), nil, Uncompressed, nil, "", ""}}
	openList := bytes.TrimSuffix(serialize(newList(nil)), []byte{tagEndOfBlock})
	nulls := bytes.Repeat([]byte{tagNull}, maxValues)

	for _, c := range []struct {
		file []byte
		want string
	}{
		{withLog("lzo", Log{}), `compressed with "lzo"`},
		{withLog(Uncompressed, Log{offset: 100, storedSize: 100}), "damaged"},
		{withLog(Uncompressed, Log{offset: -1}), "damaged"},
		{withLog(Deflated, Log{offset: markSize, storedSize: 9, Size: 1}), "its content is damaged"},
		{withLog(Deflated, Log{Name: strings.Repeat("n", maxNameSize+1)}), "more than 4096 bytes in a name"},
		{fileWith(serialize(later)), "version 2"},
		{fileWith(serialize(newList(nil))), "damaged"},
		{fileWith(serialize(&object{class: ownParent})), "damaged"},
		{fileWith(serialize(nested)), "more than 32 levels"},
		{fileWith(serialize(vast)), "damaged"},
		{fileWith(Index{Compression: Deflated, Rounds: []Round{{Logs: []Log{whole, whole}}}}.encode()), "damaged"},
		{fileWith(append(serialize(vast), make([]byte, 2*maxEntries*minEntrySize)...)), "more than 400000 rounds"},
		{fileWith(append(openList, nulls...)), "4000000 values"},
		{slices.Concat(markOf(app), []byte("\x7f\xff\xff\xff"), markOf(app)), "more than 67108864 bytes"},
	} {
		if _, err := describe(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// FuzzIndex also checks that an index which is taken means the same once it has been written again.
func FuzzIndex(f *testing.F) {
	f.Add(indexOf(fixture(f, "once")))
	f.Add(Index{Compression: Deflated, Rounds: []Round{{Logs: []Log{{Container: container, Size: 1}}}}}.encode())
	f.Fuzz(func(t *testing.T, stream []byte) {
		_, _ = describe(fileWith(stream))
		_, _, _ = ReadChecksum(bytes.NewReader(stream))
		index, err := decodeIndex(stream)
		if err != nil {
			return
		}
		written := index.encode()
		again, err := decodeIndex(written)
		must(t, err)
		if !bytes.Equal(again.encode(), written) {
			t.Errorf("%+v became %+v", index, again)
		}
	})
}
