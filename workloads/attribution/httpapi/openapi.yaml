tags: [{name: Attribution}]
paths:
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
components:
  schemas:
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
