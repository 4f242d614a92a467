tags: [{name: Identity}]
paths:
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
components:
  parameters:
    side: {name: side, in: path, required: true, description: The name of the graph's left or right, schema: {type: string}}
  schemas:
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
