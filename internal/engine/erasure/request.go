package erasure

import (
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
)

// Request is the erasure of a person or a tenant from a whole Backend. It holds only hashes of their ids.
// It covers their events that had arrived or happened by its marker, so those stay erased if they are sent again.
type Request struct {
	ID     string      `json:"id"`
	Marker unix.Millis `json:"marker"`
	// Tenant is zero for a person in the streams that have no tenants, and may be AllTenants for a person.
	Tenant Subject `json:"tenant,omitzero"`
	// People has the person's ids, and is empty for a whole tenant. Names are those of their subjects.
	People []Subject `json:"people,omitempty"`
	Names  []string  `json:"names,omitempty"`
	// Days has, for each stream that was searched, those on which it had events by the marker.
	Days map[string]calendar.Spans `json:"days,omitempty"`
}

// AllTenants stands for every tenant, and for the streams that have none.
var AllTenants = SubjectOf("all tenants")

// InOneTenant says whether the request is for a person within one tenant.
func (r Request) InOneTenant() bool {
	return len(r.People) > 0 && r.Tenant != Subject{} && r.Tenant != AllTenants
}

// TenantOf is zero for no tenant.
func TenantOf(tenant string) Subject {
	if tenant == "" {
		return Subject{}
	}
	return SubjectOf("tenant", tenant)
}

// PersonOf takes the name of a stream's subject, and an id.
func PersonOf(name, id string) Subject { return SubjectOf("subject", name, id) }

// Set finds the markers of some requests. It never changes. The zero Set is empty.
type Set struct {
	// Count is the number of requests.
	Count   int
	newest  unix.Millis
	names   []string
	tenants map[Subject]unix.Millis
	people  map[Subject][]tenantMarker
}

type tenantMarker struct {
	tenant Subject
	marker unix.Millis
}

// With returns a set that also has some requests.
func (s Set) With(requests ...Request) Set {
	tenants, people := map[Subject]unix.Millis{}, map[Subject][]tenantMarker{}
	maps.Copy(tenants, s.tenants)
	maps.Copy(people, s.people)
	s.tenants, s.people, s.Count = tenants, people, s.Count+len(requests)
	for _, r := range requests {
		s.newest, s.names = max(s.newest, r.Marker), slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.names, r.Names))))
		if len(r.People) == 0 {
			tenants[r.Tenant] = max(tenants[r.Tenant], r.Marker)
		}
		for _, person := range r.People {
			people[person] = append(slices.Clip(people[person]), tenantMarker{r.Tenant, r.Marker})
		}
	}
	return s
}

// HasTenants says whether any whole tenant has a marker.
func (s Set) HasTenants() bool { return len(s.tenants) > 0 }

// Tenant returns the marker of a whole tenant, or zero.
func (s Set) Tenant(tenant string) unix.Millis {
	if len(s.tenants) == 0 {
		return 0
	}
	return s.tenants[TenantOf(tenant)]
}

// person returns the marker of an id, or zero. Where ids belong to tenants, an empty tenant stands for any.
func (s Set) person(subject Field, tenant, id string) (marker unix.Millis) {
	for _, known := range s.people[PersonOf(subject.Name, id)] {
		if byTenant := known.tenant != (Subject{}); known.tenant == AllTenants || byTenant == subject.ByTenant && (!byTenant || tenant == "" || known.tenant == TenantOf(tenant)) {
			marker = max(marker, known.marker)
		}
	}
	return marker
}

// Reaches says whether a marker covers an event of a time and an arrival.
func Reaches(marker unix.Millis, t unix.Nanos, arrival unix.Millis) bool {
	return marker != 0 && min(t.Millis(), arrival) <= marker
}
