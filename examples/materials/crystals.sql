-- Well-known properties of semiconductor crystals at room temperature. Formulas are in alphabetical order.
CREATE TABLE crystals (reduced TEXT PRIMARY KEY, eg REAL, rho_kg_m3 REAL, a_nm REAL, melts_c REAL);
INSERT INTO crystals VALUES
  ('Si', 1.12, 2329, 0.5431, 1414),
  ('Ge', 0.66, 5323, 0.5658, 938),
  ('AsGa', 1.42, 5320, 0.5653, 1238),
  ('GaP', 2.26, 4140, 0.5451, 1457),
  ('InP', 1.34, 4810, 0.5869, 1062),
  ('AsIn', 0.354, 5680, 0.6058, 942),
  ('InSb', 0.17, 5770, 0.6479, 527);
