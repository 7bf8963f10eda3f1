-- Well-known measured band gaps, in meV, at room temperature and near absolute zero.
CREATE TABLE gaps (compound TEXT NOT NULL, gap_mev REAL NOT NULL, t_kelvin REAL NOT NULL, transition TEXT);
INSERT INTO gaps VALUES
  ('Si', 1120, 300, 'indirect'),
  ('Si', 1170, 0, 'indirect'),
  ('Ge', 660, 300, 'indirect'),
  ('Ge', 740, 0, 'indirect'),
  ('GaAs', 1420, 300, 'direct'),
  ('GaAs', 1520, 0, 'direct'),
  ('GaP', 2260, 300, 'indirect'),
  ('GaN', 3400, 300, 'direct'),
  ('InP', 1340, 300, 'direct'),
  ('InAs', 354, 300, 'direct'),
  ('InSb', 170, 300, 'direct'),
  ('CdTe', 1490, 300, 'direct'),
  ('ZnO', 3370, 300, 'direct');

CREATE VIEW room_temperature AS SELECT compound, gap_mev, transition FROM gaps WHERE t_kelvin = 300;
