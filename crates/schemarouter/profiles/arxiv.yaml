# arXiv's query interface. Its Atom feed is read as records, by this schema.
openapi: 3.1.0
info: {title: arXiv, version: "1"}
servers:
  - url: https://export.arxiv.org
paths:
  /api/query:
    get:
      operationId: query
      summary: Search preprints
      parameters:
        - {name: search_query, in: query, schema: {type: string}, description: "Terms with a prefix: ti, au, abs, cat or all."}
        - {name: id_list, in: query, schema: {type: string}, description: "Ids, with commas between."}
        - {name: start, in: query, schema: {type: integer, minimum: 0}}
        - {name: max_results, in: query, schema: {type: integer, minimum: 1, maximum: 2000}}
        - {name: sortBy, in: query, schema: {enum: [relevance, lastUpdatedDate, submittedDate]}}
      responses:
        "200":
          description: The preprints that match.
          content:
            application/atom+xml:
              schema:
                type: object
                required: [totalResults]
                properties:
                  totalResults: {type: integer}
                  entry:
                    type: array
                    items:
                      type: object
                      required: [id, title]
                      properties:
                        id: {type: string}
                        title: {type: string}
                        summary: {type: string}
                        published: {type: string}
                        updated: {type: string}
                        doi: {type: string}
                        author: {type: array, items: {type: object, properties: {name: {type: string}}}}
