-- The records of one run. docs/records.md explains each column.
-- A later version may add tables and columns. One that changes the meaning of any raises user_version.
PRAGMA application_id = 0x76677264;
PRAGMA user_version = 1;

CREATE TABLE run (
  name TEXT, seed INTEGER, status TEXT, reason TEXT, culprit INTEGER REFERENCES jobs, last_words TEXT,
  virtual_seconds REAL, wall_seconds REAL, fingerprint TEXT, repeatable INTEGER, version TEXT,
  cpu_model TEXT, network_model TEXT, core_flop_rate REAL, processes INTEGER, connections INTEGER,
  energy_joules REAL, cost REAL
);
CREATE TABLE notes (kind TEXT, text TEXT);
CREATE TABLE metrics (name TEXT, value REAL, unit TEXT);
CREATE TABLE programs (path TEXT, hash TEXT, bytes INTEGER);
CREATE TABLE workers (
  worker INTEGER PRIMARY KEY, machine TEXT, processor TEXT, kernel TEXT, core INTEGER, flop_rate REAL,
  call_overhead_seconds REAL, wall_seconds REAL, own_cpu_seconds REAL, guest_cpu_seconds REAL,
  wait_seconds REAL, peak_memory_bytes INTEGER, events INTEGER, turns INTEGER, rounds INTEGER
);

CREATE TABLE nodes (
  name TEXT, kind TEXT, site TEXT, address TEXT, cores INTEGER, speed REAL, energy_joules REAL, cost REAL
);
CREATE TABLE links (
  name TEXT, kind TEXT, a TEXT, b TEXT, bandwidth INTEGER, latency REAL, loss REAL, queue_bytes INTEGER,
  up INTEGER, back_bandwidth INTEGER, back_latency REAL, back_loss REAL, energy_joules REAL, cost REAL
);
CREATE TABLE events (time REAL, kind TEXT, target TEXT, change TEXT, up INTEGER);

CREATE TABLE link_changes (
  link TEXT, time REAL, bandwidth INTEGER, latency REAL, back_bandwidth INTEGER, back_latency REAL
);
CREATE TABLE blocked (
  place TEXT, reason TEXT, protocol TEXT, source TEXT, destination TEXT, port INTEGER, first REAL, last REAL,
  packets INTEGER
);

CREATE TABLE jobs (
  id INTEGER PRIMARY KEY, name TEXT, kind TEXT, provisions INTEGER, host TEXT, rank INTEGER,
  start REAL, ready REAL, end REAL, exit INTEGER, cpu_seconds REAL,
  computing_seconds REAL, core_wait_seconds REAL, disk_wait_seconds REAL, network_wait_seconds REAL,
  uncertain_seconds REAL, uncertain_short_turns_seconds REAL, uncertain_spins_seconds REAL,
  uncertain_disturbance_seconds REAL, uncertain_contention_seconds REAL, energy_joules REAL, cost REAL
);
CREATE TABLE processes (
  id INTEGER PRIMARY KEY, job INTEGER REFERENCES jobs, host TEXT, pid INTEGER,
  parent INTEGER REFERENCES processes, command TEXT, program TEXT,
  start REAL, end REAL, exit INTEGER, cpu_seconds REAL,
  computing_seconds REAL, core_wait_seconds REAL, disk_wait_seconds REAL, network_wait_seconds REAL
);
CREATE TABLE connections (
  id INTEGER PRIMARY KEY, job INTEGER REFERENCES jobs, process INTEGER REFERENCES processes, outgoing INTEGER,
  host TEXT, port INTEGER, peer TEXT, peer_port INTEGER, start REAL, established REAL, end REAL,
  bytes_sent INTEGER, bytes_received INTEGER, retransmissions INTEGER, error TEXT
);

-- Each row has the means from start to end. Where there is no row, all were zero.
CREATE TABLE job_series (
  job INTEGER REFERENCES jobs, start REAL, end REAL,
  computing REAL, core_wait REAL, disk_wait REAL, network_wait REAL,
  PRIMARY KEY (job, start)
) WITHOUT ROWID;
CREATE TABLE process_series (
  process INTEGER REFERENCES processes, start REAL, end REAL,
  computing REAL, core_wait REAL, disk_wait REAL, network_wait REAL,
  PRIMARY KEY (process, start)
) WITHOUT ROWID;
CREATE TABLE host_series (
  host TEXT, start REAL, end REAL, busy_cores REAL, run_queue REAL,
  PRIMARY KEY (host, start)
) WITHOUT ROWID;
CREATE TABLE disk_series (
  host TEXT, mount TEXT, start REAL, end REAL,
  use REAL, read_bytes_per_second REAL, written_bytes_per_second REAL, requests REAL,
  PRIMARY KEY (host, mount, start)
) WITHOUT ROWID;
CREATE TABLE filesystem_series (
  filesystem TEXT, server TEXT, start REAL, end REAL,
  use REAL, read_bytes_per_second REAL, written_bytes_per_second REAL, requests REAL,
  PRIMARY KEY (filesystem, server, start)
) WITHOUT ROWID;
CREATE TABLE link_series (
  link TEXT, sender TEXT, start REAL, end REAL, use REAL, bits_per_second REAL, queue_bytes REAL, drops REAL,
  PRIMARY KEY (link, sender, start)
) WITHOUT ROWID;
