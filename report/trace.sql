-- A run as the events of Chrome's trace format, which Perfetto opens. Each host is a process there, each job
-- and guest process a thread of it, and the links are counters of one more process. Times are in microseconds.
WITH
  hosts AS MATERIALIZED (
    SELECT row_number() OVER () + 1 AS pid, name FROM nodes WHERE name IN (SELECT host FROM jobs)),
  tracks AS MATERIALIZED (
    SELECT 2 * id + 2000000 AS tid, hosts.pid, kind || ' ' || jobs.name AS title, start, end, exit, cpu_seconds
    FROM jobs JOIN hosts ON hosts.name = host WHERE start IS NOT NULL
    UNION ALL
    SELECT 2 * id + 2000001, hosts.pid, processes.pid || ' ' || command, start, end, exit, cpu_seconds
    FROM processes JOIN hosts ON hosts.name = host),
  -- Whole nanoseconds, so that rounding does not make neighbours overlap.
  lives AS MATERIALIZED (
    SELECT *, round(start * 1e9) AS first, round(ifnull(end, max(start, virtual_seconds)) * 1e9) AS last
    FROM tracks, (SELECT virtual_seconds FROM run)),
  activity AS (
    SELECT 2 * job + 2000000 AS tid, start, end, computing, core_wait, disk_wait, network_wait FROM job_series
    UNION ALL
    SELECT 2 * process + 2000001, start, end, computing, core_wait, disk_wait, network_wait FROM process_series),
  levels AS (
    SELECT pid, 'busy cores' AS name, start, end, busy_cores AS level FROM host_series JOIN hosts ON name = host
    UNION ALL
    SELECT pid, 'run queue', start, end, run_queue FROM host_series JOIN hosts ON name = host
    UNION ALL
    SELECT 1, link || ' from ' || sender || ': bit/s', start, end, bits_per_second FROM link_series
    UNION ALL
    SELECT 1, link || ' from ' || sender || ': queued bytes', start, end, queue_bytes FROM link_series
    UNION ALL
    SELECT 1, link || ' from ' || sender || ': drops/s', start, end, drops / (end - start) FROM link_series),
  steps AS MATERIALIZED (
    SELECT *, lead(start) OVER (PARTITION BY pid, name ORDER BY start) AS next FROM levels WHERE level > 0)
SELECT json_object('ph', 'M', 'name', 'process_name', 'pid', pid, 'args', json_object('name', name))
FROM (SELECT 1 AS pid, 'network' AS name UNION ALL SELECT * FROM hosts)
UNION ALL
SELECT json_object('ph', 'M', 'name', 'thread_name', 'pid', pid, 'tid', tid, 'args', json_object('name', title))
FROM tracks
UNION ALL
SELECT json_object('ph', 'X', 'cat', 'life', 'name', title, 'pid', pid, 'tid', tid, 'ts', first / 1e3,
                   'dur', (last - first) / 1e3, 'args', json_object('exit', exit, 'cpu_seconds', cpu_seconds))
FROM lives
UNION ALL
SELECT json_object(
  'ph', 'X', 'cat', 'activity', 'pid', pid, 'tid', tid, 'ts', round(a.start * 1e9) / 1e3,
  'dur', (min(round(a.end * 1e9), last) - round(a.start * 1e9)) / 1e3,
  'name', CASE max(computing, core_wait, disk_wait, network_wait)
    WHEN computing THEN 'computing' WHEN core_wait THEN 'waiting for a core'
    WHEN disk_wait THEN 'waiting for the disk' ELSE 'waiting for the network' END,
  'args', json_object('computing', computing, 'core_wait', core_wait, 'disk_wait', disk_wait,
                      'network_wait', network_wait))
FROM activity a JOIN lives USING (tid) WHERE round(a.start * 1e9) < last
UNION ALL
SELECT json_object('ph', 'C', 'name', name, 'pid', pid, 'ts', start * 1e6, 'args', json_object('mean', level))
FROM steps
UNION ALL
SELECT json_object('ph', 'C', 'name', name, 'pid', pid, 'ts', end * 1e6, 'args', json_object('mean', 0))
FROM steps WHERE next IS NOT end
UNION ALL
SELECT json_object(
  'ph', phase, 'cat', 'tcp', 'id', id, 'pid', pid,
  'name', iif(outgoing, 'to ' || peer || ':' || peer_port, 'from ' || peer || ' on ' || port),
  'ts', iif(phase = 'b', start, ifnull(end, max(start, virtual_seconds))) * 1e6,
  'args', json_object('bytes_sent', bytes_sent, 'bytes_received', bytes_received))
FROM connections JOIN hosts ON name = host, (SELECT 'b' AS phase UNION ALL SELECT 'e'),
     (SELECT virtual_seconds FROM run)
UNION ALL
SELECT json_object('ph', 'i', 's', 'g', 'pid', 1, 'name', target || ': ' || change, 'ts', time * 1e6) FROM events;
