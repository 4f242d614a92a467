package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/progress"
	"github.com/widerow/widerow/internal/engine/provision"
	"github.com/widerow/widerow/internal/engine/restate"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/ingest"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/serve/sql"
	"github.com/widerow/widerow/internal/storage/store"
)

// served is a catalog, compiled. It never changes once requests can see it.
type served struct {
	loaded    bool
	resources []*resource
	pipeline  pipeline
	muxes     map[Routes]*http.ServeMux
}

// resource is a stream or a workload.
type resource struct {
	kind, name string
	// path starts its routes' paths, such as "/v1/cubes/audience".
	path      string
	perTenant bool
	suspended bool
	routes    []route
	// broken is why it could not be built.
	broken error

	// Only a stream has this.
	stream *streamAPI

	// Only a workload has these.
	definition  *workload.Definition
	description workload.Description
	backend     workload.Backend
	guard       *integrity.Guard
	watch       *restate.Watch
	earlier     *predecessors
	// purged has the keyspaces that are known to have followed the erasures that they missed.
	purged  sync.Map
	outline json.RawMessage
	// table is zero for one that SQL cannot read.
	table sql.Table
}

// String names the resource as tokens do.
func (r *resource) String() string { return r.kind + "/" + r.name }

// route is one operation on a resource.
type route struct {
	method, path string
	// scopes are those of which a token needs one.
	scopes []protocol.Scope
	tenant tenantRule
	// ingests puts it on the port for ingest too.
	ingests bool
	// bodyTenant, if set, finds a tenant that the request names outside its URL.
	bodyTenant func(*http.Request) string
	handle     func(w http.ResponseWriter, r *http.Request, call call) error
}

// call is an authorized request's token and tenant.
type call struct {
	token  *bearerToken
	tenant string
}

func (s *Server) build(catalog workload.Catalog, previous *served) (*served, error) {
	var built []*resource
	for _, definition := range catalog.Workloads {
		unchanged := slices.IndexFunc(previous.resources, func(r *resource) bool { return reflect.DeepEqual(r.definition, &definition) })
		if unchanged >= 0 {
			built = append(built, previous.resources[unchanged])
		} else {
			built = append(built, s.buildWorkload(definition))
		}
	}
	working := pipeline(slices.DeleteFunc(slices.Clone(built), func(r *resource) bool { return r.broken != nil }))
	var streams []*resource
	for _, declared := range catalog.Streams {
		r := s.buildStream(declared, working)
		r.stream.intake.restoring, streams = len(catalog.Restoring) > 0, append(streams, r)
	}
	next := &served{loaded: true, pipeline: working}
	var failures []error
	for _, r := range append(streams, built...) {
		if slices.ContainsFunc(next.resources, func(other *resource) bool { return other.path == r.path }) {
			failures = append(failures, fmt.Errorf("%s is declared in two namespaces, and one server has one URL for it; rename one", r))
			continue
		}
		if next.resources = append(next.resources, r); r.broken != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r, r.broken))
		}
	}
	for _, name := range catalog.Restoring {
		next.resources = append(next.resources, s.restoring(name))
	}
	return next, errors.Join(failures...)
}

func (s *Server) buildWorkload(definition workload.Definition) *resource {
	r := &resource{
		kind: definition.Kind, name: definition.Name, path: "/v1/" + definition.Kind + "/" + definition.Name,
		suspended: definition.Common.Suspend, definition: &definition, backend: definition.Backend(s.options.Store, s.options.Log),
	}
	if r.suspended { // someone may be restoring it
		r.backend.Keyspace = store.ReadOnly(r.backend.Keyspace, problem.Unavailable.Errorf("%s is suspended, and nothing in it changes until its spec.suspend is false", r))
	}
	r.broken = s.openWorkload(r)
	return r
}

func (s *Server) openWorkload(r *resource) error {
	kinds := s.options.Kinds.Workloads()
	if _, err := kinds.Find(r.kind); err != nil {
		return err
	}
	kind := s.options.Kinds[slices.IndexFunc(kinds, func(k workload.Kind) bool { return k.Short == r.kind })]
	r.path = "/v1/" + kind.Path + "/" + r.name
	built, routes, err := kind.Open(*r.definition, kinds, r.backend)
	if err != nil {
		return err
	}
	if routes, err = s.amending(r, kind, routes); err != nil {
		return err
	}
	r.outline = json.RawMessage("{}")
	if kind.Outline != nil {
		if r.outline, err = kind.Outline(r.definition.Spec); err != nil {
			return err
		}
	}
	r.description = built.Describe()
	r.perTenant = r.description.PerTenant
	r.guard = &integrity.Guard{Backend: r.backend, Definition: *r.definition, Tables: provision.Tables(built)}
	r.watch = &restate.Watch{Target: restate.NewTarget(kinds, *r.definition, built, s.options.Store, s.options.Log)}
	r.watch.Nudge = s.options.Nudge
	r.earlier = &predecessors{kind: kind}
	if r.description.Relation != nil {
		spelled, err := json.Marshal(r.definition)
		if err != nil {
			return err
		}
		r.table = sql.Table{Schema: r.kind, Name: r.name, PerTenant: r.perTenant, Revision: fmt.Sprint(xxh3.Hash(spelled)), Relation: r.description.Relation(r.backend)}
	}
	intake := s.intakeFor(r)
	for _, own := range routes {
		rule := oneTenant
		if own.AllTenants {
			rule = allTenants
		} else if own.OptionalTenant {
			rule = anyTenant
		}
		r.routes = append(r.routes, route{
			method: own.Method, path: own.Path, scopes: []protocol.Scope{own.Scope}, tenant: rule, bodyTenant: own.BodyTenant, ingests: own.Scope == protocol.ScopeWrite,
			handle: func(w http.ResponseWriter, request *http.Request, call call) error {
				if own.Scope == protocol.ScopeWrite || own.Scope == protocol.ScopeErase {
					return own.Serve(w, request, call.tenant, intake)
				}
				warnings, predecessor, err := s.inspect(request.Context(), r, call.token)
				if err != nil {
					return err
				}
				if predecessor == nil || own.Scope == protocol.ScopeAdmin {
					return own.WithWarnings(warnings).Serve(w, request, call.tenant, intake)
				}
				earlier, err := r.earlier.open(s.options, *predecessor)
				if err != nil {
					return err
				}
				return explainPredecessor(earlier.routeLike(own).WithWarnings(warnings).Serve(w, request, call.tenant, intake))
			},
		})
	}
	return nil
}

// inspect comes before a read. It returns the warnings about a workload's results, and the definition that is to answer if that is an earlier one.
func (s *Server) inspect(ctx context.Context, r *resource, token *bearerToken) ([]query.Warning, *workload.Definition, error) {
	snapshot, err := r.guard.Check(ctx)
	if err != nil {
		return nil, nil, err
	}
	predecessor := r.watch.Status(ctx).Predecessor
	if err := r.checkPurged(ctx, *cmp.Or(predecessor, r.definition)); err != nil {
		return nil, nil, err
	}
	if token.Tenant != "" { // the warnings are about all tenants' events
		snapshot = nil
	}
	warnings := append(progress.Warnings(snapshot, r.description.Inputs), r.watch.Warnings(ctx, s.served.Load().pipeline.watches(), token.Tenant == "")...)
	return warnings, predecessor, nil
}

// checkPurged keeps reads from the definition that answers, until all that it reads has followed the erasures that it missed.
func (r *resource) checkPurged(ctx context.Context, answering workload.Definition) error {
	for _, keyspace := range append([]string{answering.Keyspace(), r.description.Follows}, r.description.Consults...) {
		if _, known := r.purged.Load(keyspace); known || keyspace == "" {
			continue
		}
		if err := r.watch.CheckPurged(ctx, keyspace); err == nil {
			r.purged.Store(keyspace, true)
		} else if !errors.Is(err, store.ErrMissing) { // a read that needs it explains that
			return err
		}
	}
	return nil
}

func (s *Server) buildStream(declared workload.Stream, built pipeline) *resource {
	api := &streamAPI{options: s.options, declared: declared, fields: []string{}, numbers: []string{}, intake: s.intakeFor(built...), pipeline: built}
	api.erasures = history.Namespace{Store: s.options.Store, Name: declared.Namespace}.Erasures(declared.Spec.BackendRef.Name)
	topic := declared.Topic().Name
	for _, w := range built {
		for _, input := range w.description.Inputs {
			if input.Topic == topic && input.Schema != nil {
				api.fields, api.numbers = append(api.fields, input.Schema.Fields()...), append(api.numbers, input.Schema.Numbers()...)
			}
		}
	}
	slices.Sort(api.fields)
	slices.Sort(api.numbers)
	api.fields, api.numbers = slices.Compact(api.fields), slices.Compact(api.numbers)
	r := &resource{
		kind: "stream", name: declared.Name, path: "/v1/streams/" + declared.Name, stream: api,
		perTenant: declared.Spec.TenantField != "", suspended: declared.Spec.Suspend,
	}
	if api.stream, r.broken = ingest.New(s.options.Log, s.memory, declared, api.fields, api.numbers); r.broken == nil {
		r.routes = api.routes()
	}
	return r
}
