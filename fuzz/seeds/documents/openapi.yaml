# openapi
openapi: 3.0.3
servers: [{url: "https://{region}.shop.example/v1", variables: {region: {default: eu}}}]
security: [{}, {key: []}]
paths:
  /orders:
    get:
      summary: List orders
      parameters:
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: integer, format: unix-time}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
        - {name: status, in: query, schema: {type: array, items: {enum: [open, shipped]}}}
        - {name: max_weight, in: query, schema: {type: number, x-unit: kg}}
        - {name: country, in: header, description: An ISO code, schema: {type: string, pattern: "^[A-Z]{2}$"}}
        - {name: q, in: query, schema: {type: string}}
        - {name: archived, in: cookie, schema: {type: boolean}}
      responses:
        200: {content: {application/json: {schema: {properties: {data: {items: &order {$ref: "#/components/schemas/Order"}}}}}}}
    post:
      operationId: createOrder
      requestBody: {content: {multipart/form-data: {schema: {allOf: [*order]}, encoding: {id: {style: deepObject}}}}}
  /orders/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get: {summary: Get an order, responses: {default: {content: {application/json: {schema: *order}}}}}
    delete: {deprecated: true}
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  parameters: {id: {name: id, in: path, schema: {type: integer}}}
  schemas:
    Order:
      required: [id]
      properties:
        id: {type: integer, readOnly: true}
        status: {type: string, nullable: true}
        total: {type: number, x-unit: USD}
        next: *order
