openapi: 3.1.0
info:
  title: Widerow
  version: v1
  description: >-
    The API of one Backend. Any body may be gzipped. A token with the scope admin opens every route,
    and under `widerow dev` none is needed.
servers: [{url: .}]
tags: [{name: Server}, {name: Streams}, {name: Cubes}, {name: Series}, {name: Attribution}, {name: Identity}, {name: Documents}, {name: Traces}, {name: Tracking}]
paths:
  /:
    get:
      operationId: console
      tags: [Server]
      summary: The console
      security: []
      responses:
        "200": {description: The answer, content: {text/html: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /console/{file}:
    get:
      operationId: consoleFile
      tags: [Server]
      summary: One of the console's scripts, styles and images
      security: []
      parameters:
      - {name: file, in: path, required: true, schema: {type: string}, example: app.js}
      responses:
        "200": {description: The answer, content: {"*/*": {}}}
        default: {$ref: "#/components/responses/Problem"}
  /tracker.js:
    get:
      operationId: tracker
      tags: [Tracking]
      summary: The browser tracker
      security: []
      responses:
        "200": {description: The answer, content: {text/javascript: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.json:
    get:
      operationId: description
      tags: [Server]
      summary: This description
      security: []
      responses:
        "200": {description: The answer, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: health
      tags: [Server]
      summary: Whether the process answers
      security: []
      responses:
        "200": {description: The answer, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: readiness
      tags: [Server]
      summary: Whether it knows its resources
      security: []
      responses:
        "200": {description: The answer, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      tags: [Server]
      summary: Prometheus metrics
      security: []
      responses:
        "200": {description: The answer, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/resources:
    get:
      operationId: listResources
      tags: [Server]
      summary: What is declared, and its state
      security: [{token: []}]
      parameters:
      - {name: state, in: query, description: "False asks no database", schema: {type: boolean, default: true}}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Resources"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/streams/{name}:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: describeStream
      tags: [Streams]
      summary: A stream's spec and its present end
      security: [{token: [write]}, {token: [readRaw]}]
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/streams/{name}/events:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    post:
      operationId: sendEvents
      tags: [Streams]
      summary: Send events
      security: [{token: [write]}]
      parameters:
      - {$ref: "#/components/parameters/wait"}
      - {name: Idempotency-Key, in: header, description: "Makes a repeat of the request count once", schema: {type: string}}
      - {name: since, in: query, description: "A cursor from before the first try, for a retry after the dedupWindow", schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/Events"}
      responses:
        "200": {description: The accepted events are durable, content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listEvents
      tags: [Streams]
      summary: The latest events
      security: [{token: [readRaw]}]
      parameters:
      - {$ref: "#/components/parameters/limit"}
      - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Listing"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/streams/{name}/rejects:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: listRejects
      tags: [Streams]
      summary: The latest rejects
      security: [{token: [readRaw]}]
      parameters:
      - {$ref: "#/components/parameters/limit"}
      - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Listing"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/cubes/{name}/query:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: queryCube
      tags: [Cubes]
      summary: Ask a cube
      security: [{token: [query]}]
      parameters:
      - {$ref: "#/components/parameters/by"}
      - {$ref: "#/components/parameters/metrics"}
      - {$ref: "#/components/parameters/where"}
      - {$ref: "#/components/parameters/from"}
      - {$ref: "#/components/parameters/to"}
      - {$ref: "#/components/parameters/grain"}
      - {$ref: "#/components/parameters/order"}
      - {$ref: "#/components/parameters/rows"}
      - {$ref: "#/components/parameters/format"}
      responses:
        "200": {$ref: "#/components/responses/Report"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: queryCubeInJSON
      tags: [Cubes]
      summary: Ask a cube, with richer filters
      security: [{token: [query]}]
      requestBody: {$ref: "#/components/requestBodies/Query"}
      responses:
        "200": {$ref: "#/components/responses/Report"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/cubes/{name}/rollup:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: rollUp
      tags: [Cubes]
      summary: Run the roll-up now
      security: [{token: [admin]}]
      responses:
        "200": {description: It covers all that was committed, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/series/{name}/query:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: querySeries
      tags: [Series]
      summary: Ask a series
      security: [{token: [query]}]
      parameters:
      - {$ref: "#/components/parameters/by"}
      - {$ref: "#/components/parameters/metrics"}
      - {$ref: "#/components/parameters/where"}
      - {$ref: "#/components/parameters/from"}
      - {$ref: "#/components/parameters/to"}
      - {$ref: "#/components/parameters/grain"}
      - {$ref: "#/components/parameters/order"}
      - {$ref: "#/components/parameters/rows"}
      - {$ref: "#/components/parameters/format"}
      - {name: fill, in: query, description: "What an empty bucket gets", schema: {enum: [none, "null", zero, previous]}}
      responses:
        "200": {$ref: "#/components/responses/Report"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: querySeriesInJSON
      tags: [Series]
      summary: Ask a series, with richer filters
      security: [{token: [query]}]
      requestBody: {$ref: "#/components/requestBodies/Query"}
      responses:
        "200": {$ref: "#/components/responses/Report"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/series/{name}/slices:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: listSlices
      tags: [Series]
      summary: The slices that have data
      security: [{token: [query]}]
      parameters:
      - {$ref: "#/components/parameters/by"}
      - {$ref: "#/components/parameters/where"}
      - {$ref: "#/components/parameters/from"}
      - {$ref: "#/components/parameters/to"}
      - {$ref: "#/components/parameters/rows"}
      responses:
        "200": {$ref: "#/components/responses/Slices"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: listSlicesInJSON
      tags: [Series]
      summary: The slices that have data, with richer filters
      security: [{token: [query]}]
      requestBody: {$ref: "#/components/requestBodies/Query"}
      responses:
        "200": {$ref: "#/components/responses/Slices"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/attribution/{name}/conversions/{id}:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: explainConversion
      tags: [Attribution]
      summary: A conversion's touches and credits
      security: [{token: [readRaw]}]
      parameters:
      - {name: match, in: query, description: "Which of the conversions that have the id", schema: {type: integer, minimum: 1, default: 1}}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/attribution/{name}/conversions/{id}/try:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/tenant"}]
    post:
      operationId: tryModel
      tags: [Attribution]
      summary: The credits that another model would give
      security: [{token: [readRaw]}]
      parameters:
      - {name: match, in: query, description: "Which of the conversions that have the id", schema: {type: integer, minimum: 1, default: 1}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Model"}}}}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/attribution/{name}/visitors/{id}:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: listTouches
      tags: [Attribution]
      summary: A visitor's touches
      security: [{token: [readRaw]}]
      parameters:
      - {$ref: "#/components/parameters/from"}
      - {$ref: "#/components/parameters/to"}
      - {name: limit, in: query, description: "How many of the latest", schema: {type: integer, minimum: 1, maximum: 10000, default: 10000}}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: eraseVisitor
      tags: [Attribution]
      summary: Erase a visitor's history
      security: [{token: [erase]}]
      responses:
        "204": {description: Erased}
        default: {$ref: "#/components/responses/Problem"}
  /v1/graphs/{name}/{side}/{id}:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/side"}, {$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: listNeighbors
      tags: [Identity]
      summary: An id's neighbours
      security: [{token: [readRaw]}]
      parameters:
      - {name: limit, in: query, description: "The most neighbours", schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Neighbors"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: eraseNode
      tags: [Identity]
      summary: Erase an id and its edges
      security: [{token: [erase]}]
      responses:
        "204": {description: Erased}
        default: {$ref: "#/components/responses/Problem"}
  /v1/graphs/{name}/{side}/{id}/cluster:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/side"}, {$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: getCluster
      tags: [Identity]
      summary: An id's cluster
      security: [{token: [readRaw]}]
      parameters:
      - {name: maxNodes, in: query, description: "The most nodes", schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Graph"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/graphs/{name}/{side}/{id}/chain:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/side"}, {$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: getChain
      tags: [Identity]
      summary: A shortest chain between two ids
      security: [{token: [readRaw]}]
      parameters:
      - {name: to, in: query, required: true, description: "The other id, as SIDE/ID", schema: {type: string}}
      - {name: maxNodes, in: query, description: "The most nodes to search", schema: {type: integer, minimum: 1, maximum: 10000, default: 10000}}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Graph"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/documents/{name}:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: listDocuments
      tags: [Documents]
      summary: Some documents by id, or a page of all
      security: [{token: [readRaw]}]
      parameters:
      - {name: id, in: query, description: "The ids to fetch", schema: {type: array, items: {type: string}}}
      - {$ref: "#/components/parameters/limit"}
      - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Documents"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: fetchDocuments
      tags: [Documents]
      summary: Some documents by id
      security: [{token: [readRaw]}]
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [ids], properties: {ids: {type: array, items: {type: string}}}}}}}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Documents"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/documents/{name}/{id}:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: getDocument
      tags: [Documents]
      summary: A document, with the source of each field
      security: [{token: [readRaw]}]
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Document"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteDocument
      tags: [Documents]
      summary: Delete every source's part
      security: [{token: [erase]}]
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/Problem"}
  /v1/documents/{name}/{id}/sources/{source}:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/source"}, {$ref: "#/components/parameters/time"}, {$ref: "#/components/parameters/tenant"}]
    put:
      operationId: replacePart
      tags: [Documents]
      summary: Replace a source's part
      security: [{token: [write]}]
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "204": {description: Stored}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchPart
      tags: [Documents]
      summary: Merge a patch into a source's part
      security: [{token: [write]}]
      requestBody: {required: true, content: {application/merge-patch+json: {schema: {type: object}}, application/json: {schema: {type: object}}}}
      responses:
        "204": {description: Stored}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: withdrawPart
      tags: [Documents]
      summary: Withdraw a source's part
      security: [{token: [write]}]
      responses:
        "204": {description: Stored}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traces/{name}/api/v2/spans:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    post:
      operationId: sendZipkinSpans
      tags: [Traces]
      summary: Send spans in Zipkin's v2 format
      security: [{token: [write]}]
      parameters:
      - {$ref: "#/components/parameters/wait"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Trace"}}, application/x-protobuf: {}}}
      responses:
        "202": {description: They are durable}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listSpanNames
      tags: [Traces]
      summary: A service's span names
      security: [{token: [readRaw]}]
      parameters:
      - {name: serviceName, in: query, required: true, description: "The service", schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Names"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traces/{name}/v1/traces:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    post:
      operationId: sendOTLP
      tags: [Traces]
      summary: Send spans in OTLP
      security: [{token: [write]}]
      parameters:
      - {$ref: "#/components/parameters/wait"}
      requestBody: {required: true, content: {application/json: {schema: {type: object}}, application/x-protobuf: {}}}
      responses:
        "200": {description: Success or partial success, content: {application/json: {schema: {type: object}}, application/x-protobuf: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traces/{name}/api/v2/services:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: listServices
      tags: [Traces]
      summary: The services
      security: [{token: [readRaw]}]
      responses:
        "200": {$ref: "#/components/responses/Names"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traces/{name}/api/v2/remoteServices:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: listRemoteServices
      tags: [Traces]
      summary: Those that a service calls
      security: [{token: [readRaw]}]
      parameters:
      - {name: serviceName, in: query, required: true, description: "The service", schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Names"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traces/{name}/api/v2/autocompleteKeys:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: listTags
      tags: [Traces]
      summary: The indexed tags
      security: [{token: [readRaw]}]
      responses:
        "200": {$ref: "#/components/responses/Names"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traces/{name}/api/v2/autocompleteValues:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: listTagValues
      tags: [Traces]
      summary: The values of an indexed tag
      security: [{token: [readRaw]}]
      parameters:
      - {name: key, in: query, required: true, description: "The tag", schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Names"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traces/{name}/api/v2/trace/{id}:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: getTrace
      tags: [Traces]
      summary: The spans of a trace
      security: [{token: [readRaw]}]
      responses:
        "200": {description: The answer, content: {application/json: {schema: {$ref: "#/components/schemas/Trace"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traces/{name}/api/v2/traceMany:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: getTraces
      tags: [Traces]
      summary: Several traces
      security: [{token: [readRaw]}]
      parameters:
      - {name: traceIds, in: query, required: true, description: "Ids with commas between", schema: {type: string}}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Trace"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traces/{name}/api/v2/traces:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: searchTraces
      tags: [Traces]
      summary: The latest traces that match
      security: [{token: [readRaw]}]
      parameters:
      - {name: serviceName, in: query, description: "With a span of this service", schema: {type: string}}
      - {name: spanName, in: query, description: "With a span of this name", schema: {type: string}}
      - {name: remoteServiceName, in: query, description: "With a call to this service", schema: {type: string}}
      - {name: annotationQuery, in: query, description: "Such as: error and http.route=/pay", schema: {type: string}}
      - {name: minDuration, in: query, description: "In microseconds", schema: {type: integer, minimum: 1}}
      - {name: maxDuration, in: query, description: "In microseconds", schema: {type: integer, minimum: 1}}
      - {name: endTs, in: query, description: "In epoch milliseconds", schema: {type: integer, minimum: 1}}
      - {$ref: "#/components/parameters/lookback"}
      - {name: limit, in: query, description: "The most traces", schema: {type: integer, minimum: 1, maximum: 10000, default: 10}}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Trace"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traces/{name}/api/v2/dependencies:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: listCalls
      tags: [Traces]
      summary: Calls and errors between services
      security: [{token: [readRaw]}]
      parameters:
      - {name: endTs, in: query, required: true, description: "In epoch milliseconds", schema: {type: integer, minimum: 1}}
      - {$ref: "#/components/parameters/lookback"}
      responses:
        "200": {description: The answer, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Calls"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/batch:
    post:
      operationId: batch
      tags: [Tracking]
      summary: Send messages, as to Segment
      <<: &batch
        security: [{writeKey: []}, {token: [write]}, {}]
        requestBody: {$ref: "#/components/requestBodies/Batch"}
        responses:
          "200": {$ref: "#/components/responses/Tracked"}
          default: {$ref: "#/components/responses/Problem"}
  /v1/track:
    post:
      operationId: track
      tags: [Tracking]
      summary: Send one track message
      <<: &message
        security: [{writeKey: []}, {token: [write]}, {}]
        requestBody: {$ref: "#/components/requestBodies/Message"}
        responses:
          "200": {$ref: "#/components/responses/Tracked"}
          default: {$ref: "#/components/responses/Problem"}
  /v1/identify:
    post:
      operationId: identify
      tags: [Tracking]
      summary: Send one identify message
      <<: *message
  /v1/page:
    post:
      operationId: page
      tags: [Tracking]
      summary: Send one page message
      <<: *message
  /v1/screen:
    post:
      operationId: screen
      tags: [Tracking]
      summary: Send one screen message
      <<: *message
  /v1/group:
    post:
      operationId: group
      tags: [Tracking]
      summary: Send one group message
      <<: *message
  /v1/alias:
    post:
      operationId: alias
      tags: [Tracking]
      summary: Send one alias message
      <<: *message
  /v1/import: {post: {operationId: batchAtImport, tags: [Tracking], summary: The same as /v1/batch, <<: *batch}}
  /v1/b: {post: {operationId: batchAtB, tags: [Tracking], summary: The same as /v1/batch, <<: *batch}}
  /v1/t: {post: {operationId: trackAtT, tags: [Tracking], summary: The same as /v1/track, <<: *message}}
  /v1/i: {post: {operationId: identifyAtI, tags: [Tracking], summary: The same as /v1/identify, <<: *message}}
  /v1/p: {post: {operationId: pageAtP, tags: [Tracking], summary: The same as /v1/page, <<: *message}}
  /v1/s: {post: {operationId: screenAtS, tags: [Tracking], summary: The same as /v1/screen, <<: *message}}
  /v1/g: {post: {operationId: groupAtG, tags: [Tracking], summary: The same as /v1/group, <<: *message}}
  /v1/a: {post: {operationId: aliasAtA, tags: [Tracking], summary: The same as /v1/alias, <<: *message}}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    writeKey: {type: http, scheme: basic, description: The user name is a write token for one stream. It may instead be writeKey in the body.}
  parameters:
    name: {name: name, in: path, required: true, description: The resource's name, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {type: string}}
    side: {name: side, in: path, required: true, description: The name of the graph's left or right, schema: {type: string}}
    source: {name: source, in: path, required: true, description: One of the store's sources, schema: {type: string}}
    tenant: {name: tenant, in: query, description: "Needed to read per-tenant data, unless the token has a tenant", schema: {type: string}}
    wait: {name: wait, in: query, description: Also wait until the workloads have committed, schema: {type: boolean, default: false}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
    cursor: {name: cursor, in: query, description: That of an earlier answer, schema: {type: string}}
    time: {name: time, in: query, description: When the source knew it. By default now, schema: {$ref: "#/components/schemas/Time"}}
    from: {name: from, in: query, schema: {$ref: "#/components/schemas/Time"}}
    to: {name: to, in: query, description: Excluded, schema: {$ref: "#/components/schemas/Time"}}
    by: {name: by, in: query, description: The dimensions to group by, explode: false, schema: {type: array, items: {type: string}}}
    metrics: {name: metrics, in: query, description: By default all, explode: false, schema: {type: array, items: {type: string}}}
    order: {name: order, in: query, description: Columns. A minus sign reverses one, explode: false, schema: {type: array, items: {type: string}}}
    where:
      name: filters
      in: query
      description: Parameters named where.DIMENSION. Repeat one for "or"
      schema: {type: object, propertyNames: {pattern: '^where\.'}, additionalProperties: {type: string}}
    grain: {name: grain, in: query, description: "hour, day, week or month for a cube, and a duration for a series", schema: {type: string}}
    rows: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000000, default: 10000}}
    format: {name: format, in: query, schema: {enum: [json, csv]}}
    lookback: {name: lookback, in: query, description: In milliseconds. By default a day, schema: {type: integer, minimum: 1}}
  requestBodies:
    Events:
      content:
        application/json: {schema: {type: [object, array], items: {type: object}}}
        application/x-ndjson: {schema: {type: string}}
        text/csv: {schema: {type: string}}
        text/tab-separated-values: {schema: {type: string}}
    Query: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}}
    Message: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
    Batch:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [batch]
            properties:
              batch: {type: array, maxItems: 50000, items: {$ref: "#/components/schemas/Message"}}
              context: {type: object}
              integrations: {type: object}
              writeKey: {type: string}
  responses:
    Problem:
      description: An RFC 9457 problem, whose detail names the cause and the remedy. A 503 has Retry-After
      content:
        application/problem+json:
          schema:
            type: object
            required: [type, title, status, detail]
            properties: {type: {type: string}, title: {type: string}, status: {type: integer}, detail: {type: string}}
    Report: {description: The rows, content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}, text/csv: {schema: {type: string}}}}
    Slices:
      description: The slices
      content:
        application/json:
          schema:
            type: object
            required: [slices, truncated]
            properties: {slices: {type: array, items: {type: object, additionalProperties: {type: [string, "null"]}}}, truncated: {type: boolean}}
        text/csv: {schema: {type: string}}
    Names: {description: The names in order, content: {application/json: {schema: {type: array, items: {type: string}}}}}
    Tracked: {description: The accepted messages are durable, content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
  schemas:
    Time: {type: string, description: "RFC 3339, a date, epoch milliseconds, now, or such as now-7d", examples: [now-7d]}
    Instant: {type: string, format: date-time}
    Warnings: {type: array, items: {type: object, required: [code, message], properties: {code: {type: string}, message: {type: string}}}}
    Resources:
      type: object
      required: [resources]
      properties:
        tenants: {type: array, items: {type: string}}
        resources:
          type: array
          items:
            type: object
            required: [kind, name, path, perTenant, routes]
            properties:
              kind: {enum: [stream, cube, series, session, attribution, graph, document, trace]}
              name: {type: string}
              path: {type: string}
              perTenant: {type: boolean}
              suspended: {type: boolean}
              routes: {type: array, items: {type: string}}
              streams: {type: array, items: {type: string}}
              reads: {type: array, items: {type: string}}
              emits: {type: array, items: {type: string}}
              uses: {type: array, items: {type: string}}
              outline: {type: object, description: The part of the spec that it takes to ask a question}
              volume: {type: object, properties: {events: {type: integer}, rejects: {type: integer}}}
              state:
                type: object
                properties: {lagEvents: {type: integer}, lagSeconds: {type: number}, rejectedEvents: {type: integer}, lostEvents: {type: integer}, lastLoss: {type: string}}
              error: {type: string}
    Stream:
      type: object
      required: [name, spec, topicId, cursor]
      properties: {name: {type: string}, spec: {type: object}, fields: {type: array, items: {type: string}}, topicId: {type: string}, cursor: {type: string}}
    Receipt:
      type: object
      required: [accepted, rejected, errors]
      properties:
        accepted: {type: integer}
        rejected: {type: integer}
        errors: {type: array, items: {type: object, required: [line, reason], properties: {line: {type: integer}, reason: {type: string}}}}
        warnings: {$ref: "#/components/schemas/Warnings"}
        success: {type: boolean, description: Only from the tracking API}
    Listing:
      type: object
      required: [cursor, truncated]
      properties: {events: {type: array}, rejects: {type: array, items: {type: object}}, cursor: {type: string}, truncated: {type: boolean}}
    Message:
      type: object
      description: Every member but writeKey is kept
      properties: {type: {type: string}, messageId: {type: string}, timestamp: {$ref: "#/components/schemas/Instant"}, writeKey: {type: string}}
    Query:
      type: object
      additionalProperties: false
      properties:
        by: {type: array, items: {type: string}}
        metrics: {type: array, items: {type: string}}
        order: {type: array, items: {type: string}}
        where: {type: object, additionalProperties: {$ref: "#/components/schemas/Condition"}}
        from: {$ref: "#/components/schemas/Time"}
        to: {$ref: "#/components/schemas/Time"}
        grain: {type: string}
        fill: {enum: [none, "null", zero, previous]}
        limit: {type: integer, minimum: 1, maximum: 1000000}
        format: {enum: [json, csv]}
        tenant: {type: string}
    Value: {type: [string, number, boolean, "null"]}
    Condition:
      anyOf:
      - {$ref: "#/components/schemas/Value"}
      - {type: array, items: {$ref: "#/components/schemas/Value"}}
      - type: object
        additionalProperties: false
        properties:
          in: {type: array, items: {$ref: "#/components/schemas/Value"}}
          prefix: {type: string}
          gt: {type: number}
          gte: {type: number}
          lt: {type: number}
          lte: {type: number}
          not: {description: Another condition}
    Report:
      type: object
      required: [rows, columns, from, to, truncated, lagSeconds, warnings]
      properties:
        rows: {type: array, items: {type: object, additionalProperties: {type: [string, number, "null"]}}}
        columns: {type: array, items: {type: string}}
        from: {type: [string, "null"]}
        to: {type: [string, "null"]}
        truncated: {type: boolean}
        lagSeconds: {type: number}
        warnings: {$ref: "#/components/schemas/Warnings"}
    Touches:
      type: array
      items: {type: object, required: [visitor, touchTime, touch], properties: {visitor: {type: string}, touchTime: {$ref: "#/components/schemas/Instant"}, touch: {type: object}}}
    History: {type: object, required: [touches, truncated], properties: {touches: {$ref: "#/components/schemas/Touches"}, truncated: {type: boolean}}}
    Model:
      type: object
      required: [type]
      properties:
        name: {type: string}
        type: {enum: [lastTouch, firstTouch, linear, positionBased, timeDecay, weighted]}
        eligible: {type: string}
        weight: {type: string}
        halfLife: {type: string}
    Explanation:
      type: object
      required: [conversion, touches, credits, matches, warnings]
      properties:
        conversion: {type: object, required: [id, timestamp, settled], properties: {id: {type: string}, timestamp: {$ref: "#/components/schemas/Instant"}, settled: {type: boolean}}}
        touches: {$ref: "#/components/schemas/Touches"}
        credits:
          type: array
          items:
            type: object
            required: [id, model, attributed, credit]
            properties: {id: {type: string}, model: {type: string}, attributed: {type: boolean}, credit: {type: number}, value: {type: [number, "null"]}}
        matches: {type: integer}
        warnings: {$ref: "#/components/schemas/Warnings"}
    Node: {type: object, required: [side, id], properties: {side: {type: string}, id: {type: string}}}
    Seen: {type: object, properties: {firstSeen: {$ref: "#/components/schemas/Instant"}, lastSeen: {$ref: "#/components/schemas/Instant"}}}
    Neighbors:
      type: object
      required: [neighbors, truncated]
      properties:
        neighbors: {type: array, items: {allOf: [{$ref: "#/components/schemas/Node"}, {$ref: "#/components/schemas/Seen"}]}}
        truncated: {type: boolean}
        hub: {type: boolean}
        blocked: {type: boolean}
    Graph:
      type: object
      required: [nodes, edges, truncated]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        edges: {type: array, items: {allOf: [{$ref: "#/components/schemas/Seen"}], properties: {left: {$ref: "#/components/schemas/Node"}, right: {$ref: "#/components/schemas/Node"}}}}
        hubs: {type: array, items: {$ref: "#/components/schemas/Node"}}
        linked: {type: boolean}
        truncated: {type: boolean}
    Document:
      type: object
      required: [id, document, provenance, sources]
      properties:
        id: {type: string}
        document: {type: object}
        provenance: {type: object, additionalProperties: {type: object, properties: {source: {type: string}, time: {$ref: "#/components/schemas/Instant"}, sources: {type: array, items: {type: string}}}}}
        sources: {type: object, additionalProperties: {type: object, properties: {state: {type: string}, time: {$ref: "#/components/schemas/Instant"}, part: {type: object}}}}
    Documents:
      type: object
      required: [documents]
      properties: {documents: {type: array, items: {$ref: "#/components/schemas/Document"}}, missing: {type: array, items: {type: string}}, cursor: {type: string}, truncated: {type: boolean}}
    Trace:
      type: array
      items:
        type: object
        description: A span of Zipkin's v2 model
        required: [traceId, id]
        properties:
          traceId: {type: string, pattern: "^[0-9a-f]{1,32}$"}
          id: {type: string, pattern: "^[0-9a-f]{1,16}$"}
          parentId: {type: string, pattern: "^[0-9a-f]{1,16}$"}
          name: {type: string}
          kind: {enum: [CLIENT, SERVER, PRODUCER, CONSUMER]}
          timestamp: {type: integer, description: In epoch microseconds}
          duration: {type: integer, description: In microseconds}
          localEndpoint: {type: object, properties: {serviceName: {type: string}}}
          remoteEndpoint: {type: object, properties: {serviceName: {type: string}}}
          annotations: {type: array, items: {type: object, properties: {timestamp: {type: integer}, value: {type: string}}}}
          tags: {type: object, additionalProperties: {type: string}}
    Calls:
      type: object
      required: [parent, child, callCount]
      properties: {parent: {type: string}, child: {type: string}, callCount: {type: integer}, errorCount: {type: integer}}
