openapi: 3.1.0
info: {title: Shop, version: "1"}
servers:
  - url: http://127.0.0.1:8731
paths:
  /orders/{number}.json:
    get:
      operationId: getOrder
      summary: Get an order
      parameters:
        - {name: number, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The order.
          content:
            application/json:
              schema:
                type: object
                required: [number, state, totalCents, parcel]
                properties:
                  number: {type: string}
                  state: {type: string, enum: [packed, shipped, delivered]}
                  totalCents: {type: integer}
                  parcel:
                    type: object
                    properties:
                      weight: {type: number, x-unit: lb}
                      carrier: {type: string}
