tags: [{name: Documents}]
paths:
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
components:
  parameters:
    source: {name: source, in: path, required: true, description: One of the store's sources, schema: {type: string}}
    time: {name: time, in: query, description: When the source knew it. By default now, schema: {$ref: "#/components/schemas/Time"}}
  schemas:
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
