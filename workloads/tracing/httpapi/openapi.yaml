tags: [{name: Traces}]
paths:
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
  /v1/traces/{name}/config.json:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/tenant"}]
    get:
      operationId: configureZipkinUI
      tags: [Traces]
      summary: The settings that Zipkin's UI starts from
      security: [{token: [readRaw]}]
      responses:
        "200": {description: The answer, content: {application/json: {schema: {type: object, required: [searchEnabled]}}}}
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
components:
  parameters:
    lookback: {name: lookback, in: query, description: In milliseconds. By default a day, schema: {type: integer, minimum: 1}}
  responses:
    Names: {description: The names in order, content: {application/json: {schema: {type: array, items: {type: string}}}}}
  schemas:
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
