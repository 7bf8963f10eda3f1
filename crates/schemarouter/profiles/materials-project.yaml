# The part of the Materials Project's API that its profile maps. The service's own /openapi.json has all of it.
openapi: 3.1.0
info: {title: Materials Project, version: "1"}
servers:
  - url: https://api.materialsproject.org
paths:
  /materials/summary/:
    get:
      operationId: summary
      summary: Computed properties of materials
      parameters:
        - {name: formula, in: query, schema: {type: string}, description: A formula in any element order.}
        - {name: material_ids, in: query, schema: {type: string}, description: "Ids, with commas between."}
        - {name: band_gap_min, in: query, schema: {type: number}}
        - {name: band_gap_max, in: query, schema: {type: number}}
        - {name: formation_energy_per_atom_min, in: query, schema: {type: number}}
        - {name: formation_energy_per_atom_max, in: query, schema: {type: number}}
        - {name: energy_above_hull_min, in: query, schema: {type: number}}
        - {name: energy_above_hull_max, in: query, schema: {type: number}}
        - {name: density_min, in: query, schema: {type: number}}
        - {name: density_max, in: query, schema: {type: number}}
        - {name: volume_min, in: query, schema: {type: number}}
        - {name: volume_max, in: query, schema: {type: number}}
        - {name: nsites_min, in: query, schema: {type: integer}}
        - {name: nsites_max, in: query, schema: {type: integer}}
        - {name: _fields, in: query, schema: {type: string}, description: The fields to send. Without it only ids come.}
        - {name: _skip, in: query, schema: {type: integer}}
      responses:
        "200":
          description: The materials that match.
          content:
            application/json:
              schema:
                type: object
                required: [data]
                properties:
                  meta: {type: object, properties: {total_doc: {type: [integer, "null"]}}}
                  data:
                    type: array
                    items:
                      type: object
                      properties:
                        material_id: {type: [string, "null"]}
                        formula_pretty: {type: [string, "null"]}
                        band_gap: {type: [number, "null"]}
                        formation_energy_per_atom: {type: [number, "null"]}
                        energy_above_hull: {type: [number, "null"]}
                        density: {type: [number, "null"]}
                        volume: {type: [number, "null"]}
                        nsites: {type: [integer, "null"]}
                        elements: {type: [array, "null"], items: {type: string}}
