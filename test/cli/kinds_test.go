package cli

import "testing"

func TestTheConsoleShowsAnUnknownKind(t *testing.T) {
	t.Parallel()
	newUser(t).node("kinds")
}
