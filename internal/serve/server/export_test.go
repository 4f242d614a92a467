package server

import (
	"maps"
	"slices"
)

func FixedPaths(s *Server) []string { return slices.Collect(maps.Keys(s.fixedRoutes(nil))) }
