# The part of Crossref's REST API that its profile maps.
openapi: 3.1.0
info: {title: Crossref, version: "1"}
servers:
  - url: https://api.crossref.org
paths:
  /works:
    get:
      operationId: works
      summary: Search published works
      parameters:
        - {name: query, in: query, schema: {type: string}}
        - {name: filter, in: query, schema: {type: string}}
        - {name: select, in: query, schema: {type: string}, description: The fields to send.}
        - {name: rows, in: query, schema: {type: integer, minimum: 0, maximum: 1000}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, maximum: 10000}}
      responses:
        "200":
          description: The works that match.
          content:
            application/json:
              schema:
                type: object
                required: [message]
                properties:
                  message:
                    type: object
                    required: [items]
                    properties:
                      total-results: {type: integer}
                      items: {type: array, items: {$ref: "#/components/schemas/Work"}}
  /works/{doi}:
    get:
      operationId: work
      summary: Get one work by its DOI
      parameters:
        - {name: doi, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The work.
          content:
            application/json:
              schema: {type: object, required: [message], properties: {message: {$ref: "#/components/schemas/Work"}}}
components:
  schemas:
    Work:
      type: object
      properties:
        DOI: {type: string}
        title: {type: array, items: {type: string}}
        abstract: {type: string, description: "Often absent, and holds markup."}
        container-title: {type: array, items: {type: string}}
        is-referenced-by-count: {type: integer}
        author: {type: array, items: {type: object, properties: {given: {type: string}, family: {type: string}}}}
