// Package credential looks secrets up as Hadoop's Configuration.getPassword does: in the stores that
// `hadoop credential create` makes, and failing that in the configuration itself.
package credential

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spindle-yarn/spindle/internal/conf"
)

// The keys of credential providers.
var (
	PathKey         = conf.Declare("hadoop.security.credential.provider.path", "")
	clearTextKey    = conf.Declare("hadoop.security.credential.clear-text-fallback", "true")
	passwordFileKey = conf.Declare("hadoop.security.credstore.java-keystore-provider.password-file", "")
)

const (
	passwordVariable = "HADOOP_CREDSTORE_PASSWORD"
	defaultPassword  = "none"
	maxStoreSize     = 16 << 20
)

// Providers says where secrets are looked for. Its zero value reads the local stores of PathKey.
type Providers struct {
	// Open reads a store on another file system than the local one. If it is nil, such stores are passed over, as
	// they must be for the secrets that are needed to reach them.
	Open func(*url.URL) (io.ReadCloser, error)
	// PathKeys name further lists of stores, which are asked before those of PathKey.
	PathKeys []string
}

// Secret is a value that is looked up when it is first needed. The zero value is the empty secret.
type Secret struct{ find func() (string, error) }

// Value returns the empty string if the secret is set nowhere. It may read a remote file, until it has once succeeded.
func (s Secret) Value() (string, error) {
	if s.find == nil {
		return "", nil
	}
	return s.find()
}

// Secret returns the value of the first of the keys that has one. It opens no store yet.
func (p Providers) Secret(r *conf.Reader, keys ...string) Secret {
	l := p.read(r)
	l.keys = keys
	allowsClearText := r.Bool(clearTextKey)
	for _, key := range keys {
		text := r.Loose(key)
		if allowsClearText {
			l.clearText[key] = text
		}
	}
	return Secret{find: l.value}
}

// Stores returns where the stores are, in their order.
func (p Providers) Stores(r *conf.Reader) []*url.URL { return p.read(r).stores }

// AreRemote reports whether looking a secret up may need the network.
func (p Providers) AreRemote(r *conf.Reader) bool {
	return slices.ContainsFunc(p.Stores(r), func(store *url.URL) bool { return !isLocal(store) })
}

// Check records what is wrong with the local stores of PathKey.
func Check(r *conf.Reader) {
	l := Providers{}.read(r)
	for _, store := range l.stores {
		_, err := l.load(store)
		if errors.Is(err, fs.ErrNotExist) {
			r.Remarkf(PathKey, "there is no %s, so no secret comes from it", store.Path)
		} else if err != nil {
			r.Failf(PathKey, "%v", err)
		}
	}
}

func (p Providers) read(r *conf.Reader) *lookup {
	l := &lookup{open: p.Open, clearText: map[string]string{}, passwordFile: r.Text(passwordFileKey)}
	// Hadoop looks for the file on its class path, which begins with the folder.
	if l.passwordFile != "" && !filepath.IsAbs(l.passwordFile) {
		l.passwordFile = filepath.Join(r.Dir, l.passwordFile)
	}
	for _, key := range append(slices.Clone(p.PathKeys), PathKey) {
		for _, entry := range r.List(key) {
			store, err := parseProvider(entry)
			if err != nil {
				r.Failf(key, "%v", err)
			} else if store != nil && (isLocal(store) || p.Open != nil) {
				l.stores = append(l.stores, store)
			}
		}
	}
	return l
}

// parseProvider turns jceks://hdfs@host:8020/path into hdfs://host:8020/path. It returns nil for user:///, which
// stands for the secrets that a MapReduce job carries.
func parseProvider(entry string) (*url.URL, error) {
	kind, rest, _ := strings.Cut(entry, "://")
	if kind == "user" {
		return nil, nil
	}
	if kind != "jceks" && kind != "localjceks" {
		return nil, fmt.Errorf("%s is not a provider that Spindle has: it reads jceks:// and localjceks://", entry)
	}
	authority, path, _ := strings.Cut(rest, "/")
	scheme, host, _ := strings.Cut(authority, "@")
	path, err := url.PathUnescape(path)
	if err != nil || path == "" || (kind == "localjceks" && scheme != "file") {
		return nil, fmt.Errorf("%s is not of the form %s://file/PATH", entry, kind)
	}
	return &url.URL{Scheme: scheme, Host: host, Path: "/" + path}, nil
}

func isLocal(store *url.URL) bool { return store.Scheme == "file" }

// lookup is the search for one secret.
type lookup struct {
	keys         []string
	clearText    map[string]string
	stores       []*url.URL
	open         func(*url.URL) (io.ReadCloser, error)
	passwordFile string

	mu    sync.Mutex
	found *string
}

func (l *lookup) value() (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.found == nil {
		value, err := l.search()
		if err != nil {
			return "", fmt.Errorf("cannot look up %s: %w", l.keys[0], err)
		}
		l.found = &value
	}
	return *l.found, nil
}

// search opens a store only if those before it lack the key. As in Hadoop, one that does not exist is empty.
func (l *lookup) search() (string, error) {
	loaded := map[*url.URL]keyStore{}
	for _, key := range l.keys {
		for _, location := range l.stores {
			store, known := loaded[location]
			if !known {
				var err error
				store, err = l.load(location)
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					return "", err
				}
				loaded[location] = store
			}
			for _, alias := range namesOf(key) {
				if store.has(alias) {
					return store.secret(alias)
				}
			}
		}
		if l.clearText[key] != "" {
			return l.clearText[key], nil
		}
	}
	return "", nil
}

// namesOf returns a key and its deprecated names.
func namesOf(key string) []string {
	names := []string{key}
	for old, current := range conf.Deprecated() {
		if current == key {
			names = append(names, old)
		}
	}
	return names
}

func (l *lookup) load(location *url.URL) (keyStore, error) {
	content, err := l.readStore(location)
	if err != nil {
		return keyStore{}, fmt.Errorf("the credential store %v: %w", location, err)
	}
	password, source, err := l.password()
	if err != nil {
		return keyStore{}, err
	}
	store, err := parseKeyStore(content, password)
	if errors.Is(err, errWrongPassword) {
		const format = "the credential store %v is damaged, or its password is not %s"
		return keyStore{}, fmt.Errorf(format, location, source)
	}
	if err != nil {
		return keyStore{}, fmt.Errorf("the credential store %v: %w", location, err)
	}
	return store, nil
}

func (l *lookup) readStore(location *url.URL) ([]byte, error) {
	var file io.ReadCloser
	var err error
	if isLocal(location) {
		file, err = os.Open(location.Path)
	} else {
		file, err = l.open(location)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxStoreSize+1))
	if len(content) > maxStoreSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxStoreSize>>20)
	}
	return content, err
}

// password returns the stores' password, and where it is from.
func (l *lookup) password() (password, source string, err error) {
	if password, isSet := os.LookupEnv(passwordVariable); isSet {
		return password, "that of $" + passwordVariable, nil
	}
	if l.passwordFile == "" {
		return defaultPassword, fmt.Sprintf("the default one; set $%s or %s", passwordVariable, passwordFileKey), nil
	}
	content, err := conf.ReadText(l.passwordFile)
	if err != nil {
		// The error is not wrapped, or a missing file would be taken for a missing store.
		return "", "", errors.New(passwordFileKey + ": " + err.Error())
	}
	return strings.TrimSpace(string(content)), "that in " + l.passwordFile, nil
}
