tags: [{name: Archives}]
paths:
  /v1/archives/{name}/days:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: listArchivedDays
      tags: [Archives]
      summary: List the days that an archive holds, for all tenants
      security: [{token: [query]}]
      parameters:
      - {$ref: "#/components/parameters/from"}
      - {$ref: "#/components/parameters/to"}
      responses:
        "200":
          description: The days in UTC, in order, and their totals
          content:
            application/json:
              schema:
                allOf:
                - {$ref: "#/components/schemas/ArchiveTotals"}
                - type: object
                  required: [days]
                  properties:
                    days:
                      type: array
                      items:
                        allOf:
                        - {$ref: "#/components/schemas/ArchiveTotals"}
                        - {type: object, required: [day], properties: {day: {type: string, format: date}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/archives/{name}/merge:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: mergeArchive
      tags: [Archives]
      summary: Merge small files and drop expired days now
      security: [{token: [admin]}]
      responses:
        "200": {description: The merged files cover all that was committed, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    ArchiveTotals:
      type: object
      required: [records, bytes, files]
      properties:
        records: {type: integer, description: "All that are stored, duplicates and replaced events included"}
        bytes: {type: integer, description: Of Parquet}
        files: {type: integer}
