package connection

import (
	"os"
	"path/filepath"

	"github.com/widerow/widerow/internal/storage/compaction"
)

// The files of a JMX login, which are the keys of the Secret that names.JMX names.
const (
	UsernameKey = "username"
	PasswordKey = "password"
)

// Nodetool returns that driver. Login is a folder with the files of a JMX login, or empty.
func Nodetool(port int, login string) (compaction.Nodetool, error) {
	if login == "" {
		return compaction.Nodetool{Port: port}, nil
	}
	read, err := Access{UsernameFile: filepath.Join(login, UsernameKey), PasswordFile: filepath.Join(login, PasswordKey)}.read(os.ReadFile)
	return compaction.Nodetool{Port: port, Username: read.username, Password: read.password}, err
}

// CheckLogin says whether nodetool can take the content of a login's files.
func CheckLogin(files map[string][]byte) error {
	return compaction.CheckLogin(line(files[UsernameKey]), line(files[PasswordKey]))
}
